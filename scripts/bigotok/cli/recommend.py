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
from bigotok.race.verdict import races_answering
from bigotok.report.closing import FINALISTS_ONLY
from bigotok.workflow.freshness import staleness
from bigotok.workflow.last_run import study_meant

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
    summary, paths = _locate(results)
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
    if paths and (races := races_answering(goal, paths, found)):
        goal = races[0].goal
        verdicts = [(race.finalists, race.verdict()) for race in races]
    else:
        verdicts = [(evidence, recommend_for(evidence, goal)) for evidence in found]
        if paths and paths.root.name == "race":
            log.warning(FINALISTS_ONLY)
    if as_json:
        for _, verdict in verdicts:
            print(json.dumps(verdict._asdict()))
        return
    print(f"{goal}\n{Summary(cells).caption}")
    for evidence, verdict in verdicts:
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


def _locate(source: Path | None) -> tuple[Path, Paths | None]:
    """The summary's file, and its folder's paths if the cells' files are there too.

    A study's results are refused if they are out of date. A folder that is named gets a warning.
    """
    study_file = None
    if source is None or source.suffix.lower() in (".yaml", ".yml"):
        study = study_meant(source)
        study_file = study.file
        paths = _results_of(study.name, study_file)
    elif source.is_dir():
        paths = Paths(source)
    elif (paths := Paths(source.absolute().parent.parent)).summary != source.absolute():
        return source, None
    if not paths.summary.exists():
        raise BigotokError(f"there is no {paths.summary}. Run the study first, in this folder.")
    if stale := staleness(paths, study_file):
        if study_file and stale.study_changed:
            raise BigotokError(f"{stale.message} To see the old verdict, name the folder.")
        log.warning(stale.message)
    return paths.summary, paths if (paths.root / "cells").is_dir() else None


def _results_of(name: str, study_file: Path) -> Paths:
    """The study's folder, or its race's if only that has a summary, or only that one is up to date."""
    whole = Paths.of(name)
    if not whole.race.summary.exists():
        return whole
    if not whole.summary.exists():
        return whole.race
    return whole.race if staleness(whole, study_file) and not staleness(whole.race, study_file) else whole
