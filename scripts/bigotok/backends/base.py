"""The interface of a back end, and its declaration of what it needs and can do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bigotok.calls.completion import Completion, Request


class Backend(Protocol):
    """A back end is a loaded model or an endpoint, which turns requests into completions."""

    window: int  # how many items to keep in progress so that it stays busy

    async def complete(self, request: Request) -> Completion:
        """Return the request's completion as soon as it is finished. Concurrent calls are batched."""


class BackendKeys(NamedTuple):
    """The keys of a model's entry that only some back ends can serve."""

    base_url: str | None
    engine_args: Mapping[str, object]
    device: str | None
    gpus: int | None


@dataclass(frozen=True)
class BackendInfo:
    """A back end declares here what it needs and what it can do, so that a study can be checked without loading it."""

    # `module:function`, imported only to load a model. It is called with the model, its pinned revision, the context
    # length and its location in the store, and returns a Backend.
    loader: str
    package: str  # that the job's interpreter must have
    install: str  # how to get that package
    check: Callable[[BackendKeys], None]  # raises ValueError, with the cure, for settings that it cannot serve
    remote: bool = False  # a server has the model, so there are no weights, GPUs or scheduler
    separate_environment: bool = False  # it runs in another interpreter than Snakemake's
    tensor_parallel: bool = False
    reserves_context: bool = False  # it takes memory for its whole context, so it gets no more than the prompts need
    default_device: str = "cpu"
