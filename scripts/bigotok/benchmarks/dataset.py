"""What a loaded benchmark consists of."""

import random
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, Self

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.calls.completion import Role
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import seed_from

Kind = Literal["number", "choice", "label", "yesno", "freeform", "math", "json", "set"]
# How a question is put: for a bare answer, with "Let's think step by step.", or after worked chains.
Style = Literal["direct", "zeroshot_cot", "chains"]

STEP = "Let's think step by step."
NO_REFERENCE = "the `answer_from` cell gave no answer"  # an item's flag; the item then has no score in any cell


class Turn(NamedTuple):
    role: Role
    content: str


class Logged(NamedTuple):
    """A call from production's log, as JSON text, which keeps the order of its keys."""

    request: str  # without its model
    response: str


class Item(Frozen):
    """One question of a benchmark, with what is needed to ask it and to score a reply."""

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
    group: str | None = None  # items of one group, such as the questions on one passage, are not independent
    logged: Logged | None = None
    marks: dict[str, float] | None = None  # a person's, by a reply's key; None unless the benchmark has `reviews`

    @property
    def golds(self) -> tuple[str, ...]:
        return self.gold, *self.also_gold

    @property
    def options(self) -> int | None:
        """How many answers there are to choose one from, or None if the answer is open or a set."""
        if self.kind == "set":
            return None
        if self.kind == "yesno":
            return 2
        return len(self.choices) if self.choices else None


class Exemplar(Frozen):
    question: str
    target: str


@lru_cache(maxsize=16384)
def _without_spacing(question: str) -> str:
    """Return the text without the spacing and option separators in which two copies of a question differ."""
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
        """Return the indexes of the exemplars that ask this question."""
        return self._by_question.get(_without_spacing(question), ())

    @cached_property
    def _by_question(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, exemplar in enumerate(self.exemplars):
            indexes.setdefault(_without_spacing(exemplar.question), []).append(index)
        return indexes

    def order(self, position: int, k: int, draw: int = 0) -> Iterator[int]:
        """Return all the exemplars' indexes, in order of use for the item at `position`.

        Draw 0 is the benchmark's own choice. Any other is a random one, in a random order.
        """
        pool_size = len(self.exemplars)
        if not ((self.drawn or draw) and 0 < k <= pool_size):
            return iter(range(pool_size))
        if draw:
            drawn = _redraw_exemplars(pool_size, k, seed_from("draw", draw, position if self.drawn else 0))
        else:
            drawn = _draw_exemplars(pool_size, k, position)
        spares = (index for index in range(pool_size) if index not in drawn)
        return chain(drawn, spares)

    def weight(self, positions: Iterable[int], k: int, draw: int = 0) -> float:
        """Return the total length of the `k` exemplars of each of these items, where the mean exemplar's is 1."""
        template = self.exemplar_template or self.template
        lengths = [len(template.format(question=exemplar.question) + exemplar.target) for exemplar in self.exemplars]
        total = sum(lengths[index] for position in positions for index in islice(self.order(position, k, draw), k))
        return total * len(lengths) / sum(lengths) if total else 0


Layouts = dict[Style, Layout]


def _draw_exemplars(pool_size: int, k: int, position: int) -> list[int]:
    """Return the indexes of an item's `k` exemplars, as the paper drew them for GSM8K.

    One generator serves the whole file. It draws twice for each item, and the second draw is kept. So an item's
    exemplars depend only on its position, and not on `limit`.
    """
    rng, draws = _draws_so_far(pool_size, k)
    while len(draws) <= position:
        rng.sample(range(pool_size), k)
        draws.append(rng.sample(range(pool_size), k))
    return draws[position]


@lru_cache(maxsize=256)
def _redraw_exemplars(pool_size: int, k: int, seed: int) -> list[int]:
    """Return `k` random indexes. Those for a smaller k are the first of those for a larger."""
    rng = random.Random(seed)
    drawn: dict[int, None] = {}
    while len(drawn) < k:
        drawn[int(rng.random() * pool_size)] = None  # of its methods, only `random` is the same in every Python
    return list(drawn)


@lru_cache(maxsize=32)
def _draws_so_far(pool_size: int, k: int) -> tuple[random.Random, list[list[int]]]:
    """Return the generator for these sizes and the list of its draws, which the caller extends."""
    return random.Random(1), []


class Provenance(Frozen):
    """Where a benchmark's data came from, with checksums that show whether two runs had the same."""

    source: str
    n_items: int  # before `limit`
    items_sha256: str
    exemplars_sha256: str
    warnings: tuple[str, ...] = ()
    coverage: str | None = None  # of a log: sentences on the share of its calls for which the items stand


class Dataset(Frozen):
    """A loaded benchmark: the items to score, and the layouts of their prompts."""

    items: tuple[Item, ...]
    layouts: dict[str, Layouts]  # by subtask
    provenance: Provenance

    def with_items(self, items: Iterable[Item]) -> Self:
        return self.model_copy(update={"items": tuple(items)})

    def with_item_ids(self, ids: Iterable[str]) -> Self:
        wanted = set(ids)
        return self.with_items(item for item in self.items if item.id in wanted)

    def weight(self, style: Style, k: int, draws: Collection[int] = (0,)) -> float:
        """Return the mean length of an item's `k` exemplars together, where the mean exemplar's is 1."""
        weights = []
        for subtask, layouts in self.layouts.items():
            positions = [item.position for item in self.items if item.subtask == subtask]
            weights += [layouts[style].weight(positions, k, draw) for draw in draws]
        return sum(weights) / len(self.items) / len(draws)
