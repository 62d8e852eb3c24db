"""What a study's methods say. Every sentence rests on its manifest, its summary or its calls."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bigotok.analysis.summary import Summary, rows_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.report.claims import manifest_of
from bigotok.report.configurations import HASH_CHARS, as_sent, listed, revision_of, source_of
from bigotok.report.parts import ReportTable
from bigotok.report.references import BENCHMARK_FACTS, PAPER, STRATEGY_SOURCES
from bigotok.report.titles import benchmark_title, model_title, strategy_title
from bigotok.strategies import STRATEGIES
from bigotok.wording.claim import counted


class Cite(NamedTuple):
    keys: Sequence[str]


class Literal(NamedTuple):
    """Text that is set as it is, such as a prompt or an id."""

    text: str

    @property
    def shown(self) -> str:
        return self.text.replace("\r", "").replace("\n", "\\n")


Part = str | Cite | Literal
_Parts = Iterator[Part]


class Paragraph(NamedTuple):
    heading: str
    parts: list[Part]


_IN_THE_BENCHMARKS_LAYOUT = {"vanilla_io", "vanilla_fewshot", "zeroshot_cot", "fewshot_cot", "cot_sc"}
_SCORERS = {
    "exact": "by comparing the answer that is extracted from a reply with the gold",
    "math": "by the mathematical equality of the extracted answer and the gold",
    "f1": "by the F1 of a reply's words against the gold",
    "json": "by comparing a reply's JSON with the gold's",
}
_STANDARD_ERRORS = {
    "binomial": "binomial",
    "sample": "those of the items' scores",
    "clustered": "clustered by prompt or group",
}
_OVERHEAD = re.compile(" [αψ]( of(?= its))?")  # a formula's letter in a strategy's description
_NEUTRAL = {"top_p": 1, "top_k": 0, "repetition_penalty": 1}
_VERSIONS = ("bigotok", "python", "snakemake", "numpy", "scipy")


def paragraphs(paths: Paths, summary: Summary, tables: Mapping[str, ReportTable]) -> Iterator[Paragraph]:
    manifest = manifest_of(paths)
    if "strategies" in manifest:
        run = _Run(paths, summary, manifest)
        yield Paragraph("Models", list(run.models()))
        yield Paragraph("Benchmarks", list(run.benchmarks()))
        yield Paragraph("Strategies and prompts", [*run.strategies(), *run.layouts()])
        yield Paragraph("Sampling", list(run.sampling()))
        yield Paragraph("Scoring", list(run.scoring()))
    else:
        names = [Literal(table["name"]) for table in manifest.get("tables", ())]
        parts = ["Nothing was generated. The results were read from ", *_joined(names or ["other files"]), ". "]
        yield Paragraph("Results", parts)
    yield Paragraph("Tokens", list(_tokens(summary)))
    yield Paragraph("Statistics", list(_statistics(summary, manifest, tables["claim"])))
    packages = manifest["packages"]
    versions = [f"{name} {packages[name]}" for name in _VERSIONS if name in packages]
    yield Paragraph("Software", ["The analysis ran with ", *_joined(versions), "."])


def _joined(parts: Iterable[Part]) -> _Parts:
    """Yield the parts with commas between them, and "and" before the last."""
    parts = list(parts)
    for place, part in enumerate(parts):
        if place:
            yield " and " if place == len(parts) - 1 else ", "
        yield part


class _Run:
    """The paragraphs on results that bigotok generated."""

    def __init__(self, paths: Paths, summary: Summary, manifest: dict[str, Any]) -> None:
        self._paths = paths
        self._summary = summary
        self._manifest = manifest

    def _by(self, column: str) -> Iterator[tuple[str, list[SummaryRow]]]:
        return ((str(name), rows_of(cells)) for name, cells in self._summary.frame.groupby(column, sort=False))

    def models(self) -> _Parts:
        for name, cells in self._by("model"):
            model = self._manifest["models"][name]
            yield from (f"{model_title(cells[0])} is ", Literal(str(cells[0].model_id)))
            if revision_of(model) != "unpinned":
                yield from (" at revision ", Literal(revision_of(model)))
            if model["settings"]["base_url"]:
                served = sorted({cell.served_models for cell in cells if cell.served_models})
                yield f", called through an API{' that answered as ' if served else ''}{', '.join(served)}. "
            elif cells[0].is_logged:
                yield ", whose replies and usage were read from production's log. "
            else:
                engines = {engine for cell in cells for engine in self._manifest["cells"][cell.id]["engines"]}
                yield f", run with {' and '.join(sorted(filter(None, engines)))}. "
        if missing := self._manifest["missing_cells"]:
            yield f"Of the study's cells, {len(missing)} did not finish and are left out. "

    def benchmarks(self) -> _Parts:
        for name, cells in self._by("benchmark"):
            benchmark = self._manifest["benchmarks"][name]
            facts = BENCHMARK_FACTS.get(benchmark["task"])
            yield f"From {benchmark_title(name)}"
            if facts and facts.sources:
                yield Cite(facts.sources)
            elif not facts:
                yield from (" (", Literal(source_of(benchmark)), ")")
            taken = benchmark["n_scored"] or max(cell.n_items for cell in cells)
            if facts and facts.split == "generated":
                yield f" we generated {taken:,.0f} items with seed {self._manifest['seed']}. "
            elif taken < benchmark["n_items"]:
                yield f" we drew {taken:,.0f} of {benchmark['n_items']:,} items with seed {self._manifest['seed']}. "
            else:
                yield f" we took all {taken:,.0f} items. "
            if cells[0].left_out > 0:
                yield f"Of those, {cells[0].left_out:.0f} could be scored in no cell and were left out. "
        if "race" in self._manifest:
            yield "The strategies were raced: only the finalists are reported, on the items that the race reached. "

    def strategies(self) -> _Parts:
        for name, cells in self._by("strategy"):
            entry = self._manifest["strategies"][name]
            yield strategy_title(cells[0])
            if sources := STRATEGY_SOURCES.get(cells[0].base):
                yield Cite(sources)
            yield ": "
            if entry["description"]:
                yield _OVERHEAD.sub("", entry["description"]).rstrip(".") + ". "
            yield from self._source(entry)
            if settings := _settings(cells):
                yield f"It ran with {settings}. "
            draws = {tuple(self._manifest["cells"][cell.id]["draws"]) for cell in cells} - {(0,)}
            for numbers in draws:
                yield f"Its exemplars and their order were drawn {counted(len(numbers), 'time')}"
                yield ", one of which is the benchmark's own choice. " if 0 in numbers else ". "
            if any(cell.variations > 1 for cell in cells):
                yield "Every item was put in each of these ways, and the results are means over them. "

    def _source(self, entry: Mapping[str, Any]) -> _Parts:
        if entry.get("prompts"):
            yield "Its prompt is " if len(entry["prompts"]) == 1 else "Its prompt has the wordings "
            yield from (*_joined(map(Literal, entry["prompts"])), ". ")
        if entry.get("system"):
            yield from ("Its system message is ", Literal(entry["system"]), ". ")
        if entry.get("file"):
            digest = self._manifest["own_files"][entry["file"]][:HASH_CHARS]
            yield from ("It is defined in ", Literal(entry["file"]), " (SHA-256 ", Literal(digest), "). ")
        elif entry.get("messages"):
            turns = [Literal(f"{role}: {content}") for role, content in entry["messages"]]
            yield from ("Its messages are ", *_joined(turns), ". ")
        elif entry.get("entry_point"):
            yield from ("It is ", Literal(entry["entry_point"]), ". ")

    def layouts(self) -> _Parts:
        for name, cells in self._by("benchmark"):
            bases = dict.fromkeys(cell.base for cell in cells if cell.base in _IN_THE_BENCHMARKS_LAYOUT)
            if not bases:
                continue
            dataset = stamped.read(self._paths.benchmark(name), Dataset)
            layouts = [each[STRATEGIES[base].style] for base in bases for each in dataset.layouts.values()]
            templates = dict.fromkeys(layout.template for layout in layouts)
            systems = [system for system in dict.fromkeys(layout.system for layout in layouts) if system]
            titles = (STRATEGIES[base].title for base in bases)
            yield from (f"On {benchmark_title(name)}, the prompts of ", *_joined(titles), " end in ")
            yield from _joined(map(Literal, list(templates)[:3]))
            if len(systems) == 1:
                yield from (", with the system message ", Literal(systems[0]))
            yield ", with a system message that depends on the subtask. " if len(systems) > 1 else ". "

    def sampling(self) -> _Parts:
        for _, cells in self._by("strategy"):
            temperatures = as_sent(self._paths, cells, "temperature")
            how = "was decoded greedily" if temperatures == [0] else f"ran at temperature {listed(temperatures)}"
            seeds = max(cell.repeats // cell.variations for cell in cells)
            repeated = f", under {counted(int(seeds), 'seed')} whose results are averaged" if seeds > 1 else ""
            yield f"{strategy_title(cells[0])} {how if temperatures else 'ran at the default temperature'}{repeated}. "
        for name, cells in self._by("model"):
            settings = self._manifest["models"][name]["settings"]
            caps = listed(as_sent(self._paths, cells, "max_tokens"))
            cut_off = max(cell.cut_off for cell in cells)
            if caps:
                yield f"Replies of {model_title(cells[0])} were capped at {caps} tokens, and "
                yield f"up to {cut_off:.1f}% of those in a cell were cut off. " if cut_off > 0 else "none was cut off. "
            if chosen := [f"{key} = {settings[key]}" for key, neutral in _NEUTRAL.items() if settings[key] != neutral]:
                yield f"{model_title(cells[0])} had {', '.join(chosen)}. "
            if dropped := sorted({cell.dropped for cell in cells if cell.dropped}):
                yield f"Its server refused these parameters, and used its own: {', '.join(dropped)}. "
        stops = [cell["stops"] for cell in self._manifest["cells"].values()]
        if strings := dict.fromkeys(string for each in stops for string in each["strings"]):
            yield from ("The stop strings were ", *_joined(map(Literal, strings)), ". ")
        if (self._summary.frame.looped > 0).any():
            yield f"Replies that looped were stopped, up to {self._summary.frame.looped.max():.1f}% of a cell's. "

    def scoring(self) -> _Parts:
        scoring = self._summary.method["scoring"]
        for name, cells in self._by("benchmark"):
            scorer = self._manifest["benchmarks"][name]["scorer"]
            yield f"{benchmark_title(name)} was scored "
            if judge := scorer.get("judge"):
                yield from ("by the judge ", Literal(self._manifest["judges"][judge]["settings"]["id"]))
                yield from (", with the rubric ", Literal(scorer["rubric"])) if scorer.get("rubric") else ()
            elif scorer.get("file"):
                yield from ("by the function in ", Literal(scorer["file"].rpartition("/")[2]))
            elif scoring != "standard":
                yield from (f"with the {scoring.removeprefix('paper_')} extractors of Sypherd et al.", Cite([PAPER]))
            else:
                yield _SCORERS.get(str(cells[0].scorer), f"by the scorer {cells[0].scorer}")
            yield f", where the gold is the answer of {cells[0].answer_from}. " if cells[0].answer_from else ". "
        frame = self._summary.frame
        if (frame.p > 1).any():
            yield "A strategy with several chains is scored by their vote. "
        for column, what in (("unparsed", "had no readable answer"), ("failed", "were refused by the server")):
            if (frame[column] > 0).any():
                yield f"Up to {frame[column].max():.1f}% of a cell's items {what}, and count as wrong. "


def _settings(cells: Sequence[SummaryRow]) -> str:
    """Write a strategy's settings other than the temperature, with the values that each took."""
    values = pd.DataFrame([cell.setting_values for cell in cells]).drop(columns="temperature", errors="ignore")
    return ", ".join(f"{name} = {listed(sorted(set(values[name].dropna())))}" for name in values)


