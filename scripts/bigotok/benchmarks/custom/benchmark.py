"""A benchmark from the user's own table, or from a data set on the hub (docs/own-task.md)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt, model_validator

from bigotok.benchmarks.base import Benchmark, provenance
from bigotok.benchmarks.custom.columns import NoGoldsError, is_header
from bigotok.benchmarks.custom.headerless import numbered_columns, starts_with_an_item
from bigotok.benchmarks.custom.rows import Contents, Example, read_contents
from bigotok.benchmarks.custom.settings import ReadSettings
from bigotok.benchmarks.dataset import Dataset, Item, Layouts, Style
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.hashing import seed_from
from bigotok.files.tabular import RECORD_FORMATS, read_table
from bigotok.files.tabular.records import read_hub
from bigotok.files.tabular.table import Table
from bigotok.files.text import suffix_of

_HELD_OUT = 8
_CLOSING = 'If you write more than the answer, end with "The answer is ANSWER."'


class CustomBenchmark(Benchmark, ReadSettings):
    task = "own"
    size = 1000  # a guess, for data on the hub that has not been read

    k: NonNegativeInt = 3
    path: Path | None = None
    hub: str | None = None
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    records: str | None = None  # the keys that lead to the items in nested JSON, with dots between
    sheet: str | None = None
    encoding: str | None = None
    exemplars: NonNegativeInt | None = None  # rows that are held out, whatever k is, so that k changes no item

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.hub is None):
            raise ValueError("give your data as `path: FILE` or as `hub: NAME`, one of the two")
        if self.records and self.hub:
            raise ValueError("`records` is for a JSON file; remove it, or give a `path`")
        if self.answer_from and self.answer:
            raise ValueError("`answer_from` stands in for a column of answers; remove it, or `answer`")
        return self

    def reference(self) -> str | None:
        return self.answer_from

    def with_variables(self, names: Sequence[str]) -> Self:
        """If no column is known to be the question, these are."""
        benchmark = self.model_copy(update={"variables": tuple(names)})
        if not self.path:  # the hub is not asked before `prepare`
            return benchmark
        table = benchmark.with_layout().table()
        for name in names:
            table.require(name)
        try:
            benchmark.contents()
        except KeyNeededError as error:
            if "question" in error.keys and not (self.question or self.template):
                return benchmark.model_copy(update={"question": tuple(names)})
        return benchmark

    def local_files(self) -> list[Path]:
        return [self.path] if self.path else []

    def expected_items(self) -> int:
        rows = len(self.contents().examples) if self.path else self.limit or self.size
        return min(self.limit or rows, rows)

    def table(self) -> Table:
        if self.path:
            recognises = None if self.header is False else partial(is_header, self)
            return read_table(
                self.path, recognises, encoding=self.encoding, sheet=self.sheet, split=self.split, records=self.records
            )
        return read_hub(str(self.hub), self.config, self.split, self.revision)

    def with_layout(self) -> Self:
        """The benchmark with `header` set, and its columns named, if its file turns out to have no header."""
        named = [*(self.question or ()), *(self.answer or ())]
        if not self.path or self.header:
            return self
        if suffix_of(self.path) in RECORD_FORMATS:  # whose records have no names if they are lists
            is_named = (self.question or self.template) and self.answer is not None
            return (
                self
                if is_named or not all(map(str.isdecimal, (table := self.table()).columns))
                else self._guessed(table)
            )
        found = self.model_copy(update={"header": False})
        numbered = self.header is False or (named and all(map(str.isdecimal, named)))
        if not numbered and (named or self.template or is_header(self, self.table().columns)):
            return self
        if not (numbered or starts_with_an_item(found.table())):
            return self
        if (self.question or self.template) and self.answer is not None:
            return found
        return found._guessed(found.table())

    def without_golds_if_none(self) -> Self:
        """The benchmark for a scorer that needs no golds: with `answer: []`, if its file has no column of them."""
        try:
            if self.path and self.answer is None:
                self.contents()
        except NoGoldsError:
            return self.model_copy(update={"answer": ()})
        return self

    def _guessed(self, numbered: Table) -> Self:
        guessed = numbered_columns(numbered)
        return self.model_copy(update={role: names for role, names in guessed.items() if getattr(self, role) is None})

    def contents(self) -> Contents:
        return _contents(self, self.path and self.path.stat().st_mtime_ns)

    def rows(self) -> Mapping[str, dict[str, Any]]:
        contents = self.contents()
        pairs = zip(contents.examples, contents.table.rows, strict=True)
        return {example.item.id: row.whole(contents.table.columns) for example, row in pairs}

    def question_columns(self) -> dict[str, dict[str, str]]:
        """By item id, the values of the columns from which its question and options were made."""
        contents = self.contents()
        names = [*contents.columns.question, *contents.columns.choices]
        return {
            example.item.id: {name: "\n".join(row.entries(name)) for name in names}
            for example, row in zip(contents.examples, contents.table.rows, strict=True)
        }

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        if not self.path:  # the hub is not asked before `prepare`
            return None
        if k and self.answer == ():
            return "no answers to show. Use a strategy without exemplars."
        examples = {example.question: example for example in self.contents().examples}.values()
        held = min(len(examples), self._held_out_count(len(examples)))
        with_rationale = sum(bool(example.rationale) for example in examples)
        worked = min(held, with_rationale)
        if style == "chains" and k > worked and not with_rationale:
            return (
                "no rationale column to show worked answers from. Add one, with a few rows filled in; or use "
                "zeroshot_cot, with `p: 5` for a vote."
            )
        if k > held:
            return f"{held} held out. Lower k, or hold out more with `exemplars: {k}`."
        return f"{worked} with a rationale. Lower k, or write more." if style == "chains" and k > worked else None

    def load(self, seed: int, exemplars: int) -> Dataset:
        contents = self.contents()
        held = self._held_out(contents, seed)
        shown = {example.question for example in held}
        items = [example.item for example in contents.examples if example.question not in shown]
        if not items:
            raise BigotokError(f"{contents.source}: every row is held out as an exemplar. Lower `exemplars`.")
        layouts = dict.fromkeys((item.subtask for item in items), self._layouts(held, items))
        found = provenance(contents.source, items, layouts).model_copy(update={"warnings": tuple(contents.warnings)})
        return Dataset(items=tuple(stratified_sample(items, self.limit, seed)), layouts=layouts, provenance=found)

    def _held_out(self, contents: Contents, seed: int) -> list[Example]:
        """The rows to use as exemplars: those with a rationale first, and alternating among the gold answers."""
        distinct = {example.question: example for example in contents.examples}.values()
        groups = {worked: defaultdict[str, list[Example]](list) for worked in (True, False)}
        for example in sorted(distinct, key=lambda example: seed_from(seed, example.question)):
            groups[bool(example.rationale)][example.item.gold].append(example)
        turns = chain.from_iterable(chain(*zip_longest(*groups[worked].values())) for worked in (True, False))
        return [example for example in turns if example][: self._held_out_count(len(distinct))]

    def _held_out_count(self, questions: int) -> int:
        if self.answer == ():
            return 0
        return min(_HELD_OUT, questions // 3) if self.exemplars is None else self.exemplars

    def _layouts(self, held: Sequence[Example], items: Sequence[Item]) -> Layouts:
        pair = items[0].choices if items[0].kind == "yesno" else None
        closing = None if self.answer == () else _CLOSING  # which could break what a scorer function asks for
        system = " ".join(filter(None, [self.instruction, f"Answer {' or '.join(pair)}." if pair else "", closing]))
        return worked_layouts(system or None, [(each.question, each.rationale or None, each.answer) for each in held])


@lru_cache(maxsize=4)
def _contents(benchmark: CustomBenchmark, _modified: int | None) -> Contents:
    laid_out = benchmark.with_layout()
    return read_contents(laid_out.table(), laid_out)
