"""Reading a benchmark's `scorer` in a study."""

from typing import Any

from bigotok.benchmarks.custom.settings import Names
from bigotok.errors import unknown
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest, file_digest
from bigotok.files.text import decode, read_bytes
from bigotok.files.yaml_document import Document, Place
from bigotok.scoring import SCORERS, ScorerChoice


class _Entry(Frozen):
    file: str | None = None
    reads: Names = ()
    judge: Any = None
    rubric: str | None = None
    check_golds: bool = True


def read_scorer(
    document: Document, benchmark: str, entry: Any, *, check_files: bool, is_log: bool = False
) -> ScorerChoice:
    """Read a benchmark's `scorer`. A judge only gets its name here, `judge.BENCHMARK`; the caller reads its model."""
    place: Place = ("benchmarks", benchmark, "scorer")
    if not isinstance(entry, dict):
        if entry is not None and entry not in SCORERS:
            others = "Or write {judge: MODEL}, or {file: FILE.py}."
            raise document.error(place, f"{unknown('scorer', entry, SCORERS)} {others}")
        return ScorerChoice(name=entry)
    settings = document.check(_Entry, place, entry)
    if bool(settings.file) == bool(settings.judge) or (settings.rubric and settings.file):
        raise document.error(place, "give either `judge`, with a `rubric` if you like, or `file`.")
    if settings.reads and not settings.file:
        raise document.error((*place, "reads"), "it names the files that a scorer's `file` reads. Remove it.")
    if not settings.file:
        rubric = settings.rubric
        if is_log:
            from bigotok.scoring.judge import LOG_RUBRIC  # slow to import

            rubric = f"{LOG_RUBRIC} What counts: {rubric}" if rubric else LOG_RUBRIC
        return ScorerChoice(judge=f"judge.{benchmark}"[:100], rubric=rubric, check_golds=settings.check_golds)
    file = document.resolve(settings.file)
    if not check_files:
        return ScorerChoice(file=str(file), code="", check_golds=settings.check_golds)
    if not file.is_file():
        raise document.error(
            (*place, "file"), f"there is no file {file}. A relative path starts at the study's folder."
        )
    reads = [_digest_of(document, (*place, "reads"), name) for name in settings.reads]
    return ScorerChoice(
        file=str(file),
        code=decode(file, read_bytes(file)),
        reads_sha256=digest(reads) if reads else None,
        check_golds=settings.check_golds,
    )


def _digest_of(document: Document, place: Place, name: str) -> str:
    """A hash of the named file, or of all files in the named folder."""
    path = document.resolve(name)
    if path.is_file():
        return file_digest(path)
    if not path.is_dir():
        raise document.error(place, f"there is no file or folder {path}. A relative path starts at the study's folder.")
    files = sorted(file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
