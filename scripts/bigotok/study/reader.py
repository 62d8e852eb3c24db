"""Reading a study file into a `Study`. The first error ends it, with the line and the cure."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from bigotok.backends.api.spending import output_bound
from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark, Published
from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.log.benchmark import LOGGED, LogBenchmark
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.benchmarks.tabled import Tabled
from bigotok.calls.prices import Price, read_prices
from bigotok.calls.secrets import hidden_in_model
from bigotok.errors import unknown
from bigotok.files.frozen import Frozen
from bigotok.files.paths import DEFAULT_PRICES, NAME
from bigotok.files.yaml_document import Document, Place, typed
from bigotok.scoring import ScorerChoice
from bigotok.scoring.method import Filter, Measure, ProtocolName, Scoring
from bigotok.study.default_store import default_store
from bigotok.study.endpoints import check_price, check_sweeps, with_shared_caps
from bigotok.study.grid_reader import GridReader
from bigotok.study.logs import with_production, with_review_sheets
from bigotok.study.protocols import PROTOCOLS
from bigotok.study.scorers import read_scorer
from bigotok.study.study import Packing, Study

_SHIPPED = "shipped:"  # before the name of one of the package's tables
RUN_KEYS = ("only", "redo", "fresh", "partial", "pilot", "race")  # of --config, which are no part of a study


class _Goal(Frozen):
    budget: float | str | None = None
    target: float | str | None = None
    worth: float | str | None = None
    as_good_as: str | None = None
    margin: float | None = None
    per_month: float | None = None
    cascades: bool = False
    rule: str | None = None
    max_latency: float | None = Field(default=None, ge=0)


class _TopLevel(Frozen):
    name: str | None = None
    protocol: ProtocolName = "standard"
    seed: int = 1
    repeats: int = Field(default=1, ge=1, le=100)
    scoring: Scoring | None = None
    measure: Measure | None = None
    filter: Filter | None = None
    store: str | None = Field(default=None, min_length=1)
    packing: Packing = "model"
    prices: str | None = None
    tables: list[str] = Field(default_factory=list)
    goal: Any = None
    compare: list[str] = Field(default_factory=list)
    models: Any = None
    benchmarks: Any = None
    strategies: Any = Field(default_factory=list)


STUDY_KEYS = frozenset(_TopLevel.model_fields)


def read_study(file: Path, overrides: dict[str, Any] | None = None, *, check_files: bool = True) -> Study:
    """Read and check a study. `overrides` replace top-level keys; a remote job cannot `check_files`."""
    document = Document(file)
    document.override(overrides or {})
    return study_from(document, check_files=check_files)


def study_from(document: Document, *, check_files: bool = True) -> Study:
    return _Reader(document, check_files).study()


class _Reader:
    """Checks a document's top level, and then reads each of its sections."""

    def __init__(self, document: Document, check_files: bool) -> None:
        self._document = document
        self._check_files = check_files
        self._top = self._document.check(_TopLevel, (), self._document.data, also=RUN_KEYS)
        self._price_file = self._existing_path(("prices",), self._top.prices or DEFAULT_PRICES, "file")
        self._prices = read_prices(self._price_file) if check_files else None

    def study(self) -> Study:
        """Read the models, the benchmarks and their scorers, and then the cells that they make."""
        top = self._top
        file = self._document.file
        models = {
            name: self._model(("models", name), _without_strategies(entry))
            for name, entry in self._entries("models").items()
        }
        benchmarks = {name: self._benchmark(name, entry) for name, entry in self._entries("benchmarks").items()}
        for name, benchmark in benchmarks.items():
            if isinstance(benchmark, LogBenchmark):
                production, models = with_production(self._document, models)
                benchmarks[name] = benchmark.model_copy(update={"answer_from": f"{production}/{LOGGED}"})
        scorers, judges = self._scorers(models)
        benchmarks = with_review_sheets(self._document, benchmarks, scorers)
        models, judges = with_shared_caps(models, judges)
        grid = GridReader(self._document, models, benchmarks, check_files=self._check_files)
        protocol = PROTOCOLS[top.protocol]
        cells = grid.cells(protocol, top.seed, top.repeats)
        if self._check_files:
            check_sweeps(self._document, models, cells)
        switches = top.model_dump(include={"scoring", "measure", "filter"}, exclude_none=True)
        return Study(
            file=file,
            name=self._checked_name(("name",), top.name or file.stem),
            seed=top.seed,
            method=protocol.method.model_copy(update=switches),
            store=self._store(),
            store_is_default=not (top.store or os.environ.get("BIGOTOK_BUCKET")),
            packing=top.packing,
            models=models,
            benchmarks=grid.benchmarks,
            cells={cell.id: cell for cell in cells},
            prices=self._price_file,
            scorers=scorers,
            judges=judges,
            overrides=self._document.overridden,
            tables=tuple(self._table(i, table) for i, table in enumerate(top.tables)),
            compare=self._compare(),
            goal=self._document.check(_Goal, ("goal",), top.goal or {}).model_dump(exclude_defaults=True),
        )

    def _compare(self) -> tuple[str, ...]:
        if len(self._top.compare) not in (0, 2):
            raise self._document.error(("compare",), "name two strategies, yours first, as in [mine, cot_sc5].")
        return tuple(self._top.compare)

    def _checked_name(self, place: Place, name: str) -> str:
        if not re.fullmatch(NAME, name):
            raise self._document.error(
                place,
                f"'{name}' cannot name a folder. Use letters, digits, '.', '_' and '-', a letter or digit first.",
            )
        return name

    def _entries(self, section: str) -> dict[str, Any]:
        """The entries under `models` or `benchmarks`, by name. A study of summary tables has none."""
        entries = getattr(self._top, section)
        if self._top.tables:
            if entries:
                raise self._document.error((section,), "a study has `tables` or a grid to run, not both. Remove one.")
            return {}
        if not entries or not isinstance(entries, dict):
            example = "smol: {id: HuggingFaceTB/SmolLM2-135M-Instruct}" if section == "models" else "gsm8k: {limit: 50}"
            raise self._document.error((section,), f"give at least one named entry, such as `{example}`.")
        return {self._checked_name((section, name), name): entry for name, entry in entries.items()}

    def _existing_path(self, place: Place, path: str | Path, kind: Literal["file", "folder"]) -> Path:
        resolved = self._document.resolve(path)
        exists = resolved.is_file if kind == "file" else resolved.is_dir
        if self._check_files and not exists():
            raise self._document.error(
                place, f"there is no {kind} {resolved}. A relative path starts at the study file's folder."
            )
        return resolved

    def _table(self, index: int, name: str) -> Path:
        shipped = DEFAULT_PRICES.with_name(Path(name.removeprefix(_SHIPPED)).name)
        return self._existing_path(("tables", index), shipped if name.startswith(_SHIPPED) else name, "file")

    def _price(self, model_place: Place, model_id: Any, stated: Any) -> Price | None:
        """The model's price: as its entry states or names it, or else that of its id in a list that the study names."""
        place = (*model_place, "price")
        if not isinstance(stated, str | None):
            return self._document.check(Price, place, stated)
        if not self._prices:
            return None
        if stated and not self._prices.find(stated):
            problem = unknown(f"entry of {self._price_file}", stated, self._prices.models)
            raise self._document.error(
                place, f"{problem} Or write US$ per million tokens: {{input: 0.15, output: 0.6}}."
            )
        if stated:
            return self._prices.find(stated)
        return self._prices.find(str(model_id)) if self._top.prices else None

    def _store(self) -> str:
        bucket = os.environ.get("BIGOTOK_BUCKET")
        store = self._top.store or (bucket and f"{bucket.rstrip('/')}/store")
        if store and "://" in store:
            return store
        folder = self._document.resolve(store) if store else default_store(self._document.file)
        if folder.is_file():
            raise self._document.error(("store",), f"{folder} is a file. Name a folder.")
        return str(folder)

    def _model(self, place: Place, entry: Any) -> Model:
        """Read the entry of a model or a judge, which is its id alone or its settings."""
        if isinstance(entry, str):
            entry = {"id": entry}
        if isinstance(entry, dict):
            price = self._price(place, entry.get("id"), entry.get("price"))
            entry = entry | {"price": price} | _parsed_model_settings(entry)
        model = self._document.check(Model, place, entry, also=("strategies",))

        update = hidden_in_model({"extra_body": model.extra_body, "headers": model.headers})
        if model.max_spend is not None and output_bound({"max_tokens": 1} | update["extra_body"]) is None:
            problem = "with no limit on a reply's tokens in `extra_body`, no bound on a call's cost can be known"
            raise self._document.error(
                (*place, "max_spend"), f"{problem}. Set `max_completion_tokens` there, or remove this."
            )
        key = "tokenizer" if model.backend_info.remote else "id"  # an endpoint's id is the server's name for the model
        name_or_path = getattr(model, key)
        if name_or_path and self._is_local_model(name_or_path):
            update[key] = str(self._existing_path((*place, key), name_or_path, "folder"))
        if self._check_files:
            check_price(self._document, place, model)
        if model.price and model.cache_hit_rate is not None:
            update["price"] = model.price.model_copy(update={"cache_hit_rate": model.cache_hit_rate})
        return model.model_copy(update=update)

    def _is_local_model(self, name: str) -> bool:
        """Whether the name is that of a folder, and not of a model on the hub."""
        return name.startswith((".", "/", "~")) or (self._document.resolve(name) / "config.json").exists()

    def _scorers(self, models: dict[str, Model]) -> tuple[dict[str, ScorerChoice], dict[str, Model]]:
        """Return each benchmark's scorer, and the models of the judges among them."""
        scorers = {}
        judges = {}
        for name, entry in self._entries("benchmarks").items():
            scorer_entry: Any = (entry or {}).get("scorer")
            is_log = "log" in (entry or {})
            scorers[name] = read_scorer(
                self._document, name, scorer_entry, check_files=self._check_files, is_log=is_log
            )
            if judge := scorers[name].judge:
                if judge in models:
                    raise self._document.error(("models", judge), f"that is the name of {name}'s judge. Rename it.")
                judges[judge] = self._judge(("benchmarks", name, "scorer", "judge"), scorer_entry["judge"], models)
        return scorers, judges

    def _judge(self, place: Place, entry: Any, models: dict[str, Model]) -> Model:
        """Read a judge, which is the name of one of the study's models or an entry like theirs."""
        if isinstance(entry, str):
            if entry in models:
                return models[entry]
            if "/" not in entry:
                raise self._document.error(place, f"{unknown('model', entry, models)} Or write {{id: ...}}.")
        return self._model(place, entry)

    def _benchmark(self, name: str, entry: Any) -> Benchmark:
        place = ("benchmarks", name)
        task = name
        scorer = None
        if isinstance(entry, dict):
            entry = _without_strategies(entry)
            scorer = entry.pop("scorer", None)
            is_custom = name not in BENCHMARKS and ("path" in entry or "hub" in entry)
            default_task = CustomBenchmark.task if is_custom else name
            task = str(entry.pop("task", LogBenchmark.task if "log" in entry else default_task))
        if task not in BENCHMARKS:
            problem = unknown("benchmark", task, set(BENCHMARKS) - {CustomBenchmark.task, LogBenchmark.task})
            raise self._document.error(
                place if task == name else (*place, "task"), f"{problem} For your own data, give its `path`."
            )
        benchmark = self._document.check(BENCHMARKS[task], place, entry, also=("scorer", "strategies", "task"))
        benchmark = self._with_resolved_path(place, benchmark)
        return self._with_golds_for(scorer, benchmark) if isinstance(benchmark, CustomBenchmark) else benchmark

    def _with_resolved_path(self, place: Place, benchmark: Benchmark) -> Benchmark:
        if isinstance(benchmark, LogBenchmark):
            files = tuple(self._existing_path((*place, "log"), file, "file") for file in benchmark.log)
            return benchmark.model_copy(update={"log": files})
        if not (isinstance(benchmark, Published | Tabled | CustomBenchmark) and benchmark.path):
            return benchmark
        is_folder_of_tables = isinstance(benchmark, Tabled) and self._document.resolve(benchmark.path).is_dir()
        is_folder = is_folder_of_tables or isinstance(benchmark, Published)
        path = self._existing_path((*place, "path"), benchmark.path, "folder" if is_folder else "file")
        return benchmark.model_copy(update={"path": path})

    def _with_golds_for(self, scorer: Any, benchmark: CustomBenchmark) -> Benchmark:
        """Let the benchmark go without golds, if they come from another cell or its scorer needs none."""
        if benchmark.answer_from:
            kind_of_scorer = scorer if scorer in ("json", "math") else None
            return benchmark.model_copy(update={"answer": (), "kind": benchmark.kind or kind_of_scorer})
        needs_no_golds = isinstance(scorer, dict) and (scorer.get("file") or scorer.get("rubric"))
        return benchmark.without_golds_if_none() if needs_no_golds and self._check_files else benchmark


def _parsed_model_settings(entry: dict[str, Any]) -> dict[str, Any]:
    """The settings in a model's entry that need parsing before they are checked."""
    parsed: dict[str, Any] = {}
    if azure_url := re.fullmatch(r"(.*)\?api-version=([\w-]+)", str(entry.get("base_url"))):
        parsed["base_url"] = azure_url[1]
        parsed["api_version"] = azure_url[2]
    for key in ("extra_body", "thinking_args"):
        if key in entry:
            parsed[key] = typed(entry[key])
    if "engine_args" in entry:  # quoted values are parsed too, since the store's keys depend on that
        parsed["engine_args"] = typed(entry["engine_args"], keep_quoted=False)
    return parsed


def _without_strategies(entry: Any) -> Any:
    """A model's or benchmark's entry without its own `strategies`, which `GridReader` reads."""
    return {key: value for key, value in entry.items() if key != "strategies"} if isinstance(entry, dict) else entry
