"""The back end of production's own cell, whose replies are in its log. It is never called."""

from bigotok.backends.base import Backend, BackendInfo, BackendKeys
from bigotok.calls.completion import Completion, Request
from bigotok.errors import BigotokError


class _Log:
    window = 1

    async def complete(self, request: Request) -> Completion:
        raise BigotokError("a model with `backend: log` has only the replies in its log. Name another as the judge.")


def load(*_: object) -> Backend:
    return _Log()


def _check(model: BackendKeys) -> None:
    if model.base_url:
        raise ValueError("a log's model is not called; remove `base_url`, or list it again under another name")


BACKEND = BackendInfo(loader=f"{__name__}:load", package="bigotok", install="", check=_check, remote=True)
