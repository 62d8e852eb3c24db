"""A study's `strategies` list, with the user's own strategies loaded and its sweeps expanded."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, NonNegativeInt, create_model

from bigotok.benchmarks.log.benchmark import AS_LOGGED, LOGGED
from bigotok.big_o.variables import variables_of
from bigotok.calls.thinking import EFFORTS, read_think
from bigotok.errors import BigotokError, unknown
from bigotok.files.frozen import Frozen
from bigotok.files.paths import NAME
from bigotok.files.yaml_document import Document, Place, typed
from bigotok.strategies import STRATEGIES, custom
from bigotok.strategies.base import SAMPLING, Strategy
from bigotok.study.logs import take_as_logged
from bigotok.study.own_strategies import SOURCE_KEYS, take_source
from bigotok.study.variant import Variant, join_name, split_name

MAX_VARIANTS = 1000
_OUTPUT_FORMAT: dict[str, tuple[Any, str]] = {  # each key's type, and an example
    "response_format": (dict, "{type: json_object}"),
    "tools": (list, "[{type: function, function: {name: NAME, parameters: SCHEMA}}]"),
    "tool_choice": (str | dict, "required"),
}
_Count = Annotated[int | None, Field(default=None, ge=1, le=100)]


class _Settings(Frozen):
    k: NonNegativeInt | None = None
    p: int | None = Field(default=None, ge=1, le=1000)
    temperature: float | None = Field(default=None, gt=0, le=2)
    confidence: float | None = Field(default=None, gt=0.5, lt=1)
    window: int | None = Field(default=None, ge=2, le=1000)
    steps: _Count
    rounds: _Count
    breadth: _Count
    depth: _Count
    think: Annotated[int | None, BeforeValidator(read_think)] = None


class _Unswept(Frozen):
    """The keys of an entry that make no further cells."""

    draw: list[NonNegativeInt] = Field(default=[0], min_length=1, max_length=100)
    title: str | None = Field(default=None, min_length=1)


class Defaults(NamedTuple):
    k: int  # the benchmark's
    temperature: float | None  # the model's


class Listed(NamedTuple):
    """One variant of an entry in a `strategies` list."""

    place: Place
    variant: Variant


def read_variants(
    document: Document, place: Place, entries: Any, defaults: Defaults, *, check_files: bool
) -> Iterator[Listed]:
    """Yield the variants of a `strategies` list."""
    if not isinstance(entries, list):
        raise document.error(place, "expected a list, such as [vanilla_io, fewshot_cot].")
    for index, entry in enumerate(entries):
        entry_place = (*place, index)
        if not isinstance(entry, str | dict):
            raise document.error(entry_place, "expected a strategy's name, or {NAME: {k: [0, 1, 2]}}.")
        sweeps = {entry: None} if isinstance(entry, str) else entry
        for name, sweep in sweeps.items():
            if not isinstance(sweep, dict | None):
                raise document.error((*entry_place, name), f"expected settings, such as {{{name}: {{k: [0, 1, 2]}}}}.")
            settings = sweep or {}
            # A job on another machine is sent its strategies, and may lack their files and packages.
            if check_files or _is_self_contained(name, settings):
                for variant in _Entry(document, (*entry_place, name), name, settings).variants(defaults):
                    yield Listed(entry_place, variant)


def _is_self_contained(name: str, settings: dict[str, Any]) -> bool:
    """Whether an entry is sure to need no other file, and no installed package."""
    if "prompt" in settings:
        return True
    if "file" in settings or "messages" in settings or AS_LOGGED in settings:
        return False
    strategy, _ = split_name(name)
    return strategy in STRATEGIES


class _Entry:
    """A strategy's name in a study, with its settings. A setting that is a list is swept."""

    def __init__(self, document: Document, place: Place, name: str, sweep: dict[str, Any]) -> None:
        self._document = document
        self._place = place
        self._sweep = dict(sweep)
        self._strategy = name
        self._settings_in_name: dict[str, str] = {}  # as cot_sc5 gives p
        self._source: custom.Source | None = None
        has_source = any(key in sweep for key in SOURCE_KEYS)
        is_logged = AS_LOGGED in sweep or (name == AS_LOGGED and not has_source)
        self._output_format = None if is_logged else self._take_output_format()
        if is_logged or has_source:
            is_productions = is_logged and name == LOGGED
            if not re.fullmatch(NAME, name) or split_name(name)[0] in STRATEGIES or is_productions:
                raise document.error(place, "give your strategy a name of its own, in letters, digits, '_' and '-'.")
            self._source = (take_as_logged if is_logged else take_source)(document, place, self._sweep)
            return
        self._strategy, self._settings_in_name = split_name(name)
        if self._strategy not in STRATEGIES:
            self._find_installed(name)

    def _find_installed(self, name: str) -> None:
        """Find a strategy that is not built in among those that installed packages offer."""
        installed = custom.installed()
        self._strategy, self._settings_in_name = split_name(name, installed)
        if self._strategy not in installed:
            valid = [f"{base}5" if "p" in strategy.settings else base for base, strategy in STRATEGIES.items()]
            cure = "For one of your own, give its `prompt`, `messages` or `file` (docs/strategies.md)."
            raise self._document.error(self._place[:-1], f"{unknown('strategy', name, [*valid, *installed])} {cure}")
        self._source = custom.Source(entry_point=installed[self._strategy])

    def _take_output_format(self) -> str | None:
        """Remove the settings that go to an endpoint as they are, and return them as JSON.

        Their keys are not sorted, since the order in a schema can steer a model.
        """
        fields = {key: typed(self._sweep.pop(key)) for key in _OUTPUT_FORMAT if key in self._sweep}
        for key, value in fields.items():
            expected_type, example = _OUTPUT_FORMAT[key]
            if not isinstance(value, expected_type):
                raise self._document.error((*self._place, key), f"write it as the endpoint takes it, as in {example}.")
        return json.dumps(fields, ensure_ascii=False) if fields else None

    def _definition(self) -> Strategy:
        """Return the strategy. One of the user's own is loaded, and its formula is checked."""
        if not self._source:
            return STRATEGIES[self._strategy]
        try:
            definition = custom.load(self._strategy, self._source)
            if self._source.is_function:
                from bigotok.big_o.complexity import complexity  # slow to import

                complexity(definition.formula, variables_of(definition.formula, definition.settings))
        except BigotokError as error:
            raise self._document.error(self._place, str(error)) from error
        return definition

    def variants(self, defaults: Defaults) -> Iterator[Variant]:
        """Yield a variant for each combination of the swept values."""
        axes = {key: value if isinstance(value, list) else [value] for key, value in self._sweep.items()}
        default_settings = self._default_settings(defaults)
        unswept = self._take_unswept(axes, default_settings)
        self._check(default_settings, axes)
        schema = _schema_for(default_settings)
        for values in itertools.product(*axes.values()):
            unchecked = self._settings_in_name | dict(zip(axes, values, strict=True))
            has_effort_setting = "effort" in default_settings  # a user's strategy may have its own, which is a number
            effort = None if has_effort_setting else unchecked.pop("effort", None)
            if effort not in (None, *EFFORTS):
                raise self._document.error((*self._place, "effort"), unknown("effort", effort, EFFORTS))
            chosen = self._document.check(schema, self._place, unchecked).model_dump(exclude_none=True)
            name = join_name(self._strategy, chosen)
            think = chosen.pop("think", None)
            settings = default_settings | chosen
            swept = [f"{key} = {value}" for key, value in zip(axes, values, strict=True) if len(axes[key]) > 1]
            yield Variant(
                name=f"{name}_effort_{effort}" if effort else name,
                strategy=self._strategy,
                settings=settings,
                think=think,
                effort=effort,
                output_format=self._output_format,
                source=self._source,
                draws=tuple(unswept.draw) if settings.get("k") else (0,),
                title=unswept.title and ", ".join([unswept.title, *swept]),
            )

    def _take_unswept(self, axes: dict[str, list[Any]], settings: dict[str, Any]) -> _Unswept:
        """Remove `draw` and `title` from the axes, unless the user's function has settings of those names."""
        keys = (_Unswept.model_fields.keys() & axes.keys()) - settings.keys()
        stated = {key: axes.pop(key) for key in keys}
        if "title" in stated:
            stated["title"] = self._sweep["title"]
        unswept = self._document.check(_Unswept, self._place, stated)
        place = (*self._place, "draw")
        if "draw" in stated and "k" not in settings:
            raise self._document.error(place, f"{self._strategy} shows no exemplars to draw. Remove it.")
        if len(set(unswept.draw)) < len(unswept.draw):
            raise self._document.error(place, "give each draw once, as in [1, 2, 3].")
        if len(unswept.draw) > 1 and self._source and self._source.other_wordings:
            raise self._document.error(place, "vary the exemplars or the wording. For both, list two strategies.")
        return unswept

    def _default_settings(self, defaults: Defaults) -> dict[str, Any]:
        """The strategy's settings. A single call that is given `p` or `temperature` becomes a vote."""
        definition = self._definition()
        if definition.is_single_call and SAMPLING.keys() & {*self._settings_in_name, *self._sweep}:
            definition = definition.sampled
        settings = dict(definition.settings)
        if "k" in settings and settings["k"] is None:
            settings["k"] = defaults.k
        # The paper's votes keep its temperature, and a user's function keeps its own.
        takes_models_temperature = (
            self._definition().is_single_call or definition.weighs_votes or (self._source and self._source.sampled)
        )
        if defaults.temperature and "temperature" in settings and takes_models_temperature:
            settings["temperature"] = defaults.temperature
        return settings

    def _check(self, settings: dict[str, Any], axes: dict[str, list[Any]]) -> None:
        """Raise an error if a setting is unknown, given twice or missing, or if the sweep is too large."""
        error = self._document.error
        name = self._strategy
        valid = {*settings, "think", "effort"}
        if self._definition().is_single_call:
            valid.update(SAMPLING)
        stated = [*self._settings_in_name, *axes]
        for key in stated:
            if key not in valid:
                raise error((*self._place, key), unknown(f"setting of {name}", key, valid))
            if key in axes and (key in self._settings_in_name or not axes[key] or None in axes[key]):
                raise error((*self._place, key), f"give {key} once, with at least one value.")
        missing = [key for key, default in settings.items() if default is None and key not in stated]
        if "p" in missing:
            raise error(self._place, f"{name} needs its number of chains: {name}5, or {{{name}: {{p: [3, 5]}}}}.")
        if missing:
            raise error(self._place, f"{name} needs a value for its setting '{missing[0]}'.")
        if math.prod(map(len, axes.values())) > MAX_VARIANTS:
            raise error(self._place, f"this sweep has over {MAX_VARIANTS} combinations. Sweep fewer values.")


def _schema_for(settings: dict[str, Any]) -> type[_Settings]:
    """The schema of the built-in settings, with a field too for each setting that is a user's own."""
    user_fields: dict[str, Any] = {}
    for name, default in settings.items():
        if name not in _Settings.model_fields:
            number_type = float if isinstance(default, float) else int
            user_fields[name] = (number_type | None, Field(default=None, ge=0, lt=10**6))
    return create_model("Settings", __base__=_Settings, **user_fields) if user_fields else _Settings
