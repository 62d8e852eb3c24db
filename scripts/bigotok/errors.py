"""The error that users see as one message, without a traceback."""

import difflib
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BigotokError(Exception):
    """A fault that the user can mend. The message names the place and the cure."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is not a valid `what`, with the nearest valid name."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.4)
    guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Valid: {', '.join(names)}." if 0 < len(names) <= 30 else ""
    return f"unknown {what} '{name}'.{guess}{listing}"


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


@contextmanager
def console() -> Iterator[None]:
    """Send the package's log to standard error, and end the process on a `BigotokError`."""
    logger = logging.getLogger("bigotok")
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter())
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        yield
    except BigotokError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
