"""Stop strings. Every back end cuts its text by this one rule."""

from bigotok.calls.thinking import after_thinking
from bigotok.files.frozen import Frozen


class Stops(Frozen):
    """What ends a reply before the model does."""

    strings: tuple[str, ...] = ()
    # A guarded stop counts only outside thinking, and only once some text has been written.
    guarded: bool = False
    loops: bool = False  # also stop an output that only repeats itself

    def find(self, text: str, opens_thinking: bool = False) -> int | None:
        """Return the index at which the first stop string that counts begins, or None."""
        starts = []
        for stop in self.strings:
            start = text.find(stop)
            while start >= 0 and self.guarded and not _has_begun_answer(text[:start], opens_thinking):
                start = text.find(stop, start + 1)
            if start >= 0:
                starts.append(start)
        return min(starts, default=None)


def _has_begun_answer(text: str, opens_thinking: bool) -> bool:
    answer = after_thinking(text, opens_thinking) or ""
    return bool(answer.strip())
