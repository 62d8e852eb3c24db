"""A benchmark from the user's own table, or from a data set on the hub (docs/own-task.md)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Self

from pydantic import NonNegativeInt, model_validator

from bigotok.benchmarks.base import Benchmark, provenance_of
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

_HELD_OUT = 8  # rows that become exemplars by default, if the table has three times as many
_CLOSING = 'If you write more than the answer, end with "The answer is ANSWER."'


class CustomBenchmark(Benchmark, ReadSettings):
    """The user's own task. A few rows are held out as exemplars, and the rest are scored."""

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
        """Return the benchmark with these columns on each item. They are the question too, if none can be guessed."""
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

    def data_files(self) -> list[Path]:
        return [self.path] if self.path else []

    def expected_items(self) -> int:
        if not self.path:
            return self.limit or self.size
        rows = len(self.contents().examples)
        return min(self.limit or rows, rows)

    def table(self) -> Table:
        if self.path:
            header_test = None if self.header is False else partial(is_header, self)
            return read_table(
                self.path, header_test, encoding=self.encoding, sheet=self.sheet, split=self.split, records=self.records
            )
        return read_hub(str(self.hub), self.config, self.split, self.revision)

    def with_layout(self) -> Self:
        """Return the benchmark with `header` set and its columns named, if its file turns out to have no header."""
        if not self.path or self.header:
            return self
        columns_are_named = (self.question or self.template) and self.answer is not None
        if suffix_of(self.path) in RECORD_FORMATS:
            if columns_are_named:
                return self
            table = self.table()
            records_are_lists = all(map(str.isdecimal, table.columns))
            return self._with_guessed_columns(table) if records_are_lists else self
        if not self._lacks_header():
            return self
        headerless = self.model_copy(update={"header": False})
        return headerless if columns_are_named else headerless._with_guessed_columns(headerless.table())

    def _lacks_header(self) -> bool:
        """Whether the settings say or imply that the file has no header, or else its first row looks like an item."""
        named_columns = [*(self.question or ()), *(self.answer or ())]
        if self.header is False or (named_columns and all(map(str.isdecimal, named_columns))):
            return True
        if named_columns or self.template or is_header(self, self.table().columns):
            return False
        headerless = self.model_copy(update={"header": False})
        return starts_with_an_item(headerless.table())

    def without_golds_if_none(self) -> Self:
        """Return the benchmark with `answer: []` if its file has no column of golds, for a scorer that needs none."""
        try:
            if self.path and self.answer is None:
                self.contents()
        except NoGoldsError:
            return self.model_copy(update={"answer": ()})
        return self

    def _with_guessed_columns(self, numbered: Table) -> Self:
        guessed = numbered_columns(numbered)
        return self.model_copy(update={role: names for role, names in guessed.items() if getattr(self, role) is None})

    def contents(self) -> Contents:
        """Return every row as an example. The file is read again only if it has changed."""
        modified = self.path.stat().st_mtime_ns if self.path else None
        return _contents(self, modified)

    def rows(self) -> Mapping[str, dict[str, Any]]:
        contents = self.contents()
        pairs = zip(contents.examples, contents.table.rows, strict=True)
        return {example.item.id: row.whole(contents.table.columns) for example, row in pairs}

    def question_columns(self) -> dict[str, dict[str, str]]:
        """Return, by item id, the values of the columns from which the item's question and options were made."""
        contents = self.contents()
        names = [*contents.columns.question, *contents.columns.choices]
        return {
            example.item.id: {name: "\n".join(row.entries(name)) for name in names}
            for example, row in zip(contents.examples, contents.table.rows, strict=True)
        }

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        """Check `k` against the rows that are held out. Worked chains need rows with a rationale."""
        if not self.path:  # the hub is not asked before `prepare`
            return None
        if k and self.answer == ():
            return "no answers to show. Use a strategy without exemplars."
        examples = _distinct_examples(self.contents())
        held_out = min(len(examples), self._held_out_count(len(examples)))
        with_rationale = sum(bool(example.rationale) for example in examples)
        worked = min(held_out, with_rationale)
        lacks_chains = style == "chains" and k > worked
        if lacks_chains and not with_rationale:
            return (
                "no rationale column to show worked answers from. Add one, with a few rows filled in; or use "
                "zeroshot_cot, with `p: 5` for a vote."
            )
        if k > held_out:
            return f"{held_out} held out. Lower k, or hold out more with `exemplars: {k}`."
        if lacks_chains:
            return f"{worked} with a rationale. Lower k, or write more."
        return None

    def load(self, seed: int, exemplars: int) -> Dataset:
        """Hold out the exemplars, with any duplicates of them, and return the other rows as items."""
        contents = self.contents()
        held_out = self._held_out(contents, seed)
        exemplar_questions = {example.question for example in held_out}
        items = [example.item for example in contents.examples if example.question not in exemplar_questions]
        if not items:
            raise BigotokError(f"{contents.source}: every row is held out as an exemplar. Lower `exemplars`.")
        subtasks = [item.subtask for item in items]
        layouts = dict.fromkeys(subtasks, self._layouts(held_out, items))
        provenance = provenance_of(contents.source, items, layouts, contents.warnings)
        return Dataset(items=tuple(stratified_sample(items, self.limit, seed)), layouts=layouts, provenance=provenance)

    def _held_out(self, contents: Contents, seed: int) -> list[Example]:
        """Choose the rows to use as exemplars: those with a rationale first, and alternating among the golds."""
        shuffled = sorted(_distinct_examples(contents), key=lambda example: seed_from(seed, example.question))
        worked = [example for example in shuffled if example.rationale]
        bare = [example for example in shuffled if not example.rationale]
        candidates = _alternating_golds(worked) + _alternating_golds(bare)
        return candidates[: self._held_out_count(len(shuffled))]

    def _held_out_count(self, questions: int) -> int:
        if self.answer == ():
            return 0
        return min(_HELD_OUT, questions // 3) if self.exemplars is None else self.exemplars

    def _layouts(self, held_out: Sequence[Example], items: Sequence[Item]) -> Layouts:
        sentences = []
        if self.instruction:
            sentences.append(self.instruction)
        if items[0].kind == "yesno" and items[0].choices:
            sentences.append(f"Answer {' or '.join(items[0].choices)}.")
        if self.answer != ():  # with no golds, the closing could break the format that a scorer function asks for
            sentences.append(_CLOSING)
        examples = [(example.question, example.rationale or None, example.answer) for example in held_out]
        return worked_layouts(" ".join(sentences) or None, examples)


def _distinct_examples(contents: Contents) -> list[Example]:
    """Return one example for each question. Of duplicates, the last is kept."""
    return list({example.question: example for example in contents.examples}.values())


def _alternating_golds(examples: Sequence[Example]) -> list[Example]:
    """Reorder the examples so that each gold answer has a turn before any has another."""
    by_gold = defaultdict[str, list[Example]](list)
    for example in examples:
        by_gold[example.item.gold].append(example)
    rounds = zip_longest(*by_gold.values())
    return [example for example in chain.from_iterable(rounds) if example]


@lru_cache(maxsize=4)
def _contents(benchmark: CustomBenchmark, _modified: int | None) -> Contents:
    laid_out = benchmark.with_layout()
    return read_contents(laid_out.table(), laid_out)
