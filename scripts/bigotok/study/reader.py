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
from bigotok.study.endpoints import check_sweeps, with_shared_caps
from bigotok.study.grid_reader import GridReader
from bigotok.study.protocols import PROTOCOLS
from bigotok.study.scorers import read_scorer
from bigotok.study.study import Packing, Study

_SHIPPED = "shipped:"  # before the name of one of the package's tables
RUN_KEYS = ("only", "redo", "fresh", "partial", "pilot", "race")  # of --config, which are no part of a study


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
    def __init__(self, document: Document, check_files: bool) -> None:
        self._document = document
        self._check_files = check_files
        self._top = self._document.check(_TopLevel, (), self._document.data, also=RUN_KEYS)
        self._price_file = self._existing(("prices",), self._top.prices or DEFAULT_PRICES, "file")
        self._prices = read_prices(self._price_file) if check_files else None

    def study(self) -> Study:
        top = self._top
        file = self._document.file
        models = {
            name: self._model(("models", name), _without_strategies(entry))
            for name, entry in self._named("models").items()
        }
        benchmarks = {name: self._benchmark(name, entry) for name, entry in self._named("benchmarks").items()}
        scorers, judges = self._scorers(models)
        models, judges = with_shared_caps(models, judges)
        grid = GridReader(self._document, models, benchmarks, check_files=self._check_files)
        protocol = PROTOCOLS[top.protocol]
        cells = grid.cells(protocol, top.seed, top.repeats)
        if self._check_files:
            check_sweeps(self._document, models, cells)
        switches = top.model_dump(include={"scoring", "measure", "filter"}, exclude_none=True)
        return Study(
            file=file,
            name=self._name(("name",), top.name or file.stem),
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
            warnings=tuple(grid.warnings),
            tables=tuple(self._table(i, table) for i, table in enumerate(top.tables)),
        )

    def _name(self, place: Place, name: str) -> str:
        if not re.fullmatch(NAME, name):
            raise self._document.error(
                place,
                f"'{name}' cannot name a folder. Use letters, digits, '.', '_' and '-', a letter or digit first.",
            )
        return name

    def _named(self, section: str) -> dict[str, Any]:
        entries = getattr(self._top, section)
        if self._top.tables:
            if entries:
                raise self._document.error((section,), "a study has `tables` or a grid to run, not both. Remove one.")
            return {}
        if not entries or not isinstance(entries, dict):
            example = "smol: {id: HuggingFaceTB/SmolLM2-135M-Instruct}" if section == "models" else "gsm8k: {limit: 50}"
            raise self._document.error((section,), f"give at least one named entry, such as `{example}`.")
        return {self._name((section, name), name): entry for name, entry in entries.items()}

    def _existing(self, place: Place, path: str | Path, kind: Literal["file", "folder"]) -> Path:
        found = self._document.resolve(path)
        if self._check_files and not (found.is_file() if kind == "file" else found.is_dir()):
            raise self._document.error(
                place, f"there is no {kind} {found}. A relative path starts at the study file's folder."
            )
        return found

    def _table(self, index: int, name: str) -> Path:
        shipped = DEFAULT_PRICES.with_name(Path(name.removeprefix(_SHIPPED)).name)
        return self._existing(("tables", index), shipped if name.startswith(_SHIPPED) else name, "file")

    def _price(self, model: Place, model_id: Any, given: Any) -> Price | None:
        """The model's price: as its entry states or names it, or else from the price list."""
        place = (*model, "price")
        if not isinstance(given, str | None):
            return self._document.check(Price, place, given)
        if not self._prices:
            return None
        if given and not self._prices.find(given):
            problem = unknown(f"entry of {self._price_file}", given, self._prices.models)
            raise self._document.error(
                place, f"{problem} Or write US$ per million tokens: {{input: 0.15, output: 0.6}}."
            )
        return self._prices.find(given) if given else self._prices.find(model[-1], model_id)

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
        entry = {"id": entry} if isinstance(entry, str) else entry
        if isinstance(entry, dict):
            entry = entry | {"price": self._price(place, entry.get("id"), entry.get("price"))}
            if version := re.fullmatch(r"(.*)\?api-version=([\w-]+)", str(entry.get("base_url"))):  # as Azure gives it
                entry |= {"base_url": version[1], "api_version": version[2]}
            entry |= {key: typed(entry[key]) for key in ("extra_body", "thinking_args") if key in entry}
            if "engine_args" in entry:  # whose stored keys were made with quoted JSON parsed too
                entry["engine_args"] = typed(entry["engine_args"], keep_quoted=False)
        model = self._document.check(Model, place, entry, also=("strategies",))
        update = hidden_in_model({"extra_body": model.extra_body, "headers": model.headers})
        if model.max_spend is not None and output_bound({"max_tokens": 1} | update["extra_body"]) is None:
            problem = "with no limit on a reply's tokens in `extra_body`, no bound on a call's cost can be known"
            raise self._document.error(
                (*place, "max_spend"), f"{problem}. Set `max_completion_tokens` there, or remove this."
            )
        key = "tokenizer" if model.backend_info.remote else "id"  # an endpoint's id is the server's name for the model
        if (path := getattr(model, key)) and (
            path.startswith((".", "/", "~")) or (self._document.resolve(path) / "config.json").exists()
        ):
            update[key] = str(self._existing((*place, key), path, "folder"))
        if model.max_spend is not None and not model.price and self._check_files:
            raise self._document.error((*place, "max_spend"), "it needs the model's `price`. Add that.")
        return model.model_copy(update=update)

    def _scorers(self, models: dict[str, Model]) -> tuple[dict[str, ScorerChoice], dict[str, Model]]:
        """Each benchmark's scorer, and the judges. One is the name of a study's model, or an entry like theirs."""
        scorers = {}
        judges = {}
        for name, entry in self._named("benchmarks").items():
            given: Any = (entry or {}).get("scorer")
            scorers[name] = read_scorer(self._document, name, given, check_files=self._check_files)
            if judge := scorers[name].judge:
                if judge in models:
                    raise self._document.error(("models", judge), f"that is the name of {name}'s judge. Rename it.")
                place = ("benchmarks", name, "scorer", "judge")
                model = given["judge"]
                if isinstance(model, str) and model not in models and "/" not in model:
                    raise self._document.error(place, f"{unknown('model', model, models)} Or write {{id: ...}}.")
                judges[judge] = (isinstance(model, str) and models.get(model)) or self._model(place, model)
        return scorers, judges

    def _benchmark(self, name: str, entry: Any) -> Benchmark:
        place = ("benchmarks", name)
        task = name
        scorer = None
        if isinstance(entry, dict):
            entry = _without_strategies(entry)
            scorer = entry.pop("scorer", None)
            task = str(entry.pop("task", CustomBenchmark.task if _is_custom(name, entry) else name))
        if task not in BENCHMARKS:
            problem = unknown("benchmark", task, set(BENCHMARKS) - {CustomBenchmark.task})
            raise self._document.error(
                place if task == name else (*place, "task"), f"{problem} For your own data, give its `path`."
            )
        benchmark = self._document.check(BENCHMARKS[task], place, entry, also=("scorer", "strategies", "task"))
        if isinstance(benchmark, Published | Tabled | CustomBenchmark) and benchmark.path:
            is_folder = isinstance(benchmark, Tabled) and self._document.resolve(benchmark.path).is_dir()
            kind: Literal["file", "folder"] = "folder" if is_folder or isinstance(benchmark, Published) else "file"
            path = self._existing((*place, "path"), benchmark.path, kind)
            benchmark = benchmark.model_copy(update={"path": path})
        if not isinstance(benchmark, CustomBenchmark):
            return benchmark
        if benchmark.answer_from:
            kind_of_scorer = scorer if scorer in ("json", "math") else None
            return benchmark.model_copy(update={"answer": (), "kind": benchmark.kind or kind_of_scorer})
        needs_no_golds = isinstance(scorer, dict) and (scorer.get("file") or scorer.get("rubric"))
        return benchmark.without_golds_if_none() if needs_no_golds and self._check_files else benchmark


def _without_strategies(entry: Any) -> Any:
    """A model's or benchmark's entry without its own `strategies`, which `GridReader` reads."""
    return {key: value for key, value in entry.items() if key != "strategies"} if isinstance(entry, dict) else entry


def _is_custom(name: str, entry: dict[str, Any]) -> bool:
    """Whether a benchmark with no `task` is the user's own. A key such as `question` says so, under a table's name."""
    if not {"path", "hub"} & set(entry):
        return False
    own_keys = set(CustomBenchmark.model_fields) - set(Tabled.model_fields)
    return name not in BENCHMARKS or (issubclass(BENCHMARKS[name], Tabled) and bool(own_keys & set(entry)))
