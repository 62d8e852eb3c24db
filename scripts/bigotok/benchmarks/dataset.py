"""What a loaded benchmark consists of."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, Self

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.draws import draw
from bigotok.calls.completion import Role
from bigotok.files.frozen import Frozen

Kind = Literal["number", "choice", "label", "yesno", "freeform", "math", "json", "set"]
# How a question is put: for a bare answer, with "Let's think step by step.", or after worked chains.
Style = Literal["direct", "zeroshot_cot", "chains"]

STEP = "Let's think step by step."
NO_REFERENCE = "the `answer_from` cell gave no answer"  # an item's flag; the item then has no score in any cell


class Turn(NamedTuple):
    role: Role
    content: str


class Item(Frozen):
    id: str
    subtask: str
    position: int  # within the subtask, in file order
    question: str
    gold: str  # for a choice, the bare letter; for a set, its letters or labels with commas; empty if there is none
    kind: Kind
    choices: tuple[str, ...] | None = None
    flag: str | None = None  # what is wrong with the item, if anything
    also_gold: tuple[str, ...] = ()  # further answers that are accepted
    history: tuple[Turn, ...] = ()  # what every prompt shows before the question, such as a system message
    rules: AnswerRules | None = None
    variables: dict[str, str] | None = None  # the columns that a strategy's `messages` name
    row: dict[str, Any] | None = None  # of the user's table, for a scorer function

    @property
    def golds(self) -> tuple[str, ...]:
        return self.gold, *self.also_gold

    @property
    def options(self) -> int | None:
        """How many answers there are to choose from, if few."""
        if self.kind == "set":
            return None
        return 2 if self.kind == "yesno" else len(self.choices or ()) or None


class Exemplar(Frozen):
    question: str
    target: str


@lru_cache(maxsize=16384)
def _bare(question: str) -> str:
    """The text without the spacing and option separators in which two copies of a question differ."""
    return "".join(question.split()).replace(";", "")


class Layout(Frozen):
    """One style of prompt for one subtask. Templates hold a `{question}` field."""

    template: str
    system: str | None = None
    exemplars: tuple[Exemplar, ...] = ()
    exemplar_template: str | None = None  # where it differs from `template`
    drawn: bool = False  # exemplars are drawn for each item, not taken in order

    @cached_property
    def shown(self) -> list[str]:
        """Each exemplar as a prompt shows it, followed by an empty line."""
        template = self.exemplar_template or self.template
        return [f"{template.format(question=exemplar.question)} {exemplar.target}\n\n" for exemplar in self.exemplars]

    def copies_of(self, question: str) -> Collection[int]:
        """The indexes of the exemplars that ask this question."""
        return self._by_question.get(_bare(question), ())

    @cached_property
    def _by_question(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, exemplar in enumerate(self.exemplars):
            indexes.setdefault(_bare(exemplar.question), []).append(index)
        return indexes

    def order(self, position: int, k: int) -> Iterator[int]:
        """The exemplars' indexes, in order of use for the item at `position`."""
        pool = len(self.exemplars)
        if not (self.drawn and 0 < k <= pool):
            return iter(range(pool))
        first = draw(pool, k, position)
        return chain(first, (index for index in range(pool) if index not in first))

    def weight(self, positions: Iterable[int], k: int) -> float:
        """The total length of these items' `k` exemplars each, in units of the mean exemplar's characters."""
        shown = self.exemplar_template or self.template
        lengths = [len(shown.format(question=exemplar.question) + exemplar.target) for exemplar in self.exemplars]
        total = sum(lengths[index] for position in positions for index in islice(self.order(position, k), k))
        return total and total * len(lengths) / sum(lengths)


Layouts = dict[Style, Layout]


class Provenance(Frozen):
    source: str
    n_items: int  # before `limit`
    items_sha256: str
    exemplars_sha256: str
    warnings: tuple[str, ...] = ()


class Dataset(Frozen):
    items: tuple[Item, ...]
    layouts: dict[str, Layouts]  # by subtask
    provenance: Provenance

    def with_items(self, items: Iterable[Item]) -> Self:
        return self.model_copy(update={"items": tuple(items)})

    def with_item_ids(self, ids: Iterable[str]) -> Self:
        wanted = set(ids)
        return self.with_items(item for item in self.items if item.id in wanted)

    def weight(self, style: Style, k: int) -> float:
        """The mean length of an item's `k` exemplars, in units of the mean exemplar."""
        weights = (
            layouts[style].weight((item.position for item in self.items if item.subtask == subtask), k)
            for subtask, layouts in self.layouts.items()
        )
        return sum(weights) / len(self.items)
