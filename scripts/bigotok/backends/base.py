"""The interface of a back end, and its declaration of what it needs and can do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from bigotok.calls.completion import Completion, Request

if TYPE_CHECKING:
    from bigotok.backends.model import Model


class Backend(Protocol):
    window: int  # how many items to keep in progress so that it stays busy

    async def complete(self, request: Request) -> Completion:
        """Return the request's completion as soon as it is finished. Concurrent calls are batched."""


@dataclass(frozen=True)
class BackendInfo:
    # `module:function`, imported only to load a model. It is called with the model, its pinned revision, the context
    # length and the US$ already spent, and returns a Backend.
    loader: str
    package: str  # that the job's interpreter must have
    install: str  # how to get that package
    check: Callable[[Model], None]  # raises ValueError, with the cure, for settings that it cannot serve
    remote: bool = False  # a server has the model, so there are no weights, GPUs or scheduler
    separate_environment: bool = False  # it runs in another interpreter than Snakemake's
    tensor_parallel: bool = False
    reserves_context: bool = False  # it takes memory for its whole context, so it gets no more than the prompts need
    default_device: str = "cpu"
