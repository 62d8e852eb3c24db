"""What the terminal shows when a report has been written."""

import json
from collections.abc import Iterator

from bigotok.analysis.summary import Summary
from bigotok.files.paths import Paths
from bigotok.report.formats import plain_text

_COLUMNS = [
    "model", "benchmark", "strategy", "tokens_total", "accuracy", "stderr", "average_tc", "cost_usd", "unparsed",
    "cut_off", "looped", "average_tc_note",
]  # fmt: skip


def closing_summary(paths: Paths, summary: Summary) -> str:
    """The summary as a table, the recommendation, and where the rest is."""
    lines = [plain_text(summary.summary[_COLUMNS]), "", summary.caption]
    if missing := json.loads(paths.manifest.read_text()).get("missing_cells"):
        lines.append(f"Partial: {len(missing)} of the study's cells are missing; the manifest lists them.")
    figure = paths.figures / "figure1_accuracy_vs_tokens.png"
    places = {"Table:": paths.summary, "Figure:": figure, "Report:": paths.report}
    found = [f"{label:8}{path}" for label, path in places.items() if path.exists()]
    return "\n".join([*lines, "", *_headlines(paths), "", *found])


def _headlines(paths: Paths) -> Iterator[str]:
    if not (panels := json.loads(paths.panels.read_text())):
        yield "No token counts are known, so nothing is recommended. `measure: chars4` counts characters instead."
        return
    yield f"For accuracy at any cost (for a budget or a target, see `bigotok recommend {paths.root} --help`):"
    for panel in panels:
        yield f"  {panel['title']}: {panel['views'][0]['budgets'][-1]['headline']}"
