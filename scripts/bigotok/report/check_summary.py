"""The result of `bigotok check`, as Markdown."""

import math
from collections.abc import Sequence

from tabulate import tabulate

from bigotok.decision.regression import Check, Limits, overall

_HEADINGS = ["Cell", "Measure", "Now", "Against", "Bounds of the difference", "Items", "Result"]
_ORDER = ("worse", "cannot tell", "passed")


def format_checks(
    study: str, checks: Sequence[Check], limits: Limits, uncompared: Sequence[str], new_calls: int
) -> str:
    """A table with the checks that did not pass first, and below it their remarks."""
    ordered = sorted(checks, key=lambda check: _ORDER.index(check.result))
    table = tabulate(map(_row, ordered), _HEADINGS, "pipe", disable_numparse=True)
    paragraphs = [f"### bigotok check of `{study}`: {overall(checks)}", table]

    cells_by_remark: dict[str, dict[str, None]] = {}
    for check in ordered:
        if check.remarks:
            cells_by_remark.setdefault(" ".join(check.remarks), {})[check.cell] = None
    if cells_by_remark:
        paragraphs.append("\n".join(f"- {_listed(list(cells))}: {remark}" for remark, cells in cells_by_remark.items()))

    if new_calls:
        paragraphs.append(f"This check made {new_calls:,} new calls.")
    else:
        paragraphs.append(
            "This check made 0 new calls. Every reply came from the store, so a change in the model behind an "
            "endpoint cannot show. To ask again, add --fresh."
        )

    note = f"An unchanged study is called worse at most {100 * limits.level:g}% of the time."
    if any(check.against != "threshold" for check in checks):
        note += f" A pass rules out losing over {limits.margin:g} points, or costing {limits.cost_margin:g}% more."
    if overall(checks) == "cannot tell":
        note += " Where the bounds are too wide to tell, use more items or a wider margin."
    if uncompared:
        note += f" Not in the baseline: {_listed(uncompared)}."
    return "\n\n".join([*paragraphs, note]) + "\n"


def _listed(cells: Sequence[str]) -> str:
    return ", ".join(f"`{cell}`" for cell in cells)


def _row(check: Check) -> list[object]:
    digits = ".3g" if check.measure == "US$" else ".1f"
    figures = [
        f"{check.value:{digits}}",
        f"{check.against} {check.reference:{digits}}",
        f"{check.low:+z{digits}} to {check.high:+z{digits}}",
    ]
    result = check.result if check.result == "passed" else f"**{check.result}**"
    return [f"`{check.cell}`", check.measure, *([""] * 3 if math.isnan(check.value) else figures), check.items, result]
