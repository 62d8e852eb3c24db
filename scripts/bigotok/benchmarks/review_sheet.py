"""The spreadsheet in which a person marks replies. A mark belongs to the text of its prompt and its reply."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean

from bigotok.benchmarks.dataset import Dataset, Item
from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import digest
from bigotok.files.tabular import read_table
from bigotok.files.tabular.table import Row, tidy

COLUMNS = ("item_id", "prompt", "reply_a", "reply_b", "a_ok", "b_ok")
SIDES = {"reply_a": "a_ok", "reply_b": "b_ok"}
_MARKS = {**dict.fromkeys(("yes", "y", "true", "1"), 1.0), **dict.fromkeys(("no", "n", "false", "0"), 0.0)}
_KEPT_AT_EACH_END = 15_000  # characters; Excel's cell holds 32,767
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# What a spreadsheet may take for a formula, a number, a date or a truth value.
_NOT_SURELY_TEXT = re.compile(r"(?is)(?![^\W\d]|[\[{]).*|true|false|(?=.*\d).{,30}")


def shown(text: str) -> str:
    """Return the text as the sheet shows it. One that is too long loses its middle, which its hash stands for."""
    text = tidy(_CONTROL.sub(" ", tidy(text)))
    if len(text.encode("utf-16-le")) <= 4 * _KEPT_AT_EACH_END:
        return text or "(no reply)"
    kept = _KEPT_AT_EACH_END // 2  # a character may count twice
    return f"{text[:kept]}\n[... shortened, {digest(text)[:12]} ...]\n{text[-kept:]}"


def prompt_of(item: Item) -> str:
    """Return what a person is shown of an item as it was loaded, with its golds if it has any."""
    golds = [f"[reference answer]\n{gold}" for gold in item.golds if gold]
    return shown("\n\n".join([*(turn.content for turn in item.history), item.question, *golds]))


def key_of(cell: str) -> str:
    """Return a hash of a cell's text, which is the same whether or not a spreadsheet has kept its apostrophe."""
    return digest(tidy(cell).lstrip("'"))[:16]


def read_sheet(file: Path) -> tuple[list[str], list[Row]]:
    """Return the sheet's columns, with any that the person has added, and its rows. It need not exist."""
    if not file.exists():
        return list(COLUMNS), []
    table = read_table(file, lambda names: "a_ok" in names)
    for column in COLUMNS[1:]:
        table.require(column)
    return list(dict.fromkeys([*table.columns, *COLUMNS])), table.rows


def write_sheet(file: Path, columns: list[str], rows: Iterable[Mapping[str, str]]) -> None:
    """Write the rows so that every prompt and reply stays text. The byte-order mark tells Excel that it is UTF-8."""
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, columns)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _as_text(column, value) for column, value in row.items()})
    write_atomically(file, sheet.getvalue().encode("utf-8-sig"))


def _as_text(column: str, value: str) -> str:
    is_plain = column in SIDES.values() or (column == "item_id" and re.fullmatch(r"\w[\w.:/-]*", value))
    needs_apostrophe = value and not value.startswith("'") and _NOT_SURELY_TEXT.fullmatch(value)
    return f"'{value}" if needs_apostrophe and not is_plain else value


def with_marks(dataset: Dataset, file: Path) -> Dataset:
    """Give each item the marks on its replies. A reply that was marked more than once gets their mean."""
    marks = defaultdict[str, dict[str, list[float]]](dict)
    for row in read_sheet(file)[1]:
        for reply, column in SIDES.items():
            if (mark := mark_in(row, column)) is not None:
                marks[key_of(row.text("prompt"))].setdefault(key_of(row.text(reply)), []).append(mark)

    prompts = [key_of(prompt_of(item)) for item in dataset.items]
    items = []
    for item, prompt in zip(dataset.items, prompts, strict=True):
        means = {reply: fmean(values) for reply, values in marks.get(prompt, {}).items()}
        items.append(item.model_copy(update={"marks": means}))
    warnings = list(dataset.provenance.warnings)
    if unmatched := len(marks.keys() - prompts):
        warnings.append(
            f"{file.name} has marks on {unmatched} prompts that no item has now, and those are not used. If a "
            "spreadsheet has changed their characters, mark them again and save the file as CSV UTF-8"
        )
    provenance = dataset.provenance.model_copy(update={"warnings": tuple(warnings)})
    return dataset.with_items(items).model_copy(update={"provenance": provenance})


def mark_in(row: Row, column: str) -> float | None:
    text = row.text(column)
    if text and text.casefold() not in _MARKS:
        raise BigotokError(f"{row.place}: {column} is '{text[:40]}'. Write yes or no, or leave it empty.")
    return _MARKS.get(text.casefold())
