"""Finding the errors in jobs' logs."""

import re
from contextlib import suppress
from pathlib import Path

from bigotok.files.paths import Paths

# Our message, with the cure if that has a line of its own; or the end of a traceback.
_ERROR = re.compile(r"^(?:Error: (.*(?:\n(?:Check|Set) .*)?)|([\w.]+(?:Error|Exception): .*))$", re.MULTILINE)


def modified(file: Path) -> float | None:
    with suppress(OSError):
        return file.stat().st_mtime
    return None


def errors_since(paths: Paths, moment: float) -> dict[str, Path]:
    """Each distinct error in the logs written since `moment`, with one log that has it."""
    logs = (file for file in sorted(paths.log("any").parent.rglob("*.log")) if file.stat().st_mtime >= moment)
    return {error: file for file in logs if (error := error_in(file))}


def error_in(log: Path) -> str | None:
    """The first of our messages, or else the exception that ends the last traceback."""
    found = _ERROR.findall(log.read_text(errors="replace"))
    return next((ours for ours, _ in found if ours), found[-1][1] if found else None)
