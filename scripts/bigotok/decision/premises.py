"""What must hold for a comparison's numbers to mean anything, and what else a reader should know beside them.

Each is a small check of the item table. A caution that `blocks` keeps every command from deciding anything.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bigotok.analysis.items import ItemTable, Rows, list_failures, on_shared_items
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.custom.answers import gold_form
from bigotok.benchmarks.custom.golds import split_solution
from bigotok.decision.judge_check import check_judge

UNKNOWN = "unknown"  # the kind of a caution that blocks a verdict only if the verdict turns on it
NOTABLE = 10.0  # percent of replies
_FAVOUR = 5.0  # points: the gap in near misses from which scoring favours one cell
_BILLING_TOLERANCE = 0.1  # of the cost that the model's price gives
_RETRY = "To ask again for what was refused, first run `bigotok store delete MODEL --refusals`."
_SHARES = (  # a column of the summary, what it is a percentage of, and what follows from it
    ("cut_off", "of the outputs ran to the cap", "they are scored and charged as they stand; see max_tokens"),
    (
        "cut_off_thinking",
        "of the outputs used up max_tokens while thinking",
        "they have no answer; raise max_tokens, or lower `think` or `effort`",
    ),
    ("looped", "of the outputs looped and were stopped", "Table 6 shows what they would have cost at the cap"),
    ("unparsed", "of the items got no readable answer", "those count as wrong"),
)
_Cells = Sequence[SummaryRow]


class Caution(NamedTuple):
    kind: str
    text: str  # whole sentences, which say what to do if it blocks
    blocks: bool = False


def cautions_on(cells: _Cells, table: ItemTable) -> list[Caution]:
    """Return the cautions on cells that are compared, those that block first. A summary table has no `table`."""
    on_items = [*_other_items(table), *_other_golds(table), *_unknown_items(table), *_failed_items(table)]
    on_items += [*_json_in_prose(table), *_reviewed_judge(table)]
    cautions = [*_failed_judge(cells), *_changed_models(cells), *_misread_replies(cells)]
    cautions += on_items if table else _unknown_in_summary(cells)
    cautions += [*_left_out(cells), *_faulty_replies(cells), *_endpoint_notes(cells)]
    return sorted(dict.fromkeys(cautions), key=lambda caution: not caution.blocks)


def blocked_by_unknowns(cautions: Iterable[Caution]) -> list[Caution]:
    """Return the cautions of a verdict that what is unknown could overturn."""
    marked = [caution._replace(blocks=True) if caution.kind == UNKNOWN else caution for caution in cautions]
    return sorted(marked, key=lambda caution: not caution.blocks)


def _failed_judge(cells: _Cells) -> Iterator[Caution]:
    """Check that the judge can tell right from wrong. One that was never tried must at least have failed some reply."""
    if all(cell.scorer == "judge" and not cell.judge_trial and cell.accuracy == 100 for cell in cells):
        text = (
            f"The judge of {cells[0].benchmark} passed every reply, and has had no trial. Add an item, and run again."
        )
        yield Caution("judge", text, blocks=True)
    for cell in cells:
        if cell.judge_fault:
            yield Caution("judge", f"The judge of {cell.benchmark} failed its trial. {cell.judge_fault}", blocks=True)


def _reviewed_judge(table: ItemTable) -> Iterator[Caution]:
    if any(rows.cell.scorer == "judge" and not rows.cell.judge_fault for rows in table):
        yield Caution("reviews", check_judge(table).describe(table[0].cell.benchmark))


def uncorrected_judge(table: ItemTable) -> list[Caution]:
    """Check, for a verdict that takes a judge's grades as they stand, that no person has found many of them wrong."""
    agreed, checked = check_judge([rows for rows in table if rows.cell.scorer == "judge"])
    if not checked or 100 * (checked - agreed) < NOTABLE * checked:
        return []
    text = f"The person overruled the judge on {checked - agreed} of {checked} replies"
    cure = "Reviews correct a judge only against a baseline: ask for `as_good_as`, or choose another judge."
    return [Caution("judge", f"{text}. {cure}", blocks=True)]


def _changed_models(cells: _Cells) -> Iterator[Caution]:
    """Check that each model's name stood for one model throughout, as far as its responses say."""
    for model, own_cells in _by_model(cells).items():
        served = _distinct_names(cell.served_models for cell in own_cells)
        if len(served) > 1:
            text = (
                f"The calls to {model} were answered by {' and '.join(served)}, so its results are not one model's. "
                "Give it the `id` of one of them, or ask for all again with `--config fresh=true`."
            )
            yield Caution("model", text, blocks=True)


