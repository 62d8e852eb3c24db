"""Writing imported results as a run's files: calls, cells and a summary row."""

import json
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from bigotok.analysis.aggregate import of_items, summarise_cell
from bigotok.analysis.calls import complete_prices, joined
from bigotok.analysis.items import Rows
from bigotok.analysis.summary_row import SummaryRow
from bigotok.benchmarks.clusters import joined_by
from bigotok.calls.prices import PRICED_PARTS, Price
from bigotok.calls.tokenizer import count_prompt, load_tokenizer
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.files.paths import CELL, Paths
from bigotok.generation import call_table
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem
from bigotok.scoring import cell, outliers
from bigotok.scoring.method import UNITS, Measure, Method

_MAX_NAMED_ITEMS = 100  # in the note on those that are left out
_ITEM_FIELDS = ("subtask", "answer", "correct", "correct_by_repeat", "options", "in_prose", "latency")
_BALLOT_FIELDS = ("ballots", "ballots_correct", "ballots_repeat")
_COUNTS = ("tokens_in", "tokens_out", *PRICED_PARTS, "cost_usd")
_STATED_COST = pa.field("cost_usd", pa.float64())


def _with_float_counts(schema: pa.Schema) -> pa.Schema:
    """Return the schema with counts and scores as floats, since they may be means over repeats."""
    fields = []
    for field in schema:
        may_be_mean = field.name.startswith(("tokens_", "chars_", "correct")) and field.name != "correct_by_repeat"
        fields.append(field.with_type(pa.float64()) if may_be_mean else field)
    return pa.schema(fields)


def average_repeats(imported: ImportedCell) -> None:
    """Make one result of each item's scored runs."""
    runs_by_id = defaultdict[str, list[ImportedItem]](list)
    for result in imported.results:
        runs_by_id[result.id].append(result)
    if len(runs_by_id) < len(imported.results):
        imported.notes.append(f"its {len(imported.results)} runs are repeats, and each item has the mean of its own")
        fewest_runs = min(map(len, runs_by_id.values()))
        imported.results = [_mean_of(imported, runs, fewest_runs) for runs in runs_by_id.values()]


def _mean_of(imported: ImportedCell, runs: list[ImportedItem], voting: int) -> ImportedItem:
    """Average the runs. Only the first `voting` keep their ballots, since the curves need as many of every item."""
    first = runs[0]
    if any(run.golds != first.golds for run in runs):
        raise BigotokError(
            f"{imported.files[0]}: {imported.strategy} has the item '{first.id}' twice, with different golds. "
            "Give each item an id of its own."
        )
    scores = [run.correct or 0.0 for run in runs]
    mean = replace(first, correct=fmean(scores), correct_by_repeat=scores)
    for name in ("latency", "in_prose"):
        known = [getattr(run, name) for run in runs if getattr(run, name) is not None]
        setattr(mean, name, fmean(known) if known else None)
    mean.calls = [call for run in runs for call in run.calls]
    if first.ballots:
        mean.ballots = [vote for run in runs[:voting] for vote in run.ballots or ()]
        mean.ballots_correct = [is_right for run in runs[:voting] for is_right in run.ballots_correct or ()]
        mean.ballots_repeat = [repeat for repeat, run in enumerate(runs[:voting]) for _ in run.ballots or ()]
    return mean


def set_aside_uncounted(imported: ImportedCell) -> None:
    """Move the items that have a call of 0 input tokens out of the results. Such a call failed or hit a cache."""
    uncounted = [result for result in imported.results if any(call.tokens_in == 0 for call in result.calls)]
    for call in _calls(imported):
        if call.tokens_in == 0:
            call.tokens_in = call.tokens_out = call.cost_usd = None
    if not uncounted or len(uncounted) == len(imported.results):  # with no count at all, the text may yet be counted
        return
    ids = [result.id for result in uncounted]
    listing = ", ".join(ids[:_MAX_NAMED_ITEMS])
    if len(ids) > _MAX_NAMED_ITEMS:
        listing += ", ..."
    imported.notes.append(
        f"{len(uncounted)} of {len(imported.results)} items have 0 tokens, as a failed call or a cache hit has. Their "
        f"cost is unknown, so the summary leaves them out, and a verdict must hold whichever way they go: {listing}"
    )
    imported.unknown += [replace(result, correct=None) for result in uncounted]
    left_out = set(ids)
    imported.results = [result for result in imported.results if result.id not in left_out]


