"""`bigotok recommend`: the choice for a goal, from results that exist."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bigotok.analysis.cautions import accuracy_cautions
from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_tables
from bigotok.calls.prices import read_prices
from bigotok.cli.goal import AsJson, Budget, Rule, Target, Worth, read_goal
from bigotok.decision.comparison import make_comparisons
from bigotok.decision.frontier import describe_rule_changes
from bigotok.decision.recommendation import recommend_for
from bigotok.errors import BigotokError, unknown
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.report.closing import FINALISTS_ONLY
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import outgrown
from bigotok.workflow.job_index import latest_study

log = logging.getLogger(__name__)


def command(
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY.yaml | FOLDER | TABLE.csv]", help="What was measured. By default, the last study run here."
        ),
    ] = None,
    budget: Budget = None,
    target: Target = None,
    worth: Worth = None,
    rule: Rule = None,
    max_latency: Annotated[
        float | None, typer.Option(min=0, help="Only strategies that answer 95% of items within this many seconds.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only this benchmark.")] = None,
    as_json: AsJson = False,
) -> None:
    goal = replace(read_goal(budget, target, worth, rule), max_latency=max_latency)
    summary, paths = _locate(source := results or latest_study())
    is_study = source.suffix.lower() in (".yaml", ".yml")
    if problem := outgrown(Paths(summary.parent.parent), source if is_study else None):
        if is_study:
            raise BigotokError(f"{problem} To see the old verdict, name the folder.")
        log.warning(problem)
    cells = read_tables([summary], None if paths else read_prices(DEFAULT_PRICES))
    for column, name in (("model", model), ("benchmark", benchmark)):
        if name and name not in set(cells[column]):
            raise BigotokError(f"{summary}: {unknown(column, name, set(cells[column]))}")
        cells = cells[cells[column] == name] if name else cells
    found = [
        comparison.evidence
        for comparison in make_comparisons(Summary(cells), paths)
        if goal.rule in comparison.evidence.rules
    ]
    if not found:
        cure = "Set each model's `price` (docs/deciding.md)" if goal.rule == "money" else "Try another --rule"
        raise BigotokError(f"{summary}: the costs under the rule '{goal.rule}' are not known. {cure}.")
    if max_latency is not None and (untimed := [evidence for evidence in found if evidence.latency is None]):
        raise BigotokError(
            f"{summary}: the latency of {untimed[0].model} on {untimed[0].benchmark} is not known. Only an endpoint's "
            "calls are timed. Name such a model with --model, or leave out --max-latency."
        )
    if paths and paths.root.name == "race":
        log.warning(FINALISTS_ONLY)
    if as_json:
        for evidence in found:
            print(json.dumps(recommend_for(evidence, goal)._asdict()))
        return
    print(f"{goal}\n{Summary(cells).caption}")
    for evidence in found:
        verdict = recommend_for(evidence, goal)
        print(f"\n{verdict.line}", *verdict.reasons, *filter(None, [describe_rule_changes(evidence)]), sep="\n  ")
    if cautions := accuracy_cautions(cells):
        print("", *cautions, sep="\n")
    judged = {(evidence.model, evidence.benchmark) for evidence in found}
    if skipped := [
        pair for pair in dict.fromkeys(zip(cells.model, cells.benchmark, strict=True)) if pair not in judged
    ]:
        print(f"\nLeft out, as their costs under this rule are not known: {', '.join(map('/'.join, skipped))}.")
    if cells.model.nunique() > 1 and goal.rule != "money":
        print("\nModels count tokens differently, so they are compared with one another only under --rule money.")


def _locate(source: Path) -> tuple[Path, Paths | None]:
    """The summary's file, and its folder's paths if the cells' files are there too."""
    if source.suffix.lower() in (".yaml", ".yml"):
        paths = Paths.of(read_study(source).name)
    elif source.is_dir():
        paths = Paths(source)
    elif (paths := Paths(source.absolute().parent.parent)).summary != source.absolute():
        return source, None
    if not paths.summary.exists():
        raise BigotokError(f"there is no {paths.summary}. Run the study first, in this folder.")
    return paths.summary, paths if (paths.root / "cells").is_dir() else None
