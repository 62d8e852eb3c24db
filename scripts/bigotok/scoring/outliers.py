"""The paper's four-SD outlier filter. It marks calls, and deletes none."""

import math
from collections.abc import Sequence

import pyarrow as pa

_COUNTS = (
    "tokens_in",
    "tokens_out",
    "chars_in",
    "chars_out",
    "max_tokens",
    "tokens_cached",
    "tokens_reasoning",
    "repeats",
)
CALL_COLUMNS = ["item_id", "call", "finish_reason", "repeats_prompt", *_COUNTS]
SCHEMA = pa.schema(
    [
        ("item_id", pa.string()),
        ("call", pa.int32()),
        ("finish_reason", pa.string()),
        ("repeats_prompt", pa.bool_()),
        *((name, pa.int64()) for name in _COUNTS),
        ("excluded", pa.string()),  # null, "empty" or "outlier"
        ("masked", pa.bool_()),
    ]
)
_DEVIATIONS = 4


def mark(calls: pa.Table) -> pa.Table:
    """Mark a cell's outputs that are empty, or over four SD from its mean length in characters.

    Once about 1 output in 17 runs to the cap, those raise the SD so far that none is marked. They are then
    `masked`: kept, though they would be outliers beside the outputs that ended by themselves.
    """
    lengths, reasons = calls["chars_out"].to_pylist(), calls["finish_reason"].to_pylist()
    low, high = _bounds(lengths)
    least, most = _bounds([length for length, reason in zip(lengths, reasons, strict=True) if reason != "length"])
    marks = {
        "excluded": ["empty" if not n else None if low <= n <= high else "outlier" for n in lengths],
        "masked": [
            reason == "length" and low <= n <= high and not least <= n <= most
            for n, reason in zip(lengths, reasons, strict=True)
        ],
    }
    return pa.table({name: calls[name] for name in CALL_COLUMNS} | marks, SCHEMA)


def _bounds(lengths: Sequence[int]) -> tuple[float, float]:
    """The mean length, less and plus four standard deviations."""
    if len(lengths) < 2:
        return -math.inf, math.inf
    mean = sum(lengths) / len(lengths)
    reach = _DEVIATIONS * math.sqrt(sum((length - mean) ** 2 for length in lengths) / (len(lengths) - 1))
    return mean - reach, mean + reach