def _misread_replies(cells: _Cells) -> Iterator[Caution]:
    """Check that the scorer does not mark many right replies wrong, or more of one cell's than of another's."""
    noted = [cell for cell in cells if cell.near_miss_note]
    if not noted:
        return
    worst = max(noted, key=lambda cell: cell.near_misses)
    favoured = min((cell for cell in cells if not math.isnan(cell.near_misses)), key=lambda cell: cell.near_misses)
    text = f"Scoring may be at fault on {worst.benchmark}. In {_name(worst)}, {worst.near_miss_note}"
    is_unfair = worst.near_misses - favoured.near_misses >= _FAVOUR
    if is_unfair:
        text += (
            f" Scoring favours {_name(favoured)} over {_name(worst)}: such replies cost the first "
            f"{favoured.near_misses:.0f} points, and the second {worst.near_misses:.0f}."
        )
    if is_unfair and "answer_pattern:" in text:
        text += " A pattern applies to every strategy, so end it with `|answer is (.+)` for the others."
    yield Caution("scoring", text, blocks=is_unfair or worst.near_misses >= NOTABLE)


def _other_items(table: ItemTable) -> Iterator[Caution]:
    """Check that the cells met the same items, and say if those are not all independent."""
    if not table:
        return
    shared, *_ = on_shared_items(table)
    most = max(map(len, table))
    if not len(shared):
        text = "These cells have no item in common. Give the same items the same ids, or make them separate benchmarks."
        yield Caution("items", text, blocks=True)
    elif len(shared) < most:
        fewest = min(table, key=len)
        text = f"The cells share only {len(shared)} items, of up to {most}, and are compared on those that they share."
        yield Caution("items", f"{text} {_name(fewest.cell)} has {len(fewest)}.")
    if 100 * (len(shared) - shared.cluster_count) >= NOTABLE * max(1, len(shared)):
        text = f"The {len(shared)} items count as {shared.cluster_count}, since some have the same prompt or `group`."
        yield Caution("clusters", text)


def _other_golds(table: ItemTable) -> Iterator[Caution]:
    """Check that an item has the same gold in every cell that states one, however it is written."""
    with_golds = [rows for rows in table if rows.golds.astype(bool).any()]
    for rows in with_golds[1:]:
        first, other = on_shared_items([with_golds[0], rows])
        differs = first.golds.astype(bool) & other.golds.astype(bool) & (first.golds != other.golds)
        for place in np.flatnonzero(differs):
            forms = {gold_form(split_solution(each.golds[place])[1]) for each in (first, other)}
            differs[place] = len(forms) > 1
        if differs.any():
            text = (
                f"{_name(first.cell)} and {_name(other.cell)} were scored against different golds on {differs.sum()} "
                f"items, such as {first.ids[differs][0]}. Score both against the same golds."
            )
            yield Caution("golds", text, blocks=True)
            return


def _unknown_items(table: ItemTable) -> Iterator[Caution]:
    """Say what the measurement left unknown, and how to find it out."""
    against = "A verdict must hold whichever way those go."
    if where := _where(table, [rows.is_ungraded & (not rows.cell.judge_fault) for rows in table]):
        cure = "If a judge gave no grade, see its replies under judge/, and raise its max_tokens or choose another."
        yield Caution(UNKNOWN, f"There is no grade for {where}, which count as wrong for now. {against} {cure}")

    is_open = [(rows.score.is_unknown & ~rows.is_ungraded) | _has_unknown_cost(rows) for rows in table]
    if where := _where(table, [is_open[place] & rows.is_capped for place, rows in enumerate(table)]):
        text = f"Replies to {where} were cut off at the default cap, and so their results are not known. {against}"
        yield Caution(UNKNOWN, f"{text} Raise the model's `max_tokens`, or state it if production has that cap too.")
    if where := _where(table, [is_open[place] & ~rows.is_capped for place, rows in enumerate(table)]):
        text = f"A count or a score is missing for {where}. {against}"
        yield Caution(UNKNOWN, f"{text} To count an endpoint's replies that have no usage, set its `tokenizer`.")


def _has_unknown_cost(rows: Rows) -> np.ndarray:
    return np.asarray(np.any([costs.is_unknown for costs in rows.costs.values()], axis=0))


def _failed_items(table: ItemTable) -> Iterator[Caution]:
    failed = [rows.failures.astype(bool) for rows in table]
    if where := _where(table, failed):
        rows, is_failed = max(zip(table, failed, strict=True), key=lambda entry: entry[1].sum())
        example = list_failures(rows.ids[is_failed][:1], rows.failures[is_failed][:1])
        yield Caution("failed", f"The server refused {where}, which count as wrong. One is {example}. {_RETRY}")


