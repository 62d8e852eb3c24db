"""BIG-Bench Hard: Suzgun et al. (2023), "Challenging BIG-Bench Tasks and Whether Chain-of-Thought Can
Solve Them"."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any, ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks import exemplar_wheel, sources
from bigotok.benchmarks.base import Published
from bigotok.benchmarks.dataset import STEP, Exemplar, Item, Kind, Layout, Layouts, Style

TASKS = """
    boolean_expressions causal_judgement date_understanding disambiguation_qa dyck_languages
    formal_fallacies geometric_shapes hyperbaton logical_deduction_five_objects
    logical_deduction_seven_objects logical_deduction_three_objects movie_recommendation
    multistep_arithmetic_two navigate object_counting penguins_in_a_table
    reasoning_about_colored_objects ruin_names salient_translation_error_detection snarks
    sports_understanding temporal_sequences tracking_shuffled_objects_five_objects
    tracking_shuffled_objects_seven_objects tracking_shuffled_objects_three_objects web_of_lies
    word_sorting
""".split()  # noqa: SIM905
_ITEM_COUNTS = dict.fromkeys(TASKS, 250) | {"causal_judgement": 187, "penguins_in_a_table": 146, "snarks": 178}
_TWO_ANSWER_TASKS = {
    "boolean_expressions": ("true", "false"),
    "causal_judgement": ("yes", "no"),
    "formal_fallacies": ("valid", "invalid"),
    "navigate": ("yes", "no"),
    "sports_understanding": ("yes", "no"),
    "web_of_lies": ("yes", "no"),
}
_OPEN_ANSWER_TASKS: dict[str, Kind] = {
    "dyck_languages": "freeform",
    "multistep_arithmetic_two": "number",
    "object_counting": "number",
    "word_sorting": "freeform",
}
_OPTION = re.compile(r"^\([A-Z]\) ?(.*)$", re.MULTILINE)


class BBH(Published):
    """BBH's 27 tasks as subtasks, each with its three published exemplars."""

    task = "bbh"
    size = sum(_ITEM_COUNTS.values())
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": 3, "chains": 3}
    items_sha256 = "1acd0a7eb166c0f3aac7135f67c3f9a5ee7527d4f7c0205fcfdf6c4fc3214759"
    exemplars_sha256 = "bdf4ed691985bd0a4964c4c49253a10c32a904c633db38a6bc410b0573a0c6da"

    k: NonNegativeInt = 3
    hub: str = "SaylorTwift/bbh"

    def read(self) -> tuple[list[Item], dict[str, Layouts]]:
        items = [item for task in TASKS for item in self._items(task)]
        if file := sources.optional_file(self.path, "exemplars.json"):
            with sources.original_layout(file):
                entries = sources.read_json(file)
                return items, {task: _layouts(**entries[task]) for task in TASKS}
        return items, {task: _wheel_layouts(task) for task in TASKS}

    def _items(self, task: str) -> list[Item]:
        if self.path:
            subfolders = (self.path / "tasks", self.path / "bbh")
            folder = next((subfolder for subfolder in subfolders if subfolder.is_dir()), self.path)
            file = folder / f"{task}.json"
            source = str(file)
            with sources.original_layout(file):
                rows = list(sources.read_json(file)["examples"])
        else:
            source = f"{self.hub} ({task})"
            rows = sources.read_hub(self.hub, task, "test", ("input", "target"))
        self.check_count(source, len(rows), _ITEM_COUNTS[task])
        items = []
        for position, row in enumerate(rows):
            with sources.original_layout(f"{source}, item {position + 1}"):
                items.append(make_item(task, position, row["input"], row["target"]))
        return items


def make_item(task: str, position: int, question: str, target: str) -> Item:
    """Return an item with its task's kind of answer. One whose gold is no option is flagged, and stays in."""
    kind: Kind
    gold = target
    choices = None
    flag = None
    if task in _TWO_ANSWER_TASKS:
        kind = "yesno"
        gold = target.lower()
        choices = _TWO_ANSWER_TASKS[task]
    elif task in _OPEN_ANSWER_TASKS:
        kind = _OPEN_ANSWER_TASKS[task]
    else:
        kind = "choice"
        choices = tuple(_OPTION.findall(question.rpartition("Options:")[2]))
        if target not in [f"({letter})" for letter in ascii_uppercase[: len(choices)]]:
            flag = f"gold {target!r} matches no option"
        else:
            gold = target[1]
            flag = "the question is cut off after one option" if len(choices) == 1 else None
    return Item(
        id=f"{task}/{position}",
        subtask=task,
        position=position,
        question=question,
        gold=gold,
        kind=kind,
        choices=choices,
        flag=flag,
    )


def _wheel_layouts(task: str) -> Layouts:
    description, answer_only = exemplar_wheel.read_task(f"bbh/fewshot/{task}")
    _, worked = exemplar_wheel.read_task(f"bbh/cot_fewshot/{task}")
    return _layouts(description, answer_only, worked)


def _layouts(description: str, answer_only: list[dict[str, Any]], cot: list[dict[str, Any]]) -> Layouts:
    """Build a task's three layouts. The parameters are named as the keys in exemplars.json are."""

    def layout(cue: str, rows: list[dict[str, Any]]) -> Layout:
        exemplars = tuple(Exemplar(question=row["input"], target=row["target"]) for row in rows)
        return Layout(template="Q: {question}\nA:" + cue, system=description, exemplars=exemplars)

    return {
        "direct": layout("", answer_only),
        "zeroshot_cot": layout(f" {STEP}", []),
        "chains": layout(f" {STEP}\n", cot),
    }
