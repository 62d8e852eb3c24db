"""Writing imported results as a run's files: calls, cells and a summary row."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bigotok.analysis.aggregate import summarise_cell
from bigotok.analysis.summary import SummaryRow
from bigotok.calls.prices import Price
from bigotok.calls.tokenizer import count_prompt, load_tokenizer
from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.parquet import Row
from bigotok.files.paths import CELL, Paths
from bigotok.generation import call_table
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem
from bigotok.scoring import cell, outliers
from bigotok.scoring.method import UNITS, Measure, Method

_NAMED = 100  # items that are left out


def _fractional(schema: pa.Schema) -> pa.Schema:
    """The schema with counts and scores as floats, since they may be means over repetitions."""
    floats = ("tokens_", "chars_", "correct")
    return pa.schema(
        [
            field.with_type(pa.float64())
            if field.name.startswith(floats) and field.name != "correct_by_repeat"
            else field
            for field in schema
        ]
    )


def set_aside_uncounted(imported: ImportedCell) -> None:
    """Move the items that have a call of 0 input tokens out of the results. Such a call failed or hit a cache."""
    zeros = [result for result in imported.results if any(call.tokens_in == 0 for call in result.calls)]
    for call in (call for result in zeros for call in result.calls if call.tokens_in == 0):
        call.tokens_in = call.tokens_out = None
    if not zeros or len(zeros) == len(imported.results):  # then its text may yet be counted
        return
    names = [result.id for result in zeros]
    listing = ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
    imported.notes.append(
        f"{len(zeros)} of {len(imported.results)} items have 0 tokens, as a failed call or a cache hit has. Their cost "
        f"is unknown, so they are left out, and strategies are compared on the rest: {listing}"
    )
    imported.uncounted = [replace(result, correct=None) for result in zeros]
    left_out = set(names)
    imported.results = [result for result in imported.results if result.id not in left_out]


def count_tokens(cells: Sequence[ImportedCell], tokenizer_name: str | None) -> tuple[Measure, list[str]]:
    """Fill in token counts. Returns the measure that all cells allow, and where each cell's counts come from."""
    logged = [all(_counted(call) for call in _calls(imported)) for imported in cells]
    if all(logged):
        return "tokenizer", ["as logged"] * len(cells)
    for imported, whole in zip(cells, logged, strict=True):
        textless = [r for r in imported.results if any(call.messages is None or call.text is None for call in r.calls)]
        if textless and not (whole and tokenizer_name):
            cure = "Add --tokenizer for the other files" if whole else "Give it both counts, or its prompt and reply"
            raise BigotokError(f"{imported.files[0]}: not every item's tokens can be counted in one unit. {cure}.")
    if not tokenizer_name:
        return "chars4", ["characters / 4 of the logged text, as not all counts were logged"] * len(cells)
    tokenizer = load_tokenizer(tokenizer_name)
    for call in (call for imported in cells for call in _calls(imported) if not _counted(call)):
        assert call.messages is not None
        # One message is the whole prompt as the model saw it. Several were put through its chat template.
        alone = len(tokenizer.encode(call.messages[0]["content"], add_special_tokens=False, verbose=False))
        call.tokens_in = alone if len(call.messages) == 1 else count_prompt(tokenizer, call.messages)
        if call.whole:
            call.tokens_out = len(tokenizer.encode(call.text, add_special_tokens=False, verbose=False))
    return "tokenizer", [
        "as logged" if whole else f"the logged text in the tokens of {tokenizer_name}" for whole in logged
    ]


def _calls(imported: ImportedCell) -> Iterator[ImportedCall]:
    return (call for result in imported.results for call in result.calls)


def _counted(call: ImportedCall) -> bool:
    return call.tokens_in is not None and call.tokens_out is not None


def write_cell(paths: Paths, labels: Row, imported: ImportedCell, measure: Measure, price: Price | None) -> SummaryRow:
    """Write the cell's three files, and return its row of the summary."""
    method = Method(protocol="imported", scoring="imported", measure=measure, filter="none")
    results = imported.results + imported.uncounted
    rows = [row for result in results for row in _call_rows(result.id, result.calls, 1 / imported.repetitions)]
    tables = {
        "calls": pa.Table.from_pylist(rows, _fractional(call_table.SCHEMA)),
        "filtered": pa.Table.from_pylist(rows, _fractional(outliers.SCHEMA)),
    }
    tables["cell"] = _item_table(results, tables["calls"], labels, method)
    for kind, table in tables.items():
        stamp = {"labels": labels, "method": method.model_dump()}
        parquet.write(getattr(paths, kind)(CELL.format(**labels)), table, table.schema, kind, stamp)
    scored = tables["cell"].to_pandas().rename(columns={"correct": "correct_imported"})
    scored = scored[scored.correct_imported.notna()]
    calls = tables["filtered"].to_pandas()
    row = summarise_cell(labels | imported.labels, scored, calls[calls.item_id.isin(scored.item_id)], method, price)
    row.looped = row.loop_tokens_saved = row.marked = math.nan
    if any(call["finish_reason"] is None for call in rows):
        row.cut_off = math.nan
    if all(r.answer is None for r in results) and any(r.correct for r in results):
        row.unparsed = math.nan
    row.calls = row.calls / imported.repetitions
    row.warning = "; ".join(imported.notes) or None
    return row


def _item_table(results: Sequence[ImportedItem], calls: pa.Table, labels: Row, method: Method) -> pa.Table:
    owners = np.repeat(np.arange(len(results)), [len(result.calls) for result in results])
    totals = cell.token_totals(calls, owners, len(results), method.measure)
    rows = []
    for place, result in enumerate(results):
        known = {
            name: getattr(result, name)
            for name in ("subtask", "gold", "answer", "correct", "options", "latency", "ballots", "ballots_correct")
        }
        tokens = {name: column[place] for name, column in totals.items() if not math.isnan(column[place])}
        about = {"protocol": method.protocol, "unit": UNITS[method.measure], "calls": len(result.calls)}
        rows.append({"item_id": result.id, **known, **tokens, **about, **labels})
    return pa.Table.from_pylist(rows, _fractional(cell.SCHEMA))


def _call_rows(item: str, made: Sequence[ImportedCall], share: float) -> Iterator[dict[str, Any]]:
    """Yield an item's rows of the calls table, with counts scaled by `share` where repetitions are averaged."""
    sent: set[str | None] = set()
    for number, call in enumerate(made):
        messages = None if call.messages is None else json.dumps(call.messages, ensure_ascii=False)
        counts = {
            name: getattr(call, name) for name in ("tokens_in", "tokens_out", "tokens_cached", "tokens_reasoning")
        }
        counts["chars_in"] = None if call.messages is None else sum(len(turn["content"]) for turn in call.messages)
        counts["chars_out"] = len(call.text) if call.text is not None and call.whole else None
        yield {
            "item_id": item,
            "call": number,
            "text": call.text,
            "messages": messages,
            "finish_reason": call.finish_reason,
            "repeats_prompt": share == 1 and messages is not None and messages in sent,
            **{name: count and count * share for name, count in counts.items()},
        }
        sent.add(messages)
