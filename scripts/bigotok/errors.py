"""The errors that users see as one message, without a traceback, and the console that shows them."""

import difflib
import io
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from bigotok.files import events


class BigotokError(Exception):
    """An error that the user can correct. Its message names the place and the cure."""


class KeyNeededError(BigotokError):
    """A table cannot be read safely without one of the study's `keys`, which the message explains."""

    def __init__(self, message: str, keys: Sequence[str]) -> None:
        super().__init__(message)
        self.keys = keys

    @property
    def flags(self) -> str:
        """The keys as a command takes them: "--kind or --answer-as"."""
        return " or ".join(f"--{key.replace('_', '-')}" for key in self.keys)


class IncurableError(BigotokError):
    """A generation job would fail in the same way on any machine, so it is not submitted again."""


class CallFailedError(BigotokError):
    """One call got no completion. It is not stored or scored, and other calls go on."""


class LeftOutError(Exception):
    """The grid lacks what a table or figure needs. The message says what."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Return a message such as "unknown key 'modle'. Did you mean 'model'?", with the valid names if they are few."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.4)
    guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Valid: {', '.join(names)}." if 0 < len(names) <= 30 else ""
    return f"unknown {what} '{name}'.{guess}{listing}"


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    """A log handler that writes to standard error, and sends warnings and notices as events too."""

    def format(self, record: logging.LogRecord) -> str:
        return f"Warning: {record.getMessage()}" if record.levelno >= logging.WARNING else record.getMessage()

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        is_warning = record.levelno >= logging.WARNING
        is_notice = vars(record).keys() >= events.NOTICE.keys()
        if is_warning or is_notice:
            events.send(events.Notice(self.format(record), is_warning))


@contextmanager
def console() -> Iterator[None]:
    """Send the package's log to standard error, and end the process on a `BigotokError`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text must not end a run on a terminal that lacks its letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("bigotok")
    if not logger.handlers:
        logger.addHandler(_Handler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        yield
    except BigotokError as error:
        print(f"Error: {error}", file=sys.stderr)
        events.send(events.Failure(str(error)))
        raise SystemExit(1) from None
