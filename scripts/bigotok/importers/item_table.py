"""A plain table with a row for each item and strategy."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bigotok.benchmarks.custom.columns import is_within
from bigotok.calls.completion import Message
from bigotok.calls.prices import PRICED_PARTS
from bigotok.errors import BigotokError, unknown
from bigotok.files.tabular import read_table
from bigotok.files.tabular.numbers import decimal_mark, readings
from bigotok.files.tabular.table import Row, Table, column_name
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem
from bigotok.scoring.one_reply import score

log = logging.getLogger(__name__)
# For each role, the names that its column may have, in order of preference.
_USUAL_NAMES = {
    "item_id": "item_id id item index doc_id",
    "correct": "correct is_correct score",
    "gold": "gold target expected label",
    "prompt": "prompt input",
    "reply": "reply response output completion",
    "tokens_in": "tokens_in input_tokens prompt_tokens",
    "tokens_out": "tokens_out output_tokens completion_tokens",
    "tokens_cached": "tokens_cached cached_tokens",
    "tokens_reasoning": "tokens_reasoning reasoning_tokens",
    "tokens_cache_write": "tokens_cache_write cache_write_tokens",
    "cost_usd": "cost_usd cost",
    "repeat": "repeat run epoch seed trial",
    "model": "model model_name model_id",
    "benchmark": "benchmark benchmark_name dataset",
    "strategy": "strategy strategy_name",
    "cluster": "cluster group",
    **{name: name for name in ("subtask", "answer", "k", "p", "unit", "latency", "ballots")},
}
_COUNTS = ("tokens_in", "tokens_out", *PRICED_PARTS, "cost_usd")
# What a table must say, and the sets of roles that can say it.
_NEEDED_ROLES = {
    "whether each item was right": (["correct"], ["gold", "reply"]),
    "what each item cost": (["tokens_in", "tokens_out"], ["prompt", "reply"]),
    "which item each row is of": (["item_id"],),
}
_SCORES = {
    **dict.fromkeys(("true", "yes", "y", "correct"), 1.0),
    **dict.fromkeys(("false", "no", "n", "incorrect"), 0.0),
}


def column_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """Return the column that `--column ROLE=NAME` gives each role."""
    mapping = {}
    for pair in pairs:
        role, _, name = pair.partition("=")
        role = "item_id" if role == "id" else role
        if role not in _USUAL_NAMES or not name:
            problem = unknown("role", role, _USUAL_NAMES) if name else "write it as ROLE=COLUMN, such as correct=score."
            raise BigotokError(f"--column {pair}: {problem}")
        mapping[role] = column_name(name)
    return mapping


def read(file: Path, mapping: Mapping[str, str]) -> list[ImportedCell]:
    """Read the table's cells. With no column for the strategy, the file's name is used."""

    def is_header(names: Collection[str]) -> bool:
        return sum(name in names for name in _columns_by_role(names, mapping).values()) > 1

    table = read_table(file, is_header)
    reader = _RowReader(table, mapping)
    cells = _cells(file, table, reader)
    for imported in cells:
        if chains := max(len(result.ballots or ()) for result in imported.results):
            imported.p = chains
            imported.notes.append(
                "its curves take the input as billed once for all ballots, and the output as their sum"
            )
    if unused := reader.unused:
        log.warning(
            "%s: these columns are not used: %s. To give one a role, add such as --column model=%s.",
            file,
            ", ".join(unused[:40]),
            unused[0],
        )
    return cells


def _cells(file: Path, table: Table, reader: "_RowReader") -> list[ImportedCell]:
    """Group the rows by model, benchmark and strategy. A cell's first row gives its k and p."""
    default_strategy = Path(file.name.removesuffix(".gz")).stem
    scored_by = f"the column '{reader.columns.get('correct')}'"
    cells: dict[tuple[str, str, str], ImportedCell] = {}
    runs = defaultdict[tuple[object, str], list[Row]](list)  # by cell and item
    for row in table.rows:
        model = reader.name(row, "model", default="model")
        benchmark = reader.name(row, "benchmark", default="benchmark")
        strategy = reader.name(row, "strategy", default=default_strategy)
        key = (model, benchmark, strategy)
        if key not in cells:
            k = int(reader.number(row, "k") or 0)
            p = int(reader.number(row, "p") or 1)
            cells[key] = ImportedCell([file], *key, [], scored_by, k=k, p=p, semicolons=table.semicolons)
        result = reader.result(row)
        cells[key].results.append(result)
        runs[key, result.id].append(row)
    _check_repeats(table, reader.unused, max(runs.values(), key=len))
    return list(cells.values())


