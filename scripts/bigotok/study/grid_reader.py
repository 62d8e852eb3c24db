"""Reading a study's cells: each model on each benchmark, under the study's strategies and their own."""

from collections.abc import Iterator, Mapping

from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark
from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.log.benchmark import LogBenchmark
from bigotok.calls.stops import Stops
from bigotok.errors import BigotokError, unknown
from bigotok.files.yaml_document import Document, Place
from bigotok.strategies.template import fields_of
from bigotok.study.cell import Cell
from bigotok.study.literal_text import refuse_double_braces, refuse_file_name
from bigotok.study.logs import LOGGED_VARIANT, for_model
from bigotok.study.protocols import Protocol
from bigotok.study.sweeps import Defaults, Listed, read_variants
from bigotok.study.variant import Variant

_ROOM_TO_ANSWER = 16  # tokens


class GridReader:
    """Reads the strategies that each model runs on each benchmark, and checks that they suit both."""

    def __init__(
        self, document: Document, models: Mapping[str, Model], benchmarks: Mapping[str, Benchmark], *, check_files: bool
    ) -> None:
        """Read and check the strategies. Without `check_files`, those that need a file are left out."""
        self._document = document
        self._models = models
        self._check_files = check_files
        self.benchmarks = dict(benchmarks)  # with what the strategies need of them
        self._listed: dict[tuple[str, str], list[Listed]] = {}  # by model and benchmark
        for benchmark in benchmarks:
            for model in models:
                defaults = Defaults(benchmarks[benchmark].k, models[model].temperature)
                owners = [(), ("benchmarks", benchmark), ("models", model)]  # () is the study's top level
                if models[model].backend == "log":
                    is_log = isinstance(benchmarks[benchmark], LogBenchmark)
                    listed = [Listed(("benchmarks", benchmark), LOGGED_VARIANT)] if is_log else []
                else:
                    listed = [entry for owner in owners for entry in self._read(owner, defaults)]
                self._listed[model, benchmark] = self._distinct(listed)
        if check_files:
            self._require_strategies()
            for name in benchmarks:
                self._fit_benchmark(name)

    def cells(self, protocol: Protocol, seed: int, repeats: int) -> list[Cell]:
        """Return the study's cells. Only a cell whose replies may vary with the seed is repeated."""
        cells = []
        for name, model in self._models.items():
            decoding = model.decoding()
            for benchmark, settings in self.benchmarks.items():
                for listed in self._listed[name, benchmark]:
                    variant = for_model(listed.variant, model)
                    self._require_servable(name, listed)
                    self._require_fit_for_log(benchmark, listed)
                    # A strategy's `messages` are sent as production sends them, so no stop string cuts its replies.
                    is_as_sent = variant.messages or variant.log
                    stops = Stops(loops=True) if is_as_sent else protocol.stops(settings.task, variant.strategy)
                    seeds = repeats if variant.may_sample or (model.temperature and not variant.log) else 1
                    cell = Cell(
                        model=name,
                        model_title=model.title,
                        benchmark=benchmark,
                        variant=variant,
                        decoding=decoding,
                        stops=stops,
                        keep_own_exemplar=protocol.keep_own_exemplar,
                        seed=seed,
                        repeats=seeds * len(variant.variations),
                    )
                    cells.append(cell)
        return cells

    def _read(self, owner: Place, defaults: Defaults) -> list[Listed]:
        """The variants that the study's entry at `owner` lists."""
        entry = self._document.data
        for key in owner:
            entry = entry[str(key)]
        strategies = (entry.get("strategies") or []) if isinstance(entry, dict) else []
        place = (*owner, "strategies")
        return list(read_variants(self._document, place, strategies, defaults, check_files=self._check_files))

    def _distinct(self, listed: list[Listed]) -> list[Listed]:
        """Return each variant once. Raises an error if two different ones share a name."""
        by_name: dict[str, Listed] = {}
        for entry in listed:
            name = entry.variant.name
            first = by_name.setdefault(name, entry).variant
            if first.draws != entry.variant.draws:
                cure = "List it once: `draw: [0, 1, 2]` has the benchmark's own exemplars as draw 0."
                raise self._document.error(entry.place, f"{name} is listed twice, with different draws. {cure}")
            if first != entry.variant:
                raise self._document.error(entry.place, f"two different strategies are named {name}. Rename one.")
        return list(by_name.values())

    def _require_strategies(self) -> None:
        """Raise an error if a benchmark or a model would have no cell."""
        filled = [pair for pair, listed in self._listed.items() if listed]
        used_models = {model for model, _ in filled}
        used_benchmarks = {benchmark for _, benchmark in filled}
        idle = [("benchmarks", name) for name in self.benchmarks if name not in used_benchmarks]
        idle += [("models", name) for name in self._models if name not in used_models]
        if idle:
            raise self._document.error(idle[0], "no strategy is listed. Add `strategies: [vanilla_io, fewshot_cot]`.")

    def _require_servable(self, name: str, listed: Listed) -> None:
        """Raise an error if the model cannot run the variant."""
        model = self._models[name]
        variant = listed.variant
        budget = variant.think or 0
        if budget > 0 and budget + _ROOM_TO_ANSWER > model.max_tokens:
            problem = f"{model.max_tokens} leaves no room to answer after the thinking of {variant.name}. Raise it."
            raise self._document.error(("models", name, "max_tokens"), problem)
        if variant.log and not model.backend_info.remote:
            problem = f"{name} runs on {model.backend} here, and only an endpoint takes a request as it was logged"
            raise self._document.error(listed.place, f"{problem}. Serve it, as with `vllm serve`.")
        if variant.output_format and not model.backend_info.remote:
            raise self._document.error(
                listed.place,
                f"{name} runs on {model.backend} here, which cannot honour the `response_format` or `tools` of "
                f"{variant.name}. List that strategy under an endpoint's own `strategies`, or serve {name} as one.",
            )

    def _require_fit_for_log(self, benchmark: str, listed: Listed) -> None:
        """Raise an error if a log has a strategy that writes its own prompt, or `as_logged` has no log."""
        if isinstance(self.benchmarks[benchmark], LogBenchmark) != bool(listed.variant.log):
            raise self._document.error(
                listed.place,
                f"{listed.variant.name} cannot run on {benchmark}: a `log` takes only `as_logged` and its forms, and "
                "they need one. List it under the `strategies` of a benchmark that it suits.",
            )

    def _listed_on(self, benchmark: str) -> Iterator[tuple[str, Listed]]:
        """Yield each cell of the benchmark, as its model and its variant."""
        return ((model, listed) for model in self._models for listed in self._listed[model, benchmark])

    def _fit_benchmark(self, name: str) -> None:
        """Give the benchmark what its strategies need of it, and raise an error if it cannot."""
        self._check_instruction(name)
        self._resolve_reference(name)
        variables: dict[str, None] = {}
        for _, (_, variant) in self._listed_on(name):
            variables |= dict.fromkeys(fields_of(variant.messages or ()))
        if variables:
            self._add_variables(name, list(variables))
        for _, (place, variant) in self._listed_on(name):
            self._require_exemplars(name, place, variant)

    def _check_instruction(self, name: str) -> None:
        benchmark = self.benchmarks[name]
        if isinstance(benchmark, CustomBenchmark) and benchmark.instruction:
            place = ("benchmarks", name, "instruction")
            refuse_double_braces(self._document, place, benchmark.instruction)
            refuse_file_name(self._document, place, benchmark.instruction)

    def _add_variables(self, name: str, variables: list[str]) -> None:
        """Have the benchmark keep the columns that its strategies' `messages` name."""
        try:
            self.benchmarks[name] = self.benchmarks[name].with_variables(variables)
        except BigotokError as error:
            place, variant = self._at_fault(name, str(error))
            raise self._document.error((*place, variant.strategy, "messages"), str(error)) from error

    def _at_fault(self, benchmark: str, problem: str) -> Listed:
        """The first variant whose `messages` have a field that the problem names, or else the first that has any."""
        with_messages = [listed for _, listed in self._listed_on(benchmark) if listed.variant.messages]
        for listed in with_messages:
            if any(f"'{field}'" in problem for field in fields_of(listed.variant.messages or ())):
                return listed
        return with_messages[0]

    def _require_exemplars(self, name: str, place: Place, variant: Variant) -> None:
        benchmark = self.benchmarks[name]
        if available := benchmark.missing_exemplars(variant.definition.style, variant.k):
            has_benchmarks_k = "_k" not in variant.name and "k" in benchmark.model_fields_set
            raise self._document.error(
                ("benchmarks", name, "k") if has_benchmarks_k else place,
                f"{variant.name} asks for {variant.k} exemplars, and {name} has {available}",
            )

    def _resolve_reference(self, name: str) -> None:
        """Check `answer_from`. A reference that is made to answer in JSON is read as JSON."""
        benchmark = self.benchmarks[name]
        if not (isinstance(benchmark, CustomBenchmark) and benchmark.answer_from):
            return
        variants = {f"{model}/{listed.variant.name}": listed.variant for model, listed in self._listed_on(name)}
        if benchmark.answer_from not in variants:
            problem = unknown("MODEL/STRATEGY", benchmark.answer_from, variants)
            raise self._document.error(("benchmarks", name, "answer_from"), problem)
        if variants[benchmark.answer_from].output_format and not (benchmark.kind or benchmark.labels):
            self.benchmarks[name] = benchmark.model_copy(update={"kind": "json"})
