"""A plain table with a row for each item and strategy."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bigotok.calls.completion import Message
from bigotok.errors import BigotokError, unknown
from bigotok.files.tabular import read_table
from bigotok.files.tabular.numbers import decimal_mark, readings
from bigotok.files.tabular.table import Row, Table, column_name
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem
from bigotok.scoring.one_reply import score

log = logging.getLogger(__name__)
_NAMES = {
    "item_id": "item_id id item index doc_id",
    "correct": "correct is_correct score",
    "gold": "gold target expected label",
    "prompt": "prompt input",
    "reply": "reply response output completion",
    "tokens_in": "tokens_in input_tokens prompt_tokens",
    "tokens_out": "tokens_out output_tokens completion_tokens",
    "tokens_cached": "tokens_cached cached_tokens",
    "tokens_reasoning": "tokens_reasoning reasoning_tokens",
    "model": "model model_name model_id",
    "benchmark": "benchmark benchmark_name dataset",
    "strategy": "strategy strategy_name",
    **{name: name for name in ("subtask", "answer", "k", "p", "unit", "latency", "ballots")},
}
_COUNTS = ("tokens_in", "tokens_out", "tokens_cached", "tokens_reasoning")
_SCORES = {
    **dict.fromkeys(("true", "yes", "y", "correct"), 1.0),
    **dict.fromkeys(("false", "no", "n", "incorrect"), 0.0),
}


def column_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """The columns that `--column ROLE=NAME` gives each role."""
    mapping = {}
    for pair in pairs:
        role, _, name = pair.partition("=")
        role = "item_id" if role == "id" else role
        if role not in _NAMES or not name:
            problem = unknown("role", role, _NAMES) if name else "write it as ROLE=COLUMN, such as correct=score."
            raise BigotokError(f"--column {pair}: {problem}")
        mapping[role] = column_name(name)
    return mapping


def read(file: Path, mapping: Mapping[str, str]) -> list[ImportedCell]:
    """Read the table's cells. With no column for the strategy, the file's name is used."""

    def is_header(names: Collection[str]) -> bool:
        return sum(name in names for name in _columns_by_role(names, mapping).values()) > 1

    table = read_table(file, is_header)
    reader = _Rows(table, mapping)
    cells: dict[tuple[str, ...], ImportedCell] = {}
    defaults = {"model": "model", "benchmark": "benchmark", "strategy": file.name.partition(".")[0]}
    for row in table.rows:
        model, benchmark, strategy = key = tuple(reader.name(row, role, default) for role, default in defaults.items())
        if key not in cells:
            k, p = (int(reader.number(row, name) or neutral) for name, neutral in (("k", 0), ("p", 1)))
            cells[key] = ImportedCell(
                [file], model, benchmark, strategy, [], f"the column '{reader.columns.get('correct')}'", k, p
            )
        cells[key].results.append(reader.result(row, len(cells[key].results)))
    for imported in cells.values():
        if chains := max(len(result.ballots or ()) for result in imported.results):
            imported.p = chains
            imported.notes.append(
                "its curves take the input as billed once for all ballots, and the output as their sum"
            )
    for imported in cells.values() if "item_id" not in reader.columns else ():
        imported.notes.append("there is no item_id column, so items are paired by their order")
    if unused := [name for name in table.columns if name not in reader.columns.values()]:
        log.warning(
            "%s: these columns are not used: %s. To give one a role, add such as --column model=%s.",
            file,
            ", ".join(unused[:40]),
            unused[0],
        )
    return list(cells.values())


def _columns_by_role(names: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Each role's column: the one that is mapped to it, or else the first of its usual names that is free."""
    free = set(names) - set(mapping.values())
    usual = {role: [name for name in aliases.split() if name in free] for role, aliases in _NAMES.items()}
    return {role: found[0] for role, found in usual.items() if found} | dict(mapping)


