"""Reading a benchmark's `scorer` in a study."""

from typing import Any

from bigotok.errors import unknown
from bigotok.files.frozen import Frozen
from bigotok.files.text import decode, read_bytes
from bigotok.files.yaml_document import Document, Place
from bigotok.scoring import SCORERS, ScorerChoice


class _Entry(Frozen):
    file: str | None = None
    judge: Any = None
    rubric: str | None = None


def read_scorer(document: Document, benchmark: str, entry: Any, *, check_files: bool) -> ScorerChoice:
    """The scorer. A judge is named for its benchmark here, and the caller reads its model."""
    place: Place = ("benchmarks", benchmark, "scorer")
    if not isinstance(entry, dict):
        if entry is not None and entry not in SCORERS:
            others = "Or write {judge: MODEL}, or {file: FILE.py}."
            raise document.error(place, f"{unknown('scorer', entry, SCORERS)} {others}")
        return ScorerChoice(name=entry)
    given = document.check(_Entry, place, entry)
    if bool(given.file) == bool(given.judge) or (given.rubric and given.file):
        raise document.error(place, "give either `judge`, with a `rubric` if you like, or `file`.")
    if not given.file:
        return ScorerChoice(judge=f"judge.{benchmark}"[:100], rubric=given.rubric)
    file = document.resolve(given.file)
    if check_files and not file.is_file():
        raise document.error(
            (*place, "file"), f"there is no file {file}. A relative path starts at the study's folder."
        )
    return ScorerChoice(file=str(file), code=decode(file, read_bytes(file)) if check_files else "")
