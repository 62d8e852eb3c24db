"""Events are how a run's processes report to the command that started them, and to `bigotok status` later.

A process appends a line of JSON for each event to the file that BIGOTOK_EVENTS names. Its children do the same.
Nothing parses a log, so a log's wording is free to change.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

_VARIABLE = "BIGOTOK_EVENTS"
_VERSION = 1
NOTICE = {"notice": True}  # `log.info(..., extra=NOTICE)` shows a message in the terminal, though it is no warning


@dataclass(frozen=True)
class Notice:
    """Something to show the user while the run goes on."""

    text: str
    is_warning: bool


@dataclass(frozen=True)
class Failure:
    """Why the process ended, with the cure if that is known."""

    message: str


@dataclass(frozen=True)
class RunStarted:
    """Snakemake is going to run jobs, which a dry run does not."""


@dataclass(frozen=True)
class JobSize:
    """How many items a generation job has to do. An estimate comes first, and the count replaces it."""

    model: str
    job: str
    items: int


Event = Notice | Failure | RunStarted | JobSize
_KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in (Notice, Failure, RunStarted, JobSize)}


def file_beside(log: Path) -> Path:
    """Return the events file of the process that writes this log."""
    return log.with_suffix(".events")


def send_beside(log: Path) -> None:
    """Send events from now on, and those of any child process, to a new file beside this log."""
    file = file_beside(log).absolute()
    file.unlink(missing_ok=True)
    os.environ[_VARIABLE] = str(file)


def environment_for(log: Path) -> dict[str, str]:
    """Return the environment for a child process that is to send its events beside this log."""
    return os.environ | {_VARIABLE: str(file_beside(log).absolute())}


def send(event: Event) -> None:
    """Append the event to this process's events file. If it has none, do nothing."""
    file_name = os.environ.get(_VARIABLE)
    if not file_name:
        return
    line = json.dumps({"version": _VERSION, "kind": type(event).__name__, "fields": asdict(event)})
    with suppress(OSError), Path(file_name).open("a") as file:  # a full disk must not hide the error that it causes
        file.write(f"{line}\n")


def read_beside(log: Path) -> list[Event]:
    """Return the events sent so far by the process that writes this log."""
    events = []
    with suppress(OSError, ValueError):  # there may be none, and the last line may be half written
        for line in file_beside(log).read_text().splitlines():
            record = json.loads(line)
            events.append(_KINDS[record["kind"]](**record["fields"]))
    return events


def failure_beside(log: Path) -> str | None:
    """Return the message of the first failure beside this log, which is the cause of any later one."""
    return next((event.message for event in read_beside(log) if isinstance(event, Failure)), None)
