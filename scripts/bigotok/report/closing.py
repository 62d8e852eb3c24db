"""What the terminal shows at the end of a run: the table, the verdict, the cautions and the report's path."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bigotok.analysis.summary import PAIR, Summary, rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.decision.comparison import Comparison, read_comparisons, widest_comparisons
from bigotok.decision.goal import BEST, DEFAULT_MARGIN, Goal, GoalError
from bigotok.decision.recommend import verdict_for, verdicts_for_study
from bigotok.decision.study_goal import GoalKeys
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import FinishedRace, finished_races
from bigotok.report.formats import plain_text
from bigotok.wording.goal import describe_goal
from bigotok.wording.recommendation import Recommendation

MAX_ROWS = 40  # of the table
MAX_EXPLAINED = 2  # verdicts that are given with their reasons
_NOTABLE_SECONDS = 0.1  # latencies are shown if any reaches this
_COLUMNS = [
    "strategy",
    "accuracy",
    "stderr",
    "accuracy_min",
    "accuracy_max",
    "cost_per_1000",
    "tokens_total",
    "average_tc",
]
_FAULT_COLUMNS = ["failed", "unknown", "unparsed", "cut_off"]  # shown only if some cell's is above zero


def write_closing(
    paths: Paths, summary: Summary, comparisons: Sequence[Comparison], races: Sequence[FinishedRace]
) -> None:
    """Write the text that the terminal shows when the run ends. After a race, its verdicts replace the table."""
    manifest = json.loads(paths.manifest.read_text())
    if races:
        verdicts = [Recommendation.of(race.verdict()) for race in races]
        parts = [manifest["race"]["goal"], *(verdict.text(with_cautions=False) for verdict in verdicts)]
    elif manifest.get("goal"):
        verdicts, paragraph = _answer(manifest["goal"], summary, comparisons)
        parts = [_table(paths, summary), paragraph]
    else:
        verdicts, advice = _advice(paths, summary, comparisons)
        parts = [_table(paths, summary), *advice]
    cautions = dict.fromkeys(text for verdict in verdicts for text in verdict.further_cautions)
    notes = [*missing_cells(manifest), *cautions, *judge_totals(summary.frame)]
    parts += ["\n".join([*notes, summary.caption]), f"Table:  {paths.summary}\nReport: {paths.report}"]
    write_atomically(paths.closing, "\n\n".join(parts))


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


def _table(paths: Paths, summary: Summary) -> str:
    cells = summary.frame
    if len(cells) > MAX_ROWS:
        return f"The {len(cells)} cells are in {paths.summary}."
    columns = [name for name in PAIR if cells[name].nunique() > 1] + _COLUMNS
    columns += [name for name in _FAULT_COLUMNS if (cells[name] > 0).any()]
    if (cells.latency_p95 >= _NOTABLE_SECONDS).any():
        columns += ["latency_p50", "latency_p95"]
    return plain_text(cells.assign(cost_per_1000=1000 * cells.cost_usd)[columns], summary.terms)


def _answer(goal: GoalKeys, summary: Summary, comparisons: Sequence[Comparison]) -> tuple[list[Recommendation], str]:
    """Return the verdicts for the study's goal, and a paragraph that gives them or says why there are none."""
    try:
        verdicts = list(map(Recommendation.of, verdicts_for_study(goal, comparisons)))
    except GoalError as error:
        return [], f"The study's goal cannot be answered: {error}"
    return verdicts, _paragraph(describe_goal(verdicts[0].verdict.goal, summary.terms), verdicts)


def _advice(
    paths: Paths, summary: Summary, comparisons: Sequence[Comparison]
) -> tuple[list[Recommendation], list[str]]:
    """Return the verdicts on the most accurate cells, and paragraphs on those and on the cheapest that are as good."""
    by_whole = {comparison.whole or comparison: comparison for comparison in reversed(comparisons)}
    most_accurate = [
        Recommendation.of(verdict_for(comparison, Goal(comparison.first_rule)))
        for comparison in reversed(by_whole.values())
    ]
    paragraphs = [_paragraph(f"The {summary.terms.most_accurate}, at any cost:", most_accurate)]
    nearly_as_good = [
        Recommendation.of(verdict_for(comparison, Goal(comparison.first_rule, as_good_as=BEST)))
        for comparison in widest_comparisons(comparisons)
        if len(comparison.names) > 1 and not any(caution.blocks for caution in comparison.cautions)
    ]
    if nearly_as_good:
        heading = f"The cheapest that is within {DEFAULT_MARGIN:g} points of it (--as-good-as best):"
        paragraphs.append(_paragraph(heading, nearly_as_good, with_listings=False))
    if any(comparison.rules for comparison in comparisons):
        paragraphs.append(f"For another goal, see `bigotok recommend {paths.root} --help`.")
    else:
        paragraphs.append("No token counts are known, so costs are not compared. `measure: chars4` counts characters.")
    return most_accurate + nearly_as_good, paragraphs


def _paragraph(heading: str, verdicts: Sequence[Recommendation], *, with_listings: bool = True) -> str:
    """Write the verdicts below a heading: in full if they are few, and otherwise a line each."""
    if len(verdicts) > MAX_EXPLAINED:
        return "\n".join([heading, *(verdict.line for verdict in verdicts)])
    texts = [verdict.text(with_cautions=False, with_listings=with_listings) for verdict in verdicts]
    return f"{heading}\n" + "\n\n".join(texts)