def _check_repeats(table: Table, unused: Sequence[str], runs: Sequence[Row]) -> None:
    """Refuse to average an item's rows if a column of few values tells them apart, as a model's name would."""
    for name in unused:
        in_runs, in_table = ({str(row.values.get(name)) for row in rows} for rows in (runs, table.rows))
        if len(in_runs) > 1 and len(in_table) <= len(runs):
            raise BigotokError(
                f"{runs[1].place}: this item has several rows, which differ in '{name}'. Add --column repeat={name} "
                f"if they are runs to average, or else --column strategy={name} or --column model={name}."
            )


def _columns_by_role(names: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Return each role's column: the one that is mapped to it, or else the first of its usual names that is free."""
    free = set(names) - set(mapping.values())
    guessed = {}
    for role, usual_names in _USUAL_NAMES.items():
        if candidates := [name for name in usual_names.split() if name in free]:
            guessed[role] = candidates[0]
    return guessed | dict(mapping)


def _check_needed_roles(table: Table, roles: Collection[str]) -> None:
    for fact, alternatives in _NEEDED_ROLES.items():
        if not any(set(alternative) <= set(roles) for alternative in alternatives):
            needed = ", or ".join(" and ".join(alternative) for alternative in alternatives)
            raise BigotokError(
                f"{table.source} does not say {fact}. It needs {needed}; it has: {table.listing}. "
                f"Name a column with such as --column {alternatives[0][0]}=NAME."
            )


class _RowReader:
    """Reads a row's values by their roles, and checks each."""

    def __init__(self, table: Table, mapping: Mapping[str, str]) -> None:
        names = _columns_by_role([*table.columns, *table.objects], mapping)
        self.columns = {role: table.require(name) for role, name in names.items()}
        if "repeat" not in mapping and not table.rows[0].text(self.columns.get("repeat")).isdecimal():
            self.columns.pop("repeat", None)  # a run that has a name may be a strategy
        self.unused = [name for name in table.columns if not is_within(name, set(self.columns.values()))]
        _check_needed_roles(table, self.columns)
        self._spellings: dict[tuple[str, str], str] = {}  # the first of each name, by its role and its folded form
        numeric_columns = [self.columns[role] for role in ("correct", "latency", *_COUNTS) if role in self.columns]
        numbers = ((row.place, row.text(column)) for row in table.rows for column in numeric_columns)
        self._decimal_mark = decimal_mark(numbers, table.semicolons, "Write numbers with no thousands separator.")

    def text(self, row: Row, role: str, default: str) -> str:
        """Return the row's value for a role, which must not be empty, or `default` if the table has no such column."""
        if role in self.columns and not row.text(self.columns[role]):
            raise BigotokError(f"{row.place}: '{self.columns[role]}' is empty. Fill it in, or delete the row.")
        return row.text(self.columns.get(role)) or default

    def name(self, row: Row, role: str, default: str) -> str:
        """Return the row's model, benchmark or strategy. A second spelling is refused: it could be one thing or two."""
        name = self.text(row, role, default)
        folded_name = " ".join(name.casefold().split())
        earlier = self._spellings.setdefault((role, folded_name), name)
        if name != earlier:
            raise BigotokError(
                f"{row.place}: the {role} '{name}' differs from '{earlier}' only in case or spacing. Spell them alike "
                "if they are one, or rename one."
            )
        return name

    def number(self, row: Row, role: str) -> float | None:
        """Return the row's number for a role, or None if it has none. 50% is 0.5."""
        text = row.text(self.columns.get(role))
        if not text:
            return None
        value = readings(text).get(self._decimal_mark)
        if value is None or value < 0:
            raise BigotokError(f"{row.place}: {self.columns[role]} is '{text}'. It must be a number of 0 or more.")
        return float(value) / 100 if "%" in text else float(value)

    def result(self, row: Row) -> ImportedItem:
        """Return the row as an item with one call."""
        texts = {role: row.text(name) for role, name in self.columns.items() if role not in ("ballots", "gold")}
        call = self._call(row, texts)
        subtask = self.text(row, "subtask", default="all")
        item_id = self.text(row, "item_id", default="")
        if subtask != "all" and not item_id.startswith(f"{subtask}/"):
            item_id = f"{subtask}/{item_id}"
        gold = row.values.get(self.columns.get("gold", ""), "")
        answer = texts.get("answer") or None
        latency = self.number(row, "latency")
        result = ImportedItem(item_id, [call], self._correct(row), subtask, gold, answer, latency=latency)
        result.group = texts.get("cluster") or None
        if sampled_answers := self._sampled_answers(row):
            if not gold:
                raise BigotokError(f"{row.place}: `ballots` are scored against the item's `gold`. Give that too.")
            ballots = [_ballot(sampled_answer, tuple(result.golds)) for sampled_answer in sampled_answers]
            result.ballots = [vote for vote, _ in ballots]
            result.ballots_correct = [is_right for _, is_right in ballots]
        return result

    def _call(self, row: Row, texts: Mapping[str, str]) -> ImportedCall:
        messages = [Message(role="user", content=texts["prompt"])] if "prompt" in texts else None
        counts: dict[str, Any] = {role: self.number(row, role) for role in _COUNTS}
        call = ImportedCall(messages, texts.get("reply"), **counts)
        if texts.get("unit") not in (None, "tokenizer tokens"):
            raise BigotokError(
                f"{row.place}: its unit is '{texts['unit']}'. Only a tokenizer's counts can be imported."
            )
        cached = (call.tokens_cached or 0) + (call.tokens_cache_write or 0)
        if cached > (call.tokens_in or 0) or (call.tokens_reasoning or 0) > (call.tokens_out or 0):
            raise BigotokError(
                f"{row.place}: cached tokens must be part of the input, and reasoning ones of the output."
            )
        return call

    def _sampled_answers(self, row: Row) -> list[str | None]:
        """Return the row's `ballots`, which are a list in a file of records, and otherwise JSON text."""
        column = self.columns.get("ballots", "")
        answers: Any = row.whole([column]).get(column) or []
        with suppress(ValueError, TypeError):
            answers = json.loads(answers)
        if not isinstance(answers, list) or any(isinstance(answer, list | dict) for answer in answers):
            raise BigotokError(f'{row.place}: \'{column}\' must be a JSON list of answers, such as ["A", "C", null].')
        return [None if answer in (None, "") else str(answer) for answer in answers]

    def _correct(self, row: Row) -> float | None:
        if "correct" not in self.columns:
            return None
        text = self.text(row, "correct", default="")
        if text.lower() in _SCORES:
            return _SCORES[text.lower()]
        if readings(text):
            value = self.number(row, "correct") or 0.0
            if value <= 1:
                return value
        raise BigotokError(f"{row.place}: '{text}' is no score. Write true or false, or a number from 0 to 1.")


@lru_cache(maxsize=4096)
def _ballot(answer: str | None, golds: tuple[str, ...]) -> tuple[str | None, bool]:
    """Return a sampled answer's form in a vote, and whether it is right."""
    if answer is None:
        return None, False
    scored = score(f"<answer>{answer}</answer>", golds)
    return scored.vote or answer, scored.value == 1
