"""What the terminal shows when a report has been written."""

from typing import Any

from bigotok.analysis.cautions import accuracy_cautions, judge_totals
from bigotok.analysis.summary import Summary, rows_of
from bigotok.decision.recommendation import Recommendation
from bigotok.files.paths import Paths
from bigotok.report.formats import plain_text

_COLUMNS = [
    "model", "benchmark", "strategy", "tokens_total", "accuracy", "stderr", "average_tc", "cost_usd", "unparsed",
    "cut_off", "looped", "accuracy_min", "accuracy_max", "latency_p50", "latency_p95", "average_tc_note",
]  # fmt: skip
FINALISTS_ONLY = (
    "The tables and charts of a race hold only the strategies that ran to its last look, on that look's items. "
    "To compare all strategies, or for another goal, run the study."
)


def closing_summary(paths: Paths, summary: Summary, manifest: dict[str, Any], verdicts: list[dict[str, Any]]) -> str:
    """The summary as a table, the recommendations, and where the rest is."""
    if race := manifest.get("race"):
        verdicts_of_race = (
            Recommendation(*(outcome[name] for name in Recommendation._fields)) for outcome in race["outcomes"]
        )
        return "\n\n".join([race["goal"], *map(str, verdicts_of_race), f"Report: {paths.report}"])
    lines = [plain_text(summary.frame[_COLUMNS]), "", *accuracy_cautions(summary.frame)]
    lines += [*judge_totals(summary.frame), summary.caption]
    if missing := manifest.get("missing_cells"):
        lines.append(f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them.")
    if unusable := [
        cell for cell in manifest.get("cells", ()) if cell not in {row.id for row in rows_of(summary.frame)}
    ]:
        lines.append(
            f"Left out, as most of their items have no score: {', '.join(unusable)}. The manifest has any refusals."
        )
    advice = f"For accuracy at any cost (for a budget or a target, see `bigotok recommend {paths.root} --help`):"
    nothing = "No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."
    lines += ["", advice if verdicts else nothing, *(f"  {verdict['line']}" for verdict in verdicts), ""]
    figure = paths.figures / "figure1_accuracy_vs_tokens.png"
    places = {"Table:": paths.summary, "Figure:": figure, "Report:": paths.report}
    return "\n".join([*lines, *(f"{label:8}{path}" for label, path in places.items() if path.exists())])
