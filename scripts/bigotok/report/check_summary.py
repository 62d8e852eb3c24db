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
    """Write the checks as Markdown: a table with those that did not pass first, their remarks, and closing notes.

    `uncompared` are the cells that the baseline lacks.
    """
    worst_first = sorted(checks, key=lambda check: _ORDER.index(check.result))
    table = tabulate(map(_row, worst_first), _HEADINGS, "pipe", disable_numparse=True)
    paragraphs = [f"### bigotok check of `{study}`: {overall(checks)}", table]
    if remarks := _remark_list(worst_first):
        paragraphs.append(remarks)
    paragraphs.append(_note_on_new_calls(new_calls))
    paragraphs.append(_note_on_limits(checks, limits, uncompared))
    return "\n\n".join(paragraphs) + "\n"


def _remark_list(checks: Sequence[Check]) -> str:
    """List each different remark once, after the cells that it is about."""
    cells_by_remark: dict[str, list[str]] = {}
    for check in checks:
        if check.remarks:
            cells = cells_by_remark.setdefault(" ".join(check.remarks), [])
            if check.cell not in cells:
                cells.append(check.cell)
    return "\n".join(f"- {_listed(cells)}: {remark}" for remark, cells in cells_by_remark.items())


def _note_on_new_calls(new_calls: int) -> str:
    if new_calls:
        return f"This check made {new_calls:,} new calls."
    return (
        "This check made 0 new calls. Every reply came from the store, so a change in the model behind an "
        "endpoint cannot show. To ask again, add --fresh."
    )


def _note_on_limits(checks: Sequence[Check], limits: Limits, uncompared: Sequence[str]) -> str:
    note = f"An unchanged study is called worse at most {100 * limits.level:g}% of the time."
    if any(check.against != "threshold" for check in checks):
        note += f" A pass rules out losing over {limits.margin:g} points, or costing {limits.cost_margin:g}% more."
    if overall(checks) == "cannot tell":
        note += " Where the bounds are too wide to tell, use more items or a wider margin."
    if uncompared:
        note += f" Not in the baseline: {_listed(uncompared)}."
    return note


def _listed(cells: Sequence[str]) -> str:
    return ", ".join(f"`{cell}`" for cell in cells)


def _row(check: Check) -> list[object]:
    digits = ".3g" if check.measure == "US$" else ".1f"
    figures = [
        f"{check.value:{digits}}",
        f"{check.against} {check.reference:{digits}}",
        f"{check.low:+z{digits}} to {check.high:+z{digits}}",
    ]
    if math.isnan(check.value):
        figures = ["", "", ""]
    result = check.result if check.result == "passed" else f"**{check.result}**"
    return [f"`{check.cell}`", check.measure, *figures, check.items, result]
