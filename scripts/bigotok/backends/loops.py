"""Recognising an output that only repeats itself. The measurements behind the bounds are in docs/performance.md."""

from collections.abc import Sequence

# A request's key says that loops are stopped, but not by which bounds. To change a bound, also add a field to `Stops`,
# so that completions which were stored under the old bounds are not reused.
CHECK_EVERY = 8  # tokens
_REPEATS = 4
MIN_SPAN = 64  # tokens that the repeats must span
MAX_PERIOD = 256  # tokens in one repeat


def ends_in_a_loop(ids: Sequence[int]) -> bool:
    """Whether the output ends with one run of tokens, four times over and for at least 64 tokens.

    Each earlier occurrence of the output's ending suggests a period, which is then checked over the whole span.
    """
    text = "".join(map(chr, ids[-_REPEATS * MAX_PERIOD :]))  # a character for each token, since str searches fast
    ending = text[-MIN_SPAN // 2 :]
    ending_start = len(text) - len(ending)
    search_start = max(0, ending_start - MAX_PERIOD)
    search_end = len(text) - 1
    while (earlier := text.rfind(ending, search_start, search_end)) >= 0:
        period = ending_start - earlier
        span = max(MIN_SPAN, _REPEATS * period)
        if span <= len(text) and text[-span:-period] == text[period - span :]:
            return True
        search_end = earlier + len(ending) - 1
    return False


def first_loop(ids: Sequence[int], after: int = 0) -> int | None:
    """Return the first length beyond `after` at which a check would have stopped the output, or None."""
    next_check = after - after % CHECK_EVERY + CHECK_EVERY
    lengths = range(max(MIN_SPAN, next_check), len(ids) + 1, CHECK_EVERY)
    return next((length for length in lengths if ends_in_a_loop(ids[:length])), None)