def _tokens(summary: Summary) -> _Parts:
    yield f"A strategy is charged for the input and output of all of its calls, in {summary.method['unit']}. "
    if summary.method["filter"] == "four_sd":
        yield "Outputs that are empty or over four standard deviations from their cell's mean length are left out of "
        yield f"the cell's mean tokens, but not of its {summary.terms.accuracy}. "
    elif summary.method["filter"] == "none":
        yield "No output is filtered out. "
    yield from ("Token Cost", Cite([PAPER]), f" is tokens per percentage point of {summary.terms.accuracy}.")


def _statistics(summary: Summary, manifest: Mapping[str, Any], claim: ReportTable) -> _Parts:
    has_items = "strategies" in manifest
    frame = summary.frame
    if has_items:
        kinds = [_STANDARD_ERRORS.get(kind, kind) for kind in frame.stderr_method.dropna().unique()]
        yield f"Standard errors are {' or '.join(kinds)}. A cell's {summary.terms.accuracy} has Wilson's 95% interval. "
    if has_items and frame.strategy.nunique() > 1:
        yield "Strategies are compared on the same items. Marginal Token Cost has Fieller's interval, and the tests of "
        yield "all pairs on a model and benchmark have Holm's correction. "
    if claim.left_out:
        return
    compared = frame[frame.strategy.isin(manifest["compare"])]
    mine, base = (strategy_title(rows_of(compared[compared.strategy == name])[0]) for name in manifest["compare"])
    yield f"To compare {mine} with {base}, we average over models within a benchmark, and then over benchmarks with "
    yield "equal weights. Ratios are of those means. Models and benchmarks are taken as fixed. "
    if not has_items:
        yield "With no items to pair, the two strategies' errors are taken as independent, and each one's as fully "
        yield "correlated between models. Tokens are taken as exact. "
    else:
        yield "Each item is averaged over its models and runs first, so that those are not counted as independent "
        yield "evidence. The 95% intervals are Student's, stratified by subtask, with the delta method on the log of a "
        yield "ratio. "
    if (compared.variations > 1).any():
        yield "They also hold the variance between draws of exemplars or wordings, with its own degrees of freedom. "
    if (compared.unknown > 0).any():
        yield "They are widened to hold whichever way the items fall whose score is not known. "
    if len(claim.frame) > 1:
        yield "Each model and benchmark is tested against the pooled difference, with Bonferroni's correction."
