"""`bigotok export`: what a service needs to make a cell's or a cascade's calls without bigotok."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.dataset import Dataset
from bigotok.decision.cascades import Cascade
from bigotok.errors import BigotokError, unknown
from bigotok.generation.recipe import recipe_for
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.last_run import latest_run, named_or_last_study
from bigotok.workflow.launch import find_study
from bigotok.workflow.measured import require_measured

_FILL = "Replace each {{ field }} in `messages` with its value, and send them with `parameters`."
_VOTE = (
    "Send that {samples} times, with no seed or with a different one each time. Take the commonest answer. A reply "
    "with no answer does not vote, and a tie goes to the earliest."
)
_WEIGHTS = "Each vote counts exp(m) times, where m is the mean log-probability of the reply's tokens."


def command(
    name: Annotated[str, typer.Argument(metavar="MODEL/STRATEGY", help="A cell, or a cascade's name in quotes.")],
    study_file: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")
    ] = None,
    benchmark: Annotated[str | None, typer.Option(help="Needed if the cell ran on several.")] = None,
) -> None:
    """Print the recipe of the cell or the cascade, with the rule for reading a reply's answer."""
    if not (study_file or latest_run()):
        study_file = find_study(None)
    study = named_or_last_study(study_file)
    cascade = Cascade.parse(name)
    cell_name = cascade.baseline if cascade else name
    exporter = _Exporter(study, _benchmark_of(study, cell_name, benchmark))
    if cascade:
        recipe = {
            "name": cascade.name,
            "rule": f"{cascade.rule} A reply with no answer agrees with none.",
            "first": [exporter.recipe(cell, cascade.chains) for cell in cascade.first],
            "otherwise": exporter.recipe(cascade.baseline),
        }
    else:
        recipe = exporter.recipe(name)
    print(json.dumps(recipe | {"answer": exporter.answer()}, indent=2, ensure_ascii=False))


def _benchmark_of(study: Study, name: str, chosen: str | None) -> str:
    """Return the benchmark that --benchmark chose, or else the only one that has the cell."""
    if chosen:
        if chosen not in study.benchmarks:
            raise BigotokError(f"{study.file}: {unknown('benchmark', chosen, study.benchmarks)}")
        return chosen
    benchmarks = [cell.benchmark for cell in study.cells.values() if cell.name == name]
    if not benchmarks:
        names = {cell.name for cell in study.cells.values()}
        raise BigotokError(f"{study.file}: {unknown('MODEL/STRATEGY', name, names)}")
    if len(benchmarks) > 1:
        raise BigotokError(f"{study.file} has {name} on {' and '.join(benchmarks)}. Name one with --benchmark.")
    return benchmarks[0]


class _Exporter:
    """Exports the cells of one benchmark."""

    def __init__(self, study: Study, benchmark: str) -> None:
        grid = Grid(study)
        settings = study.benchmarks[benchmark]
        self._study = study
        self._cells = {cell.name: cell for cell in grid.cells.values() if cell.benchmark == benchmark}
        self._dataset: Dataset = settings.dataset(study.seed, grid.exemplars(benchmark))
        self._columns = settings.question_columns() if isinstance(settings, CustomBenchmark) else {}

    def recipe(self, name: str, chains: int | None = None) -> dict[str, Any]:
        """Describe the cell's calls. For a cascade, `chains` is how many of them to make, with no vote."""
        if name not in self._cells:
            raise BigotokError(f"{self._study.file}: {unknown('MODEL/STRATEGY', name, self._cells)}")
        cell = self._cells[name]
        recipe = recipe_for(cell, self._study.models[cell.model], self._dataset, self._columns, self._study.store)
        require_measured(self._study, cell, self._dataset)
        is_weighted = recipe.pop("weighted")
        if chains:
            return recipe | {"samples": chains, "rule": f"{_FILL} Send that {chains} times."}
        if recipe["samples"] > 1:
            sentences = [_FILL, _VOTE.format(samples=recipe["samples"])]
            if is_weighted:
                sentences.append(_WEIGHTS)
            return recipe | {"rule": " ".join(sentences)}
        return recipe | {"rule": f"{_FILL} Take the reply's answer."}

    def answer(self) -> dict[str, Any]:
        """Describe how the answer is read from a reply."""
        items = self._dataset.items
        first = items[0]
        answer: dict[str, Any] = {"kind": first.kind}
        if first.choices and all(item.choices == first.choices for item in items):
            answer["choices"] = first.choices
        if first.rules and first.rules.answer_pattern:
            return answer | {"pattern": first.rules.answer_pattern, "rule": "Take the first group of the last match."}
        if first.kind == "json":
            return answer | {"rule": "Take the tool calls or the last JSON object, and compare them field by field."}
        return answer | {"rule": "Take the last answer that the reply states, or else its conclusion. Ignore case."}
