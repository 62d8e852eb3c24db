"""Stop strings. Every back end cuts its text by this one rule."""

from bigotok.calls.thinking import after_thinking
from bigotok.files.frozen import Frozen


class Stops(Frozen):
    strings: tuple[str, ...] = ()
    # A guarded stop counts only outside thinking, and only once some text has been written.
    guarded: bool = False
    loops: bool = False  # also stop an output that only repeats itself

    def find(self, text: str, opens_thinking: bool = False) -> int | None:
        """The index at which the first stop string that counts begins, or None."""
        found = []
        for stop in self.strings:
            at = text.find(stop)
            while at >= 0 and self.guarded and not (after_thinking(text[:at], opens_thinking) or "").strip():
                at = text.find(stop, at + 1)
            if at >= 0:
                found.append(at)
        return min(found, default=None)
