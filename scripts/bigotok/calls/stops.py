"""Stop strings. A reply ends by this one rule on every back end."""

from bigotok.calls.next_question import ANSWER_LABELS, is_next_question
from bigotok.calls.thinking import after_thinking, closes_unopened
from bigotok.files.frozen import Frozen


class Stops(Frozen):
    """What ends a reply before the model does."""

    strings: tuple[str, ...] = ()
    # A guarded stop is the label of a question. It counts only outside thinking, and only if that question is made up.
    guarded: bool = False
    loops: bool = False  # also stop an output that only repeats itself

    @property
    def deciding_strings(self) -> tuple[str, ...]:
        """The strings after which an engine must ask `find` whether the reply has ended."""
        return (*self.strings, *ANSWER_LABELS) if self.guarded else self.strings

    def find(self, text: str, opens_thinking: bool = False) -> int | None:
        """Return the index at which the first stop string that counts begins, or None."""
        starts = []
        for stop in self.strings:
            start = text.find(stop)
            while start >= 0 and self.guarded and not _begins_next_question(text, start, opens_thinking):
                start = text.find(stop, start + 1)
            if start >= 0:
                starts.append(start)
        return min(starts, default=None)

    def cut(self, text: str, opens_thinking: bool = False) -> str:
        """Return the text up to the first stop string that counts."""
        return text[: self.find(text, opens_thinking)]


def _begins_next_question(text: str, start: int, opens_thinking: bool) -> bool:
    before = after_thinking(text[:start], opens_thinking or closes_unopened(text))
    return before is not None and is_next_question(before, text[start:])
