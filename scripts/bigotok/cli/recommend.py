"""`bigotok recommend`: the choice for a goal, from results that exist."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.analysis.summary_files import read_tables
from bigotok.cli.goal import AsGoodAs, AsJson, Budget, Margin, PerMonth, Rule, Target, Worth, as_flag
from bigotok.decision.comparison import Comparison, read_comparisons
from bigotok.decision.goal import Goal, GoalError, read_goal
from bigotok.decision.recommend import priced_cells
from bigotok.decision.study_goal import GoalKeys, checked_goal, overridden, recorded_goal
from bigotok.decision.verdict import Verdict
from bigotok.errors import BigotokError, unknown
from bigotok.files.paths import Paths
from bigotok.race.verdict import answer, finished_races
from bigotok.wording.goal import describe_goal, describe_rule_changes
from bigotok.wording.recommendation import Recommendation
from bigotok.workflow.last_run import named_or_last_study
from bigotok.workflow.staleness import staleness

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
    as_good_as: AsGoodAs = None,
    margin: Margin = None,
    cascades: Annotated[
        bool,
        typer.Option(
            "--cascades", help="With --as-good-as: also try cheap cells first, and the baseline if they disagree."
        ),
    ] = False,
    per_month: PerMonth = None,
    rule: Rule = None,
    max_latency: Annotated[
        float | None, typer.Option(min=0, help="Only strategies that answer 95% of items within this many seconds.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only this benchmark.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a verdict for each comparison in the results, as text or as JSON Lines."""
    file, paths, studys_goal = find_summary(results)
    cells = only(read_tables([file]), "benchmark", benchmark, file)
    summary = Summary(only(cells, "model", model, file))
    all_comparisons = read_comparisons(rows_of(cells), paths)
    races = finished_races(paths, all_comparisons)
    comparisons = [each for each in all_comparisons if model in (None, each.model)]
    goal_keys = overridden(
        {} if races else studys_goal,  # a race answers the goal that it was run for
        budget=budget,
        target=target,
        worth=worth,
        rule=rule,
        max_latency=max_latency,
        as_good_as=as_good_as,
        margin=margin,
        cascades=cascades,
        per_month=per_month,
    )
    goal = read_goal(**goal_keys, priced_cells=priced_cells(comparisons), spell=as_flag)
    try:
        verdicts = answer(goal, comparisons, races)
    except GoalError as error:
        raise BigotokError(f"{file}: {error}") from error

    if as_json:
        print("\n".join(json.dumps(Recommendation.of(verdict).as_json()) for verdict in verdicts))
    else:
        print(_describe_verdicts(verdicts[0].goal if verdicts[0].raced else goal, summary, comparisons, verdicts))


def _describe_verdicts(
    goal: Goal, summary: Summary, comparisons: Sequence[Comparison], verdicts: Sequence[Verdict]
) -> str:
    """Return the goal, and a paragraph for each verdict."""
    by_subject = {(each.model, each.benchmark): each for each in comparisons if goal.rule in each.rules}
    paragraphs = [f"{describe_goal(goal, summary.terms)}\n{summary.departures}".rstrip()]
    for verdict in _without_lone_strategies(verdicts, summary):
        worded = Recommendation.of(verdict)
        comparison = by_subject.get((verdict.model, verdict.benchmark))
        if comparison and not (goal.as_good_as or verdict.is_blocked):
            worded.reasons += filter(None, [describe_rule_changes(comparison)])
        paragraphs.append(str(worded))
    if not goal.ignores_cost:
        paragraphs += _notes_on_other_models(goal, summary, comparisons, verdicts)
    return "\n\n".join(paragraphs)


def _without_lone_strategies(verdicts: Sequence[Verdict], summary: Summary) -> Iterator[Verdict]:
    """Leave out the verdict of a model that has only one strategy, where a verdict across models covers it."""
    across_models = {verdict.benchmark for verdict in verdicts if verdict.model == ALL_MODELS}
    strategy_counts = Counter(zip(summary.frame.model, summary.frame.benchmark, strict=True))
    for verdict in verdicts:
        if verdict.benchmark not in across_models or strategy_counts[verdict.model, verdict.benchmark] != 1:
            yield verdict


def only(cells: pd.DataFrame, column: str, name: str | None, file: Path) -> pd.DataFrame:
    """Return the summary's rows of one model or benchmark, if one is named."""
    if name and name not in set(cells[column]):
        raise BigotokError(f"{file}: {unknown(column, name, set(cells[column]))}")
    return cells[cells[column] == name] if name else cells


def _notes_on_other_models(
    goal: Goal, summary: Summary, comparisons: Sequence[Comparison], verdicts: Sequence[Verdict]
) -> Iterator[str]:
    """Yield paragraphs on the models that the verdicts leave out, or do not set against one another."""
    costed = {(comparison.model, comparison.benchmark) for comparison in comparisons if goal.rule in comparison.rules}
    pairs = dict.fromkeys(zip(summary.frame.model, summary.frame.benchmark, strict=True))
    if left_out := [pair for pair in pairs if pair not in costed]:
        yield f"Left out, as their costs under this rule are not known: {', '.join(map('/'.join, left_out))}."
    if summary.frame.model.nunique() < 2 or any(verdict.model == ALL_MODELS for verdict in verdicts):
        return
    if any(comparison.model == ALL_MODELS and "money" in comparison.rules for comparison in comparisons):
        yield (
            "Each verdict above is among one model's strategies. For one answer across models, use --rule money, or "
            "ask for the cheapest that is as good as what you run: --as-good-as MODEL/STRATEGY, or --as-good-as best."
        )
    elif goal.rule != "money":
        yield (
            "Models count tokens differently, so they are compared with one another only under --rule money. Give "
            "each a `price`."
        )


def find_summary(source: Path | None) -> tuple[Path, Paths | None, GoalKeys]:
    """The summary's file, its folder's paths if the cells' files are there too, and the study's goal.

    A study's results are refused if they are out of date. A folder that is named gets a warning.
    """
    study = study_file = None
    if source is None or source.suffix.lower() in (".yaml", ".yml"):
        study = named_or_last_study(source)
        study_file = study.file
        paths = _results_folder(study.name, study_file)
    elif source.is_dir():
        paths = Paths(source)
    else:
        paths = Paths(source.absolute().parent.parent)
        if paths.summary != source.absolute():  # a bare table, and not a results folder's summary
            return source, None, {}
    if not paths.summary.exists():
        raise BigotokError(f"there is no {paths.summary}. Run the study first, in this folder.")
    if stale := staleness(paths, study_file):
        if study_file and stale.study_changed:
            raise BigotokError(f"{stale.message} To see the old verdict, name the folder.")
        log.warning(stale.message)
    has_cells = (paths.root / "cells").is_dir()
    return paths.summary, (paths if has_cells else None), (checked_goal(study) if study else recorded_goal(paths))


def _results_folder(name: str, study_file: Path) -> Paths:
    """The study's folder, or its race's if only that has a summary, or only that one is up to date."""
    whole = Paths.of(name)
    if not whole.race.summary.exists():
        return whole
    if not whole.summary.exists():
        return whole.race
    only_race_is_current = staleness(whole, study_file) and not staleness(whole.race, study_file)
    return whole.race if only_race_is_current else whole