def count_tokens(cells: Sequence[ImportedCell], tokenizer_name: str | None) -> tuple[Measure, list[str]]:
    """Fill in the token counts that the logs lack, so that all cells are measured in one unit.

    Returns that measure, and for each cell a phrase that says where its counts come from.
    """
    fully_logged = [all(map(_is_counted, _calls(imported))) for imported in cells]
    if all(fully_logged):
        return "tokenizer", ["as logged"] * len(cells)
    for imported, is_logged in zip(cells, fully_logged, strict=True):
        keeps_its_counts = is_logged and tokenizer_name
        lacks_text = any(call.messages is None or call.text is None for call in _calls(imported))
        if lacks_text and not keeps_its_counts:
            cure = (
                "Add --tokenizer for the other files" if is_logged else "Give it both counts, or its prompt and reply"
            )
            raise BigotokError(f"{imported.files[0]}: not every item's tokens can be counted in one unit. {cure}.")
    if not tokenizer_name:
        return "chars4", ["characters / 4 of the logged text, as not all counts were logged"] * len(cells)

    tokenizer = load_tokenizer(tokenizer_name)
    for imported in cells:
        for call in _calls(imported):
            if not _is_counted(call):
                _count_text(call, tokenizer)
    from_text = f"the logged text in the tokens of {tokenizer_name}"
    return "tokenizer", ["as logged" if is_logged else from_text for is_logged in fully_logged]


def _count_text(call: ImportedCall, tokenizer: Any) -> None:
    assert call.messages is not None
    if len(call.messages) > 1:  # several messages were put through the model's chat template
        call.tokens_in = count_prompt(tokenizer, call.messages)
    else:  # one is the whole prompt as the model saw it
        call.tokens_in = len(tokenizer.encode(call.messages[0]["content"], add_special_tokens=False, verbose=False))
    if call.whole:
        call.tokens_out = len(tokenizer.encode(call.text, add_special_tokens=False, verbose=False))


def _calls(imported: ImportedCell) -> Iterator[ImportedCall]:
    return (call for result in imported.results for call in result.calls)


def _is_counted(call: ImportedCall) -> bool:
    return call.tokens_in is not None and call.tokens_out is not None


def write_cell(paths: Paths, labels: Row, imported: ImportedCell, measure: Measure, price: Price | None) -> SummaryRow:
    """Write the cell's three files, and return its row of the summary."""
    method = Method(protocol="imported", scoring="imported", measure=measure, filter="none")
    results = imported.results + imported.unknown
    call_rows = [row for result in results for row in _call_rows(result.id, result.calls, 1 / result.repeats)]
    calls = pa.Table.from_pylist(call_rows, _with_float_counts(call_table.SCHEMA))
    filtered = pa.Table.from_pylist(call_rows, _with_float_counts(outliers.SCHEMA).append(_STATED_COST))
    items = _item_table(results, calls, labels, method)
    _note_few_clusters(imported, items)

    cell_id = CELL.format(**labels)
    stamp = {"labels": labels, "method": method.model_dump()}
    parquet.write(paths.calls(cell_id), calls, calls.schema, "calls", stamp)
    parquet.write(paths.filtered(cell_id), filtered, filtered.schema, "filtered", stamp)
    parquet.write(paths.cell(cell_id), items, items.schema, "cell", stamp)

    cell_row = SummaryRow.of(labels | imported.labels)
    cell_row.price = price
    complete_prices([cell_row], [filtered])
    scored = items.filter(items["correct"].is_valid())
    rows = Rows.of(cell_row, scored)
    summary = summarise_cell(rows, scored, of_items(joined(filtered, calls), rows.ids), method)
    summary.unknown = 100 * (1 - len(scored) / len(items))
    _blank_unknown_rates(summary, imported)
    summary.calls = fmean(len(result.calls) / result.repeats for result in imported.results)
    summary.warning = "; ".join(imported.notes) or None
    return summary


