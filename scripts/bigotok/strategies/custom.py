"""Strategies of the user's own: text in the study, a Python file, or an installed package's entry point."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, Literal

from bigotok.benchmarks.dataset import Style, Turn
from bigotok.calls.completion import Message
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.user_code import fault_in, run_code
from bigotok.strategies.base import Reply, Strategy, single_call
from bigotok.strategies.task import Task
from bigotok.strategies.template import filled

ENTRY_POINTS = "bigotok.strategies"
_StrategyFunction = Callable[..., Awaitable[Sequence[Reply]]]


class Source(Frozen):
    """Where a strategy comes from. A file travels as its text, so a job needs no copy of it."""

    prompt: str | None = None
    messages: tuple[Turn, ...] | None = None
    system: str | None = None
    exemplars: Literal["direct", "chains"] = "direct"
    sampled: bool = False
    file: str | None = None
    code: str | None = None
    entry_point: str | None = None  # module:attribute

    @property
    def is_function(self) -> bool:
        return self.prompt is None and self.messages is None

    def fault(self, error: BaseException) -> BigotokError:
        """The error as a message that names the last line of the user's file that it passed through."""
        return fault_in(self.file or self.entry_point or "the prompt", error)


def strategy(formula: str, *, style: Style = "zeroshot_cot") -> Callable[[_StrategyFunction], Strategy]:
    """Make a strategy of `async def name(task, generate, setting=NUMBER, ...)` (docs/strategies.md).

    `formula` is its tokens for an item, in its settings and any constant overheads. `style` is that of the
    exemplars it shows, if it takes `k`.
    """

    def declare(run: _StrategyFunction) -> Strategy:
        parameters = list(inspect.signature(run).parameters.values())
        if not inspect.iscoroutinefunction(run) or len(parameters) < 2:
            raise TypeError(f"write it as `async def {run.__name__}(task, generate, ...)`")
        defaults = {p.name: None if p.default is p.empty else p.default for p in parameters[2:]}
        if wrong := [name for name, value in defaults.items() if type(value) not in (int, float, type(None))]:
            raise TypeError(f"the setting '{wrong[0]}' must be a number")
        description = (inspect.getdoc(run) or "").partition("\n")[0]
        return Strategy(run.__name__, run, style, run.__name__, description, formula, defaults, reads_answers=True)

    return declare


def installed() -> dict[str, str]:
    from importlib import metadata

    return {entry.name: entry.value for entry in metadata.entry_points(group=ENTRY_POINTS)}


@cache
def load(name: str, source: Source) -> Strategy:
    if not source.is_function:
        return _from_prompt(name, source)
    try:
        found = (
            run_code(str(source.file), source.code) if source.code is not None else {name: _from_entry_point(source)}
        )
    except (Exception, SystemExit) as error:
        raise source.fault(error) from error
    declared = {key: value for key, value in found.items() if isinstance(value, Strategy)}
    if name not in declared and len(declared) != 1:
        raise BigotokError(
            f"{source.file or source.entry_point} has no strategy '{name}'. Put `@bigotok.strategy(formula=...)` above "
            f"`async def {name}(task, generate)`; see docs/strategies.md."
        )
    return declared.get(name) or next(iter(declared.values()))


def _from_entry_point(source: Source) -> Any:
    import pkgutil

    return pkgutil.resolve_name(str(source.entry_point))


def _from_prompt(name: str, source: Source) -> Strategy:
    """Make a strategy of a `prompt` or of `messages`."""

    def prompt(task: Task, k: int = 0) -> list[Message]:
        return _messages(task, source, k)

    if "{exemplars}" in (source.prompt or ""):
        about: dict[str, Any] = {
            "style": source.exemplars,
            "formula": "1 + alpha + k + k*alpha",
            "settings": {"k": None},
        }
    else:
        about = {"style": "zeroshot_cot", "formula": "1 + alpha"}
    plain = single_call(name, prompt, title=name, description="", **about)
    return plain.sampled if source.sampled else plain


def _messages(task: Task, source: Source, k: int) -> list[Message]:
    """The item's messages. In a prompt only {question} and {exemplars} are fields, so no brace needs escaping."""
    if source.messages is not None:
        return filled(source.messages, task.item.variables or {"question": task.question})
    pieces = (piece.replace("{question}", task.question) for piece in str(source.prompt).split("{exemplars}"))
    return task.prompt(task.exemplars(source.exemplars, k).join(pieces), source.system)
