"""The paper's filter. It marks calls, and deletes none."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from bigotok.parquet import Row

_COUNTS = ("tokens_in", "tokens_out", "chars_in", "chars_out", "max_tokens")
CALL_COLUMNS = ["item_id", "call", "finish_reason", *_COUNTS]
SCHEMA = pa.schema(
    [
        ("item_id", pa.string()),
        ("call", pa.int32()),
        ("finish_reason", pa.string()),
        *((name, pa.int64()) for name in _COUNTS),
        ("excluded", pa.string()),  # null, "empty" or "outlier"
        ("masked", pa.bool_()),
    ]
)
_DEVIATIONS = 4


def mark(calls: Sequence[Row]) -> list[Row]:
    """Mark a cell's outputs that are empty, or over four SD from its mean length in characters.

    Once about 1 output in 17 runs to the cap, those raise the SD so far that none is marked. They are then
    `masked`: kept, though they would be outliers beside the outputs that ended by themselves.
    """
    lengths = np.array([call["chars_out"] for call in calls], dtype=float)
    capped = np.array([call["finish_reason"] == "length" for call in calls], dtype=bool)
    outlier = _beyond(lengths, lengths)
    masked = capped & ~outlier & _beyond(lengths, lengths[~capped])
    return [
        {**call, "excluded": "empty" if not length else "outlier" if far else None, "masked": bool(hidden)}
        for call, length, far, hidden in zip(calls, lengths, outlier, masked, strict=True)
    ]


def _beyond(lengths: np.ndarray, reference: np.ndarray) -> np.ndarray:
    if len(reference) < 2:
        return np.zeros(len(lengths), dtype=bool)
    return np.asarray(abs(lengths - reference.mean()) > _DEVIATIONS * reference.std(ddof=1))
