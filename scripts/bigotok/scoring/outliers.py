"""The paper's four-SD outlier filter. It marks calls, and deletes none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_COUNTS = (
    "tokens_in",
    "tokens_out",
    "chars_in",
    "chars_out",
    "max_tokens",
    "tokens_cached",
    "tokens_reasoning",
    "repeats",
    "tokens_cache_write",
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
    """Mark a cell's outputs that are empty, or over four standard deviations from its mean length in characters.

    Once about 1 output in 17 runs to the cap, those raise the deviation so far that none is marked. They are then
    `masked`: kept, though they would be outliers beside the outputs that ended by themselves.
    """
    lengths = np.asarray(calls["chars_out"])
    cut_off = np.asarray(pc.equal(calls["finish_reason"], "length"))
    usual = _within_bounds(lengths, lengths)
    excluded = np.full(len(lengths), None, object)
    excluded[~usual] = "outlier"
    excluded[lengths == 0] = "empty"
    usual_among_finished = _within_bounds(lengths, lengths[~cut_off])
    masked = cut_off & usual & ~usual_among_finished
    marks = {"excluded": pa.array(excluded, pa.string()), "masked": masked}
    return pa.table({name: calls[name] for name in CALL_COLUMNS} | marks, SCHEMA)


def _within_bounds(lengths: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Whether each length is within four standard deviations of the reference's mean."""
    if len(reference) < 2:
        return np.ones(len(lengths), bool)
    distances = np.abs(lengths - reference.mean())
    return np.asarray(distances <= _DEVIATIONS * reference.std(ddof=1))
