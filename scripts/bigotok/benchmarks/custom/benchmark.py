"""A benchmark from the user's own table, or from a data set on the hub (docs/own-task.md)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

from pydantic import NonNegativeInt, model_validator

from bigotok.benchmarks.base import Benchmark, provenance
from bigotok.benchmarks.custom.rows import Contents, Example, ReadSettings, read_contents
from bigotok.benchmarks.dataset import STEP, Dataset, Exemplar, Item, Layout, Layouts, Style
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.errors import BigotokError
from bigotok.files.hashing import seed_from
from bigotok.files.tabular import read_table
from bigotok.files.tabular.records import read_hub
from bigotok.files.tabular.table import Table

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
    sheet: str | None = None
    encoding: str | None = None
    instruction: str | None = None
    exemplars: NonNegativeInt | None = None  # rows that are held out, whatever k is, so that k changes no item

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.hub is None):
            raise ValueError("give your data as `path: FILE` or as `hub: NAME`, one of the two")
        return self

    def local_files(self) -> list[Path]:
        return [self.path] if self.path else []

    def expected_items(self) -> int:
        rows = len(self.contents().examples) if self.path else self.limit or self.size
        return min(self.limit or rows, rows)

    def table(self) -> Table:
        if self.path:
            return read_table(self.path, self.is_header, encoding=self.encoding, sheet=self.sheet)
        return read_hub(str(self.hub), self.config, self.split)

    def contents(self) -> Contents:
        return _contents(self, self.path and self.path.stat().st_mtime_ns)

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        if not self.path:  # the hub is not asked before `prepare`
            return None
        examples = {example.item.question: example for example in self.contents().examples}.values()
        held = min(len(examples), self._held_out_count(len(examples)))
        with_rationale = sum(bool(example.rationale) for example in examples)
        worked = min(held, with_rationale)
        if style == "chains" and k > worked and not with_rationale:
            return (
                "no rationale column to show worked answers from. Add one, with a few rows filled in; or use "
                "zeroshot_cot, and cot_sc5_k0 for a vote."
            )
        if k > held:
            return f"{held} held out. Lower k, or hold out more with `exemplars: {k}`."
        return f"{worked} with a rationale. Lower k, or write more." if style == "chains" and k > worked else None

    def load(self, seed: int, exemplars: int) -> Dataset:
        contents = self.contents()
        held = self._held_out(contents, seed)
        shown = {example.item.question for example in held}
        items = [example.item for example in contents.examples if example.item.question not in shown]
        if not items:
            raise BigotokError(f"{contents.source}: every row is held out as an exemplar. Lower `exemplars`.")
        layouts = dict.fromkeys((item.subtask for item in items), self._layouts(held, items))
        found = provenance(contents.source, items, layouts).model_copy(update={"warnings": tuple(contents.warnings)})
        return Dataset(items=tuple(stratified_sample(items, self.limit, seed)), layouts=layouts, provenance=found)

    def _held_out(self, contents: Contents, seed: int) -> list[Example]:
        """The rows to use as exemplars: those with a rationale first, and alternating among the gold answers."""
        distinct = {example.item.question: example for example in contents.examples}.values()
        groups = {worked: defaultdict[str, list[Example]](list) for worked in (True, False)}
        for example in sorted(distinct, key=lambda example: seed_from(seed, example.item.question)):
            groups[bool(example.rationale)][example.item.gold].append(example)
        turns = chain.from_iterable(chain(*zip_longest(*groups[worked].values())) for worked in (True, False))
        return [example for example in turns if example][: self._held_out_count(len(distinct))]

    def _held_out_count(self, questions: int) -> int:
        return min(_HELD_OUT, questions // 3) if self.exemplars is None else self.exemplars

    def _layouts(self, held: Sequence[Example], items: Sequence[Item]) -> Layouts:
        pair = items[0].choices if items[0].kind == "yesno" else None
        system = " ".join(filter(None, [self.instruction, f"Answer {' or '.join(pair)}." if pair else "", _CLOSING]))
        bare = tuple(Exemplar(question=each.item.question, target=each.answer) for each in held)
        worked = tuple(
            Exemplar(question=each.item.question, target=f"{each.rationale} The answer is {each.answer.rstrip('.')}.")
            for each in held
            if each.rationale
        )
        template = "Q: {question}\nA:"
        return {
            "direct": Layout(template=template, system=system, exemplars=bare),
            "zeroshot_cot": Layout(template=f"{template} {STEP}", system=system),
            "chains": Layout(template=f"{template} {STEP}", system=system, exemplars=worked),
        }


@lru_cache(maxsize=4)
def _contents(benchmark: CustomBenchmark, _modified: int | None) -> Contents:
    return read_contents(benchmark.table(), benchmark)