def _clusters(results: Sequence[ImportedItem]) -> dict[str, str]:
    """Return each item's cluster, by its id. Items with the same first prompt or the same group are in one."""
    traits: dict[str, list[Hashable]] = {}
    for result in results:
        traits[result.id] = [result.group] if result.group else []
        messages = (result.calls[0].messages if result.calls else None) or []
        if any(turn["content"] for turn in messages):
            traits[result.id].append(tuple((turn["role"], turn["content"]) for turn in messages))
    return joined_by(traits)


def _note_few_clusters(imported: ImportedCell, items: pa.Table) -> None:
    """Say so if most items are copies, since a table's `prompt` or `group` may mean something else."""
    count = len(items["cluster"].unique())
    if 2 * count <= len(items):
        imported.notes.append(
            f"its {len(items)} items count as {count}, since those with the same prompt, `cluster` or `group` are not "
            "independent. If such a column of a table means something else, rename it"
        )


def _blank_unknown_rates(summary: SummaryRow, imported: ImportedCell) -> None:
    """Set to NaN what the source does not record, which would otherwise read as a measured value."""
    summary.looped = summary.loop_tokens_saved = summary.marked = math.nan
    if any(call.finish_reason is None for call in _calls(imported)):
        summary.cut_off = math.nan
    has_read_answers = any(result.item or result.answer is not None for result in imported.results)
    if not (has_read_answers or imported.states_answers):
        summary.unparsed = math.nan


def _item_table(results: Sequence[ImportedItem], calls: pa.Table, labels: Row, method: Method) -> pa.Table:
    """Return the cell's table, which has a row for each item."""
    item_of_call = np.repeat(np.arange(len(results)), [len(result.calls) for result in results])
    totals = cell.token_totals(calls, item_of_call, len(results), method.measure)
    method_fields = {"protocol": method.protocol, "unit": UNITS[method.measure]}
    cluster_of = _clusters(results)
    rows = []
    for index, result in enumerate(results):
        item_fields = {name: getattr(result, name) for name in (*_ITEM_FIELDS, *_BALLOT_FIELDS)}
        golds = result.golds
        item_fields |= {"gold": next(iter(golds), None), "also_gold": golds[1:], "cluster": cluster_of[result.id]}
        tokens = {name: column[index] for name, column in totals.items() if not math.isnan(column[index])}
        rows.append(
            {"item_id": result.id, **item_fields, **tokens, **method_fields, "calls": len(result.calls), **labels}
        )
    return pa.Table.from_pylist(rows, _with_float_counts(cell.SCHEMA))


def _call_rows(item_id: str, calls: Sequence[ImportedCall], share: float) -> Iterator[dict[str, Any]]:
    """Yield an item's rows of the calls table, with counts scaled by `share` where repeats are averaged."""
    prompts_sent: set[str | None] = set()
    for number, call in enumerate(calls):
        messages = None if call.messages is None else json.dumps(call.messages, ensure_ascii=False)
        counts = {name: getattr(call, name) for name in _COUNTS}
        counts["chars_in"] = None if call.messages is None else sum(len(turn["content"]) for turn in call.messages)
        counts["chars_out"] = len(call.text) if call.text is not None and call.whole else None
        scaled_counts = {name: count * share if count else count for name, count in counts.items()}
        yield {
            "item_id": item_id,
            "call": number,
            "text": call.text,
            "messages": messages,
            "finish_reason": call.finish_reason,
            "repeats_prompt": share == 1 and messages is not None and messages in prompts_sent,
            **scaled_counts,
        }
        prompts_sent.add(messages)