def _json_in_prose(table: ItemTable) -> Iterator[Caution]:
    where = _where(table, [rows.in_prose > 0 for rows in table])
    if where and any(rows.parses_as_it_stands for rows in table):
        text = f"The JSON for {where} had to be dug out of prose or a code fence."
        rule = "Against a baseline whose replies parse as they stand, those count as wrong."
        yield Caution("json", f"{text} {rule} If your program digs it out too, say how with `answer_pattern`.")


def _where(table: ItemTable, masks: Sequence[np.ndarray]) -> str | None:
    """Write how many items are marked in the cell that has the most, and how many more cells have some."""
    counts = [int(mask.sum()) for mask in masks]
    if not any(counts):
        return None
    rows = table[counts.index(max(counts))]
    others = np.count_nonzero(counts) - 1
    more = f" (and some in {others} more {'cells' if others > 1 else 'cell'})" if others else ""
    return f"{max(counts)} of the {len(rows)} items of {_name(rows.cell)}{more}"


def _unknown_in_summary(cells: _Cells) -> Iterator[Caution]:
    for cell in cells:
        if cell.unknown > 0:
            text = f"The score of {cell.unknown:.3g}% of {_name(cell)}'s items is not known, and a summary table"
            yield Caution(UNKNOWN, f"{text} cannot show whether that matters. Name its results folder.", blocks=True)
            return


def _left_out(cells: _Cells) -> Iterator[Caution]:
    cell = cells[0]
    if cell.coverage:
        yield Caution("coverage", cell.coverage)
    if cell.left_out > 0 and cell.left_out_why:
        text = f"The results leave out {cell.left_out:.0f} of the items of {cell.benchmark}, which no cell could score"
        retry = f" {_RETRY}" if "refused" in cell.left_out_why else ""
        yield Caution("left out", f"{text}: {cell.left_out_why}.{retry}")


def _faulty_replies(cells: _Cells) -> Iterator[Caution]:
    for column, fault, cure in _SHARES:
        notable = [cell for cell in cells if getattr(cell, column) >= NOTABLE]
        if column == "cut_off":  # at the default cap they are unknown items
            notable = [cell for cell in notable if math.isnan(cell.default_cap)]
        if notable:
            share, name = max((getattr(cell, column), cell.id) for cell in notable)
            count = f"In {len(notable)} of {len(cells)} cells at least {NOTABLE:.0f}%"
            yield Caution("replies", f"{count} {fault} ({share:.0f}% in {name}); {cure}.")


def _endpoint_notes(cells: _Cells) -> Iterator[Caution]:
    """Say if a server refused parameters, spread the calls over several hosts, or billed otherwise than its price."""
    for model, own_cells in _by_model(cells).items():
        if dropped := _distinct_names(cell.dropped for cell in own_cells):
            affected = sum(bool(cell.dropped) for cell in own_cells)
            text = f"The server of {model} refused these parameters, so {affected} cells ran with its own"
            yield Caution("parameters", f"{text}: {', '.join(dropped)}.")
        hosts = _distinct_names(cell.hosts for cell in own_cells)
        if len(hosts) > 1:
            text = f"The calls to {model} went to {len(hosts)} hosts, which may differ in quantisation and price"
            cure = "To pin one, set `extra_body: {provider: {order: [HOST], allow_fallbacks: false}}`."
            yield Caution("hosts", f"{text}: {', '.join(hosts)}. {cure}")
        billed = [cell for cell in own_cells if cell.billed_usd >= 0 and cell.spent_usd > 0 and not cell.is_hosted]
        ratio = sum(cell.billed_usd for cell in billed) / sum(cell.spent_usd for cell in billed) if billed else 1
        if abs(ratio - 1) > _BILLING_TOLERANCE:
            text = f"The server of {model} billed {ratio:.2f} times what its `price` gives."
            yield Caution("price", f"{text} Money is compared at that `price`, so correct it.")


def _by_model(cells: _Cells) -> dict[str, list[SummaryRow]]:
    by_model = defaultdict(list)
    for cell in cells:
        by_model[cell.model].append(cell)
    return by_model


def _distinct_names(lists: Iterable[str | None]) -> list[str]:
    """Return the names in comma-separated lists, sorted."""
    return sorted({name for names in lists if names for name in names.split(", ")})


def _name(cell: SummaryRow) -> str:
    return f"{cell.model}/{cell.strategy}"
