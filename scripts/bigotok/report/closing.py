"""The last screen of a run: the answer to the study's goal, what it rests on, and where to read more."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bigotok.analysis.summary import Summary, rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.decision.comparison import Comparison, read_comparisons
from bigotok.decision.goal import Goal, GoalError
from bigotok.decision.recommend import across_models_first, verdict_for, verdicts_for_study
from bigotok.decision.verdict import Verdict
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import FinishedRace, finished_races
from bigotok.report.claims import closing_sentences
from bigotok.report.screen import Screen, wrapped
from bigotok.report.screen_tables import cells_table, drops_table
from bigotok.wording.goal import describe_goal
from bigotok.wording.recommendation import Recommendation

_LEADING_REASONS = 4  # of all verdicts together, which come before the table. Each has at least one if there is room
_LINES_FOR_CAUTIONS = 6  # that the verdicts leave free, if there are cautions


def write_closing(
    paths: Paths, summary: Summary, comparisons: Sequence[Comparison], races: Sequence[FinishedRace]
) -> None:
    """Write the text that the terminal shows when the run ends. It fits one screen, whatever the study's size."""
    manifest = json.loads(paths.manifest.read_text())
    verdicts, question = _answer(manifest, summary, comparisons, races)
    worded = sorted(map(Recommendation.of, verdicts), key=lambda each: not each.verdict.is_blocked)
    cautions = [*missing_cells(manifest), *dict.fromkeys(text for each in worded for text in each.further_cautions)]

    screen = Screen(["table", "question", "verdicts", "claim", "cautions", "further"])
    screen.add("question", wrapped(question))
    screen.add("further", [line for text in _pointers(paths, summary, comparisons) for line in wrapped(text)])
    screen.add("claim", [line for text in closing_sentences(summary, paths) for line in wrapped(text)])
    spare = _LINES_FOR_CAUTIONS if cautions else 0
    worded = worded[: screen.add_leading("verdicts", [each.line for each in worded], "verdicts", spare=spare)]
    leading = max(1, _LEADING_REASONS // max(1, len(worded)))
    _add_reasons(screen, [each.reasons[:leading] for each in worded], spare)
    screen.add_leading("cautions", cautions + judge_totals(summary.frame), "cautions")
    screen.add("table", (drops_table(verdicts) if races else cells_table(summary)).lines(screen.room_in("table")))
    if len(worded) == 1:
        _add_reasons(screen, [worded[0].reasons[leading:]])
    write_atomically(paths.closing, str(screen))


def _answer(
    manifest: dict[str, Any], summary: Summary, comparisons: Sequence[Comparison], races: Sequence[FinishedRace]
) -> tuple[list[Verdict], str]:
    """Return the verdicts and their question: the race's, or the study's goal, or else which cell is most accurate."""
    try:
        verdicts = [race.verdict() for race in races] or verdicts_for_study(manifest.get("goal") or {}, comparisons)
    except GoalError as error:
        return [], f"The study's goal cannot be answered: {error}"
    if not verdicts:
        firsts = {comparison.whole or comparison: comparison for comparison in reversed(comparisons)}
        widest = across_models_first(list(reversed(firsts.values())))
        verdicts = [verdict_for(comparison, Goal(comparison.first_rule)) for comparison in widest]
    return verdicts if races else across_models_first(verdicts), describe_goal(verdicts[0].goal, summary.terms)


def _pointers(paths: Paths, summary: Summary, comparisons: Sequence[Comparison]) -> Iterator[str]:
    if summary.departures:
        yield summary.departures
    if any(comparison.rules for comparison in comparisons):
        yield f"For another goal, such as a budget: bigotok recommend {shlex.quote(str(paths.root))} --help"
    else:
        yield "No token counts are known, so costs are not compared. `measure: chars4` counts characters."
    yield f"Report: {paths.report}"


def _add_reasons(screen: Screen, reasons_by_verdict: Sequence[Sequence[str]], spare: int = 0) -> None:
    """Add each verdict's reasons below it, in their order, as far as there is room."""
    for entry, reasons in enumerate(reasons_by_verdict):
        for reason in reasons:
            if not screen.add("verdicts", wrapped(reason, "  "), entry, spare=spare):
                return


def describe_races(paths: Paths) -> dict[str, Any]:
    """Return the manifest's entry for a folder's races."""
    summary = read_summary(paths)
    races = finished_races(paths, read_comparisons(rows_of(summary.frame), paths))
    outcomes = [Recommendation.of(race.verdict()).as_json() for race in races]
    return {"goal": describe_goal(races[0].goal, summary.terms), "outcomes": outcomes}


def missing_cells(manifest: dict[str, Any]) -> Iterator[str]:
    if missing := manifest.get("missing_cells"):
        yield f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them."


def judge_totals(cells: pd.DataFrame) -> list[str]:
    """Return sentences on what the judges took, and on how each did in its trial."""
    judged = cells[cells.judge_calls.notna() & cells.judge_fault.isna()]
    if judged.empty:
        return []
    items = (judged.n_items + judged.left_out).astype(float)
    calls = (judged.judge_calls * items).sum(skipna=False)
    tokens = (judged.judge_tokens * items).sum(skipna=False)
    usd = (judged.judge_cost_usd * items).sum(skipna=False)

    parts = [f"{calls:,.0f} calls"]
    if pd.notna(tokens):
        parts.append(f"{tokens:,.0f} tokens")
    if pd.notna(usd):
        parts.append(f"${usd:.4g}")
    trials = judged[judged.judge_trial.notna()].drop_duplicates("benchmark")
    return [
        f"Judging took {', '.join(parts)}, none of which is charged to a strategy.",
        *(f"{row.benchmark}: {row.judge_trial}" for row in trials.itertuples()),
    ]
