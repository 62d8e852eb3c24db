"""The result of `bigotok check`, as Markdown."""

import math
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from bigotok.analysis.terms import Terms
from bigotok.decision.gate import ACCURACY, THRESHOLD, Check, Limits, overall
from bigotok.decision.premises import Caution

_HEADINGS = ["Cell", "Measure", "Now", "Against", "Bounds of the difference", "Items", "Result"]
_ORDER = ("worse", "cannot tell", "passed")


def format_checks(
    study: str, checks: Sequence[Check], limits: Limits, uncompared: Sequence[str], new_calls: int, terms: Terms
) -> str:
    """Write the checks as Markdown: a table with those that did not pass first, their cautions, and closing notes.

    `uncompared` are the cells that the baseline lacks.
    """
    worst_first = sorted(checks, key=lambda check: _ORDER.index(check.result))
    table = tabulate([_row(check, terms) for check in worst_first], _HEADINGS, "pipe", disable_numparse=True)
    blocking = next((caution for check in worst_first for caution in check.cautions if caution.blocks), None)
    paragraphs = [f"### bigotok check of `{study}`: {overall(checks)}"]
    paragraphs += filter(None, [blocking and blocking.text, table, _caution_list(worst_first, blocking)])
    paragraphs.append(_note_on_new_calls(new_calls))
    paragraphs.append(_note_on_limits(checks, limits, uncompared))
    return "\n\n".join(paragraphs) + "\n"


def _caution_list(checks: Sequence[Check], shown: Caution | None) -> str:
    """List each caution once, after the cells that it is about. One of them may be `shown` already."""
    cells_by_caution: dict[Caution, dict[str, None]] = {}
    for check in checks:
        for caution in check.cautions:
            cells_by_caution.setdefault(caution, {})[check.cell] = None
    return "\n".join(f"- {_listed(cells)}: {each.text}" for each, cells in cells_by_caution.items() if each != shown)


def _note_on_new_calls(new_calls: int) -> str:
    if new_calls:
        return f"This check made {new_calls:,} new calls."
    return (
        "This check made 0 new calls. Every reply came from the store, so a change in the model behind an "
        "endpoint cannot show. To ask again, add --fresh."
    )


def _note_on_limits(checks: Sequence[Check], limits: Limits, uncompared: Sequence[str]) -> str:
    note = f"An unchanged study is called worse at most {100 * limits.level:g}% of the time."
    if any(check.against != THRESHOLD for check in checks):
        note += f" A pass rules out losing over {limits.margin:g} points, or costing {limits.cost_margin:g}% more."
    if overall(checks) == "cannot tell":
        note += " Where the bounds are too wide to tell, use more items or a wider margin."
    if uncompared:
        note += f" Not in the baseline: {_listed(uncompared)}."
    return note


def _listed(cells: Iterable[str]) -> str:
    return ", ".join(f"`{cell}`" for cell in cells)


def _row(check: Check, terms: Terms) -> list[object]:
    digits = ".3g" if check.measure == "US$" else ".1f"
    figures = [
        f"{check.value:{digits}}",
        f"{check.against} {check.reference:{digits}}",
        f"{check.low:+z{digits}} to {check.high:+z{digits}}",
    ]
    if math.isnan(check.value):
        figures = ["", "", ""]
    result = check.result if check.result == "passed" else f"**{check.result}**"
    measure = terms.accuracy if check.measure == ACCURACY else check.measure
    return [f"`{check.cell}`", measure, *figures, check.items, result]
