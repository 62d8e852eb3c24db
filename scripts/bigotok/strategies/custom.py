"""Strategies of the user's own: text in the study, a Python file, or an installed package's entry point."""

import inspect
import json
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, Literal

from bigotok.benchmarks.dataset import Style, Turn
from bigotok.calls.completion import Message
from bigotok.calls.logged import as_turns, with_system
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
    other_wordings: tuple[str, ...] = ()  # of the prompt
    messages: tuple[Turn, ...] | None = None
    system: str | None = None
    exemplars: Literal["direct", "chains"] = "direct"
    sampled: bool = False
    file: str | None = None
    code: str | None = None
    entry_point: str | None = None  # module:attribute
    log: Literal["request", "reply"] | None = None  # it sends the logged request, or takes the logged reply too
    needs_limit: bool = False  # a logged request with no limit on its reply is given the model's

    @property
    def is_function(self) -> bool:
        return self.prompt is None and self.messages is None and self.log is None

    @property
    def wordings(self) -> tuple[str, ...]:
        return () if self.prompt is None else (self.prompt, *self.other_wordings)

    def fault(self, error: BaseException) -> BigotokError:
        """Turn the error into one that names the last line of the user's file that it passed through."""
        return fault_in(self.file or self.entry_point or "the prompt", error)


def strategy(formula: str, *, style: Style = "zeroshot_cot") -> Callable[[_StrategyFunction], Strategy]:
    """Make a strategy of `async def name(task, generate, setting=NUMBER, ...)` (docs/strategies.md).

    `formula` is its tokens for an item, in its settings and any constant overheads. `style` is that of the
    exemplars it shows, if it takes `k`.
    """

    def declare(run: _StrategyFunction) -> Strategy:
        """Take the strategy's name, settings and description from the function."""
        settings = _settings_of(run)
        description = (inspect.getdoc(run) or "").partition("\n")[0]
        return Strategy(
            run.__name__,
            run,
            style,
            title=run.__name__,
            description=description,
            formula=formula,
            settings=settings,
            reads_answers=True,
        )

    return declare


def _settings_of(run: _StrategyFunction) -> dict[str, float | None]:
    """Check the function's signature, and return its settings with their defaults; None for one that has none."""
    parameters = list(inspect.signature(run).parameters.values())
    if not inspect.iscoroutinefunction(run) or len(parameters) < 2:
        raise TypeError(f"write it as `async def {run.__name__}(task, generate, ...)`")
    settings = {}
    for parameter in parameters[2:]:
        default = None if parameter.default is parameter.empty else parameter.default
        if type(default) not in (int, float, type(None)):
            raise TypeError(f"the setting '{parameter.name}' must be a number")
        settings[parameter.name] = default
    return settings


def installed() -> dict[str, str]:
    """Return the `module:attribute` of each strategy that an installed package offers, by its name."""
    from importlib import metadata

    return {entry.name: entry.value for entry in metadata.entry_points(group=ENTRY_POINTS)}


@cache
def load(name: str, source: Source) -> Strategy:
    """Load the user's strategy. Code that declares only one strategy may give it any name."""
    if not source.is_function:
        return _from_prompt(name, source)
    try:
        if source.code is not None:
            namespace = run_code(str(source.file), source.code)
        else:
            namespace = {name: _from_entry_point(source)}
    except (Exception, SystemExit) as error:
        raise source.fault(error) from error
    declared = {key: value for key, value in namespace.items() if isinstance(value, Strategy)}
    if name in declared:
        return declared[name]
    if len(declared) == 1:
        return next(iter(declared.values()))
    raise BigotokError(
        f"{source.file or source.entry_point} has no strategy '{name}'. Put `@bigotok.strategy(formula=...)` above "
        f"`async def {name}(task, generate)`; see docs/strategies.md."
    )


def _from_entry_point(source: Source) -> Any:
    import pkgutil

    return pkgutil.resolve_name(str(source.entry_point))


def _from_prompt(name: str, source: Source) -> Strategy:
    """Make a strategy of a `prompt`, of `messages` or of a logged request."""

    def prompt(task: Task, k: int = 0) -> list[Message]:
        return _messages(task, source, k)

    if "{exemplars}" in (source.prompt or ""):
        formula = "1 + alpha + k + k*alpha"
        plain = single_call(
            name, prompt, source.exemplars, title=name, description="", formula=formula, settings={"k": None}
        )
    else:
        plain = single_call(name, prompt, "zeroshot_cot", title=name, description="", formula="1 + alpha")
    return plain.sampled if source.sampled else plain


def _messages(task: Task, source: Source, k: int) -> list[Message]:
    """Build the item's messages. In a prompt only {question} and {exemplars} are fields, so no brace needs escaping."""
    if source.log and task.item.logged:
        return as_turns(with_system(json.loads(task.item.logged.request), source.system))
    if source.messages is not None:
        return filled(source.messages, task.item.variables or {"question": task.question})
    # The prompt is split first, so that a field's name inside a question or an exemplar stays as it is.
    pieces = source.wordings[task.wording].split("{exemplars}")
    with_question = [piece.replace("{question}", task.question) for piece in pieces]
    exemplars = task.exemplars(source.exemplars, k)
    return task.prompt(exemplars.join(with_question), source.system)
