"""What the terminal shows at the end of a run: the table, the verdict, the cautions and the report's path."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from bigotok.analysis.cautions import accuracy_cautions, judge_totals
from bigotok.analysis.summary import PAIR, Summary, rows_of
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import BEST, DEFAULT_MARGIN, Goal
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.replacement import replacement_for, widest
from bigotok.decision.verdict import Recommendation
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import FinishedRace
from bigotok.report.formats import plain_text

MAX_ROWS = 40  # of the table
MAX_EXPLAINED = 2  # verdicts that are given with their reasons
_NOTABLE_SECONDS = 0.1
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
_IF_ANY = ["unparsed", "cut_off"]


def write_closing(
    paths: Paths, summary: Summary, comparisons: Sequence[Evidence], races: Sequence[FinishedRace]
) -> None:
    manifest = json.loads(paths.manifest.read_text())
    if races:
        parts = [manifest["race"]["goal"], *(str(race.verdict()) for race in races)]
    else:
        parts = [_table(paths, summary), *_advice(paths, comparisons)]
    notes = [*missing_cells(summary, manifest), *accuracy_cautions(summary.frame), *judge_totals(summary.frame)]
    parts += ["\n".join([*notes, summary.caption]), f"Table:  {paths.summary}\nReport: {paths.report}"]
    write_atomically(paths.closing, summary.worded("\n\n".join(parts)))


def missing_cells(summary: Summary, manifest: dict[str, Any]) -> Iterator[str]:
    if missing := manifest.get("missing_cells"):
        yield f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them."
    summarised = {row.id for row in rows_of(summary.frame)}
    if unusable := [cell for cell in manifest.get("cells", ()) if cell not in summarised]:
        yield f"Left out, as most of their items have no score: {', '.join(unusable)}. The manifest has any refusals."


def _table(paths: Paths, summary: Summary) -> str:
    cells = summary.frame
    if len(cells) > MAX_ROWS:
        return f"The {len(cells)} cells are in {paths.summary}."
    columns = [name for name in PAIR if cells[name].nunique() > 1] + _COLUMNS
    columns += [name for name in _IF_ANY if (cells[name] > 0).any()]
    if (cells.latency_p95 >= _NOTABLE_SECONDS).any():
        columns += ["latency_p50", "latency_p95"]
    return plain_text(cells.assign(cost_per_1000=1000 * cells.cost_usd)[columns], summary.worded)


def _advice(paths: Paths, comparisons: Sequence[Evidence]) -> list[str]:
    """Two paragraphs: the most accurate cell of each comparison, and the cheapest that is nearly as good."""
    if not comparisons:
        return ["No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."]
    most_accurate = [recommend_for(evidence, Goal(evidence.first_rule)) for evidence in comparisons]
    paragraphs = [_paragraph("The most accurate, at any cost:", most_accurate)]
    nearly_as_good = [
        replacement_for(evidence, Goal(evidence.first_rule, as_good_as=BEST))
        for evidence in widest(comparisons)
        if len(evidence.names) > 1
    ]
    if nearly_as_good:
        heading = f"The cheapest that is within {DEFAULT_MARGIN:g} points of it (--as-good-as best):"
        paragraphs.append(_paragraph(heading, nearly_as_good, with_listings=False))
    return [*paragraphs, f"For another goal, see `bigotok recommend {paths.root} --help`."]


def _paragraph(heading: str, verdicts: Sequence[Recommendation], *, with_listings: bool = True) -> str:
    if len(verdicts) > MAX_EXPLAINED:
        return "\n".join([heading, *(verdict.line for verdict in verdicts)])
    if with_listings:
        return "\n".join([heading, "\n\n".join(map(str, verdicts))])
    return "\n".join([heading, *("\n  ".join([verdict.line, *verdict.reasons]) for verdict in verdicts)])
