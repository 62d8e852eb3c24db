"""Fitting text into one screen of a terminal, the most important first."""

import re
import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100
HEIGHT = 28  # the watcher prints two lines above it, on what was generated
_CODE = re.compile(r"`[^`]+`")
_UNBROKEN_SPACE = "\0"


def wrapped(text: str, indent: str = "") -> list[str]:
    """Break the text into lines of the screen's width, and indent those after the first.

    No name is broken, nor is a setting or a command in backticks, which the reader may want to copy.
    """
    wrapper = textwrap.TextWrapper(WIDTH, indent, f"{indent}    ", break_long_words=False, break_on_hyphens=False)
    joined_code = _CODE.sub(lambda code: code[0].replace(" ", _UNBROKEN_SPACE), text)
    return [line.replace(_UNBROKEN_SPACE, " ") for line in wrapper.wrap(joined_code)]


class Screen:
    """Sections of lines, with an empty line between them. Whatever is added first gets its room first."""

    def __init__(self, sections: Iterable[str]) -> None:
        # Each section has entries, such as a verdict, to which lines can be added later.
        self._sections: dict[str, dict[int, list[str]]] = {name: {} for name in sections}

    def __str__(self) -> str:
        filled = [entries.values() for entries in self._sections.values() if entries]
        return "\n\n".join("\n".join(line for lines in entries for line in lines) for entries in filled)

    def room_in(self, section: str) -> int:
        """Return how many more lines the section can have."""
        used = len(str(self).splitlines())
        return HEIGHT - used - (1 if used and not self._sections[section] else 0)

    def add(self, section: str, lines: Sequence[str], entry: int = 0, *, spare: int = 0) -> bool:
        """Add the lines if they fit with `spare` lines left over, and return whether they did."""
        fits = len(lines) + spare <= self.room_in(section)
        if fits and lines:
            self._sections[section].setdefault(entry, []).extend(lines)
        return fits

    def add_leading(self, section: str, texts: Sequence[str], what: str, *, spare: int = 0) -> int:
        """Add the first texts as entries, as many as fit, and a line that counts the rest. Returns how many fit."""
        for entry, text in enumerate(texts):
            line_for_the_rest = entry + 1 < len(texts)
            if not self.add(section, wrapped(text), entry, spare=spare + line_for_the_rest):
                self.add(section, [f"The report has {len(texts) - entry} more {what}."], len(texts))
                return entry
        return len(texts)
