"""From a study file to a `Study`, or to one message about its first fault."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from bigotok.benchmarks.base import Benchmark, Published
from bigotok.benchmarks.known import BENCHMARKS
from bigotok.errors import unknown
from bigotok.frozen import Frozen
from bigotok.paths import DEFAULT_PRICES
from bigotok.protocols import PROTOCOLS, Filter, Measure, ProtocolName, Scoring
from bigotok.study.document import Document, Place
from bigotok.study.model import Model
from bigotok.study.prices import Price, read_prices
from bigotok.study.study import Cell, Packing, Study
from bigotok.study.variants import Variant, read_variants

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"  # becomes a folder, so it cannot leave results/
RUN_KEYS = ("only", "redo", "partial", "pilot")  # of --config, which are no part of a study


class _TopLevel(Frozen):
    name: str | None = None
    protocol: ProtocolName = "standard"
    seed: int = 1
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


def read_study(file: Path, overrides: dict[str, Any] | None = None, *, check_files: bool = True) -> Study:
    """`overrides` replace top-level keys. A job on another machine cannot `check_files`."""
    return _Reader(file, overrides or {}, check_files).study()


class _Reader:
    def __init__(self, file: Path, overrides: dict[str, Any], check_files: bool) -> None:
        self._document = Document(file)
        self._document.override(overrides)
        self._check_files = check_files
        self._top = self._document.check(_TopLevel, (), self._document.data, also=RUN_KEYS)
        self._price_file = self._existing(("prices",), self._top.prices or DEFAULT_PRICES, "file")
        self._prices = read_prices(self._price_file) if check_files else None

    def study(self) -> Study:
        top, file = self._top, self._document.file
        models = {name: self._model(name, entry) for name, entry in self._named("models").items()}
        benchmarks, variants = {}, {}
        for name, entry in self._named("benchmarks").items():
            benchmarks[name], variants[name] = self._benchmark(name, entry)
        cells = [Cell(model, name, variant) for model in models for name in benchmarks for variant in variants[name]]
        switches = top.model_dump(include={"scoring", "measure", "filter"}, exclude_none=True)
        return Study(
            file=file,
            name=self._name(("name",), top.name or file.stem),
            seed=top.seed,
            method=PROTOCOLS[top.protocol].method.model_copy(update=switches),
            store=self._store(),
            packing=top.packing,
            models=models,
            benchmarks=benchmarks,
            cells={cell.id: cell for cell in cells},
            prices=self._price_file,
            tables=tuple(self._existing(("tables", i), table, "file") for i, table in enumerate(top.tables)),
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

    def _resolve(self, path: str | Path) -> Path:
        return (self._document.file.parent / Path(path).expanduser()).resolve()

    def _existing(self, place: Place, path: str | Path, kind: Literal["file", "folder"]) -> Path:
        found = self._resolve(path)
        if self._check_files and not (found.is_file() if kind == "file" else found.is_dir()):
            raise self._document.error(
                place, f"there is no {kind} {found}. A relative path starts at the study file's folder."
            )
        return found

    def _price(self, name: str, model_id: Any, given: Any) -> Price | None:
        """As the model's entry states it or names it, or else as the price list has the model."""
        place = ("models", name, "price")
        if not isinstance(given, str | None):
            return self._document.check(Price, place, given)
        if not self._prices:
            return None
        if given and not self._prices.find(given):
            problem = unknown(f"entry of {self._price_file}", given, self._prices.models)
            raise self._document.error(
                place, f"{problem} Or write US$ per million tokens: {{input: 0.15, output: 0.6}}."
            )
        return self._prices.find(given) if given else self._prices.find(name, model_id)

    def _store(self) -> str:
        bucket = os.environ.get("BIGOTOK_BUCKET")
        store = self._top.store or (bucket and f"{bucket.rstrip('/')}/store")
        if store and "://" in store:
            return store
        folder = self._resolve(store) if store else Path("store").resolve()
        if folder.is_file():
            raise self._document.error(("store",), f"{folder} is a file. Name a folder.")
        return str(folder)

    def _model(self, name: str, entry: Any) -> Model:
        entry = {"id": entry} if isinstance(entry, str) else entry
        if isinstance(entry, dict):
            entry = entry | {"price": self._price(name, entry.get("id"), entry.get("price"))}
        model = self._document.check(Model, ("models", name), entry)
        update: dict[str, Any] = {"engine_args": _typed(model.engine_args)}
        if model.id.startswith((".", "/", "~")) or (self._resolve(model.id) / "config.json").exists():
            update["id"] = str(self._existing(("models", name, "id"), model.id, "folder"))
        return model.model_copy(update=update)

    def _benchmark(self, name: str, entry: Any) -> tuple[Benchmark, list[Variant]]:
        place = ("benchmarks", name)
        own: Any = None
        task = name
        if isinstance(entry, dict):
            entry = dict(entry)
            own = entry.pop("strategies", None)
            task = str(entry.pop("task", name))
        if task not in BENCHMARKS:
            raise self._document.error(
                place if task == name else (*place, "task"), unknown("benchmark", task, BENCHMARKS)
            )
        benchmark = self._document.check(BENCHMARKS[task], place, entry, also=("strategies", "task"))
        if isinstance(benchmark, Published) and benchmark.path:
            benchmark = benchmark.model_copy(
                update={"path": self._existing((*place, "path"), benchmark.path, "folder")}
            )
        listed = read_variants(self._document, ("strategies",), self._top.strategies, benchmark.k)
        listed += read_variants(self._document, (*place, "strategies"), own or [], benchmark.k)
        if not listed:
            raise self._document.error(place, "no strategy is listed. Add `strategies: [vanilla_io, fewshot_cot]`.")
        for where, variant in listed:
            most = benchmark.most_exemplars.get(variant.definition.style)
            if most is not None and variant.k > most:
                raise self._document.error(
                    where if "_k" in variant.name else (*place, "k"),
                    f"{variant.name} asks for {variant.k} exemplars, and {name} has {most}. Lower k.",
                )
        return benchmark, list({variant.name: variant for _, variant in listed}.values())


def _typed(value: Any) -> Any:
    """Numbers and truth values in settings that are passed on without a schema."""
    if isinstance(value, dict):
        return {key: _typed(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_typed(entry) for entry in value]
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value
