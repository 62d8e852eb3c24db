"""Recognising an output that only repeats itself. The measurements behind the bounds are in docs/performance.md."""

from collections.abc import Sequence

# Keys say only that loops are stopped. To change a bound, add a field to `Stops` that says so.
CHECK_EVERY = 8  # tokens
_REPEATS = 4
MIN_SPAN = 64  # tokens that the repeats must span
MAX_PERIOD = 256


def ends_in_a_loop(ids: Sequence[int]) -> bool:
    """Whether the output ends with one run of tokens, four times over and for at least 64 tokens."""
    text = "".join(map(chr, ids[-_REPEATS * MAX_PERIOD :]))  # a string, for its fast search
    probe = text[-MIN_SPAN // 2 :]
    end = len(text) - 1
    while (earlier := text.rfind(probe, max(0, len(text) - len(probe) - MAX_PERIOD), end)) >= 0:
        period = len(text) - len(probe) - earlier
        span = max(MIN_SPAN, _REPEATS * period)
        if span <= len(text) and text[-span:-period] == text[period - span :]:
            return True
        end = earlier + len(probe) - 1
    return False


def first_loop(ids: Sequence[int], after: int = 0) -> int | None:
    """The first length beyond `after` at which a check would have stopped the output."""
    lengths = range(max(MIN_SPAN, after - after % CHECK_EVERY + CHECK_EVERY), len(ids) + 1, CHECK_EVERY)
    return next((length for length in lengths if ends_in_a_loop(ids[:length])), None)
