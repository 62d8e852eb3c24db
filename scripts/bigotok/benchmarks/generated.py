"""Tasks that are made from a seed and need no download."""

import random
from abc import abstractmethod
from typing import ClassVar, NamedTuple

from pydantic import NonNegativeInt

from bigotok.benchmarks.base import Benchmark, provenance_of
from bigotok.benchmarks.dataset import Dataset, Item, Kind, Layouts
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.errors import BigotokError
from bigotok.files.hashing import seed_from

NAMES = (
    "Ada", "Ben", "Cora", "Dan", "Eva", "Finn", "Gina", "Hugo", "Ivy", "Jack", "Kate", "Leo", "Mia", "Noah",
    "Olga", "Paul", "Rosa", "Sam", "Tina", "Victor",
)  # fmt: skip
MAX_REPEATS = 1000  # duplicates in a row, after which the task is taken to have no further problems


class Problem(NamedTuple):
    """A generated question with its solution, which can serve as an item or as an exemplar."""

    question: str
    working: str  # the chain, without its closing sentence
    answer: str  # as an exemplar gives it
    gold: str
    choices: tuple[str, ...] | None = None


class Generated(Benchmark):
    """A benchmark of distinct problems that are generated from the seed. `limit` takes the first of them."""

    kind: ClassVar[Kind]
    size = 200

    k: NonNegativeInt = 4

    @abstractmethod
    def problem(self, rng: random.Random) -> Problem: ...

    def expected_items(self) -> int:
        return self.limit or self.size

    def load(self, seed: int, exemplars: int) -> Dataset:
        """Generate the items and the exemplars from separate seeds, so that `k` changes no item."""
        problems = self._distinct_problems(seed, "items", self.expected_items())
        items = [self._item(position, problem) for position, problem in enumerate(problems)]
        # One spare, for an item that happens to be among the exemplars.
        worked_problems = self._distinct_problems(seed, "exemplars", exemplars + 1)
        layouts = {self.task: self._layouts(worked_problems)}
        return Dataset(items=tuple(items), layouts=layouts, provenance=provenance_of("generated", items, layouts))

    def _item(self, position: int, problem: Problem) -> Item:
        return Item(
            id=f"{self.task}/{position}",
            subtask=self.task,
            position=position,
            question=problem.question,
            gold=problem.gold,
            kind=self.kind,
            choices=problem.choices,
        )

    def _distinct_problems(self, seed: int, purpose: str, count: int) -> list[Problem]:
        rng = random.Random(seed_from(seed, self.task, purpose))
        problems: dict[str, Problem] = {}
        repeats = 0
        while len(problems) < count:
            problem = self.problem(rng)
            repeats = repeats + 1 if problem.question in problems else 0
            problems.setdefault(problem.question, problem)
            if repeats > MAX_REPEATS:
                raise BigotokError(
                    f"{self.task} has only about {len(problems)} different {purpose} at this difficulty, "
                    f"and {count} are needed. Raise the difficulty, or lower `limit` or `k`."
                )
        return list(problems.values())

    def _layouts(self, problems: list[Problem]) -> Layouts:
        examples = [(problem.question, problem.working, problem.answer) for problem in problems]
        return worked_layouts(None, examples, cue_in_chains=False)
