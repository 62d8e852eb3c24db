"""What the terminal shows at the end of a run: the table, the verdict, the cautions and the report's path."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from bigotok.analysis.cautions import accuracy_cautions, judge_totals
from bigotok.analysis.summary import PAIR, Summary, rows_of
from bigotok.decision.comparison import widest_comparisons
from bigotok.decision.evidence import Evidence
from bigotok.decision.goal import BEST, DEFAULT_MARGIN, Goal
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.replacement import replacement_for
from bigotok.decision.verdict import Recommendation
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.race.verdict import FinishedRace
from bigotok.report.formats import plain_text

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
_FAULT_COLUMNS = ["unparsed", "cut_off"]  # shown only if some cell's is above zero


def write_closing(
    paths: Paths, summary: Summary, comparisons: Sequence[Evidence], races: Sequence[FinishedRace]
) -> None:
    """Write the text that the terminal shows when the run ends. After a race, its verdicts replace the table."""
    manifest = json.loads(paths.manifest.read_text())
    if races:
        parts = [manifest["race"]["goal"], *(str(race.verdict()) for race in races)]
    else:
        parts = [_table(paths, summary), *_advice(paths, comparisons)]
    notes = [*missing_cells(summary, manifest), *accuracy_cautions(summary.frame), *judge_totals(summary.frame)]
    parts += ["\n".join([*notes, summary.caption]), f"Table:  {paths.summary}\nReport: {paths.report}"]
    write_atomically(paths.closing, summary.worded("\n\n".join(parts)))


def missing_cells(summary: Summary, manifest: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence on the cells that did not run, and one on those that ran but are not in the summary."""
    if missing := manifest.get("missing_cells"):
        yield f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them."
    summarised = {row.id for row in rows_of(summary.frame)}
    unusable = [cell for cell in manifest.get("cells", ()) if cell not in summarised]
    if unusable:
        yield f"Left out, as most of their items have no score: {', '.join(unusable)}. The manifest has any refusals."


def _table(paths: Paths, summary: Summary) -> str:
    cells = summary.frame
    if len(cells) > MAX_ROWS:
        return f"The {len(cells)} cells are in {paths.summary}."
    columns = [name for name in PAIR if cells[name].nunique() > 1] + _COLUMNS
    columns += [name for name in _FAULT_COLUMNS if (cells[name] > 0).any()]
    if (cells.latency_p95 >= _NOTABLE_SECONDS).any():
        columns += ["latency_p50", "latency_p95"]
    return plain_text(cells.assign(cost_per_1000=1000 * cells.cost_usd)[columns], summary.worded)


def _advice(paths: Paths, comparisons: Sequence[Evidence]) -> list[str]:
    """Return paragraphs on the most accurate cell of each comparison, and on the cheapest that is nearly as good."""
    if not comparisons:
        return ["No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."]
    most_accurate = [recommend_for(evidence, Goal(evidence.first_rule)) for evidence in comparisons]
    paragraphs = [_paragraph("The most accurate, at any cost:", most_accurate)]
    nearly_as_good = [
        replacement_for(evidence, Goal(evidence.first_rule, as_good_as=BEST))
        for evidence in widest_comparisons(comparisons)
        if len(evidence.names) > 1
    ]
    if nearly_as_good:
        heading = f"The cheapest that is within {DEFAULT_MARGIN:g} points of it (--as-good-as best):"
        paragraphs.append(_paragraph(heading, nearly_as_good, with_listings=False))
    return [*paragraphs, f"For another goal, see `bigotok recommend {paths.root} --help`."]


def _paragraph(heading: str, verdicts: Sequence[Recommendation], *, with_listings: bool = True) -> str:
    """Write the verdicts below a heading: in full if they are few, and otherwise a line each."""
    if len(verdicts) > MAX_EXPLAINED:
        body = "\n".join(verdict.line for verdict in verdicts)
    elif with_listings:
        body = "\n\n".join(str(verdict) for verdict in verdicts)
    else:
        body = "\n".join("\n  ".join([verdict.line, *verdict.reasons]) for verdict in verdicts)
    return f"{heading}\n{body}"