class _Rows:
    def __init__(self, table: Table, mapping: Mapping[str, str]) -> None:
        self.columns = {role: table.require(name) for role, name in _columns_by_role(table.columns, mapping).items()}
        self._spellings: dict[tuple[str, str], str] = {}
        for what, ways in (
            ("whether each item was right", (["correct"], ["gold", "reply"])),
            ("what each item cost", (["tokens_in", "tokens_out"], ["prompt", "reply"])),
        ):
            if not any(set(way) <= set(self.columns) for way in ways):
                needed = ", or ".join(" and ".join(way) for way in ways)
                raise BigotokError(
                    f"{table.source} does not say {what}. It needs {needed}; it has: {table.listing}. "
                    f"Name a column with such as --column {ways[0][0]}=NAME."
                )
        numeric = [self.columns[role] for role in ("correct", "latency", *_COUNTS) if role in self.columns]
        values = ((row.place, row.text(column)) for row in table.rows for column in numeric)
        self._mark = decimal_mark(values, table.semicolons, "Write numbers with no thousands separator.")

    def text(self, row: Row, role: str, default: str) -> str:
        """The row's value for a role, which must not be empty; `default` if the table has no such column."""
        if role in self.columns and not row.text(self.columns[role]):
            raise BigotokError(f"{row.place}: '{self.columns[role]}' is empty. Fill it in, or delete the row.")
        return row.text(self.columns.get(role)) or default

    def name(self, row: Row, role: str, default: str) -> str:
        """The row's model, benchmark or strategy. Two spellings of one name could be one thing or two."""
        name = self.text(row, role, default)
        earlier = self._spellings.setdefault((role, " ".join(name.casefold().split())), name)
        if name != earlier:
            raise BigotokError(
                f"{row.place}: the {role} '{name}' differs from '{earlier}' only in case or spacing. Spell them alike "
                "if they are one, or rename one."
            )
        return name

    def number(self, row: Row, role: str) -> float | None:
        if not (text := row.text(self.columns.get(role))):
            return None
        if (value := readings(text).get(self._mark)) is None or value < 0:
            raise BigotokError(f"{row.place}: {self.columns[role]} is '{text}'. It must be a number of 0 or more.")
        return float(value) / (100 if "%" in text else 1)

    def result(self, row: Row, position: int) -> ImportedItem:
        optional = {
            role: row.text(self.columns[role]) if role in self.columns else None for role in _NAMES if role != "ballots"
        }
        counts = [self.number(row, role) for role in _COUNTS]
        if optional["unit"] not in (None, "tokenizer tokens"):
            raise BigotokError(
                f"{row.place}: its unit is '{optional['unit']}'. Only a tokenizer's counts can be imported."
            )
        if any(part is not None and part > (whole or 0) for whole, part in zip(counts, counts[2:], strict=False)):
            raise BigotokError(
                f"{row.place}: cached tokens must be part of the input, and reasoning ones of the output."
            )
        messages = None if optional["prompt"] is None else [Message(role="user", content=optional["prompt"])]
        call = ImportedCall(messages, optional["reply"], counts[0], counts[1], counts[2], counts[3])
        subtask = self.text(row, "subtask", "all")
        name = self.text(row, "item_id", str(position))
        whole_name = name if subtask == "all" or name.startswith(f"{subtask}/") else f"{subtask}/{name}"
        gold = optional["gold"] if "correct" in self.columns else self.text(row, "gold", "")
        answer = optional["answer"] or None
        latency = self.number(row, "latency")
        result = ImportedItem(whole_name, [call], self._correct(row), subtask, gold, answer, latency=latency)
        if answers := self._sampled_answers(row):
            if not gold:
                raise BigotokError(f"{row.place}: `ballots` are scored against the item's `gold`. Give that too.")
            ballots = [_ballot(answer, gold) for answer in answers]
            result.ballots = [vote for vote, _ in ballots]
            result.ballots_correct = [is_right for _, is_right in ballots]
        return result

    def _sampled_answers(self, row: Row) -> list[str | None]:
        """The row's `ballots`: a list in a file of records, and otherwise JSON text."""
        column = self.columns.get("ballots", "")
        given: Any = row.whole([column]).get(column) or []
        with suppress(ValueError, TypeError):
            given = json.loads(given)
        if not isinstance(given, list) or any(isinstance(answer, list | dict) for answer in given):
            raise BigotokError(f'{row.place}: \'{column}\' must be a JSON list of answers, such as ["A", "C", null].')
        return [None if answer in (None, "") else str(answer) for answer in given]

    def _correct(self, row: Row) -> float | None:
        if "correct" not in self.columns:
            return None
        text = self.text(row, "correct", "")
        value = _SCORES.get(text.lower())
        if value is None and (not readings(text) or (value := self.number(row, "correct") or 0.0) > 1):
            raise BigotokError(f"{row.place}: '{text}' is no score. Write true or false, or a number from 0 to 1.")
        return value


@lru_cache(maxsize=4096)
def _ballot(answer: str | None, gold: str) -> tuple[str | None, bool]:
    """A sampled answer's form in a vote, and whether it is right."""
    if answer is None:
        return None, False
    scored = score(f"<answer>{answer}</answer>", gold)
    return scored.vote or answer, scored.value == 1
