"""What the terminal shows when a report has been written."""

from typing import Any

from bigotok.analysis.cautions import accuracy_cautions, judge_totals
from bigotok.analysis.summary import Summary
from bigotok.files.paths import Paths
from bigotok.report.formats import plain_text

_COLUMNS = [
    "model", "benchmark", "strategy", "tokens_total", "accuracy", "stderr", "average_tc", "cost_usd", "unparsed",
    "cut_off", "looped", "average_tc_note",
]  # fmt: skip


def closing_summary(paths: Paths, summary: Summary, manifest: dict[str, Any], verdicts: list[dict[str, Any]]) -> str:
    """The summary as a table, the recommendations, and where the rest is."""
    lines = [plain_text(summary.frame[_COLUMNS]), "", *accuracy_cautions(summary.frame)]
    lines += [*judge_totals(summary.frame), summary.caption]
    if missing := manifest.get("missing_cells"):
        lines.append(f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them.")
    advice = f"For accuracy at any cost (for a budget or a target, see `bigotok recommend {paths.root} --help`):"
    nothing = "No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."
    lines += ["", advice if verdicts else nothing, *(f"  {verdict['line']}" for verdict in verdicts), ""]
    figure = paths.figures / "figure1_accuracy_vs_tokens.png"
    places = {"Table:": paths.summary, "Figure:": figure, "Report:": paths.report}
    return "\n".join([*lines, *(f"{label:8}{path}" for label, path in places.items() if path.exists())])
