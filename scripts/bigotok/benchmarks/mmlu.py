"""MMLU's validation split: Hendrycks et al. (2021), "Measuring Massive Multitask Language Understanding".

The worked chains are Flan's (Chung et al., 2022), defects included, as the paper used them.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks import exemplar_wheel, sources
from bigotok.benchmarks.base import Published
from bigotok.benchmarks.dataset import STEP, Exemplar, Item, Layout, Layouts, Style

# Validation items in each subject.
SUBJECTS = {
    "abstract_algebra": 11, "anatomy": 14, "astronomy": 16, "business_ethics": 11,
    "clinical_knowledge": 29, "college_biology": 16, "college_chemistry": 8,
    "college_computer_science": 11, "college_mathematics": 11, "college_medicine": 22,
    "college_physics": 11, "computer_security": 11, "conceptual_physics": 26, "econometrics": 12,
    "electrical_engineering": 16, "elementary_mathematics": 41, "formal_logic": 14, "global_facts": 10,
    "high_school_biology": 32, "high_school_chemistry": 22, "high_school_computer_science": 9,
    "high_school_european_history": 18, "high_school_geography": 22,
    "high_school_government_and_politics": 21, "high_school_macroeconomics": 43,
    "high_school_mathematics": 29, "high_school_microeconomics": 26, "high_school_physics": 17,
    "high_school_psychology": 60, "high_school_statistics": 23, "high_school_us_history": 22,
    "high_school_world_history": 26, "human_aging": 23, "human_sexuality": 12, "international_law": 13,
    "jurisprudence": 11, "logical_fallacies": 18, "machine_learning": 11, "management": 11,
    "marketing": 25, "medical_genetics": 11, "miscellaneous": 86, "moral_disputes": 38,
    "moral_scenarios": 100, "nutrition": 33, "philosophy": 34, "prehistory": 35,
    "professional_accounting": 31, "professional_law": 170, "professional_medicine": 31,
    "professional_psychology": 69, "public_relations": 12, "security_studies": 27, "sociology": 22,
    "us_foreign_policy": 11, "virology": 18, "world_religions": 19,
}  # fmt: skip
_LETTERS = ("A", "B", "C", "D")
_DEV_ITEMS = 5
_DIRECT = "Question: {question}\nAnswer:"


class MMLU(Published):
    """MMLU's 57 subjects as subtasks. Exemplars with a bare answer are each subject's five `dev` items."""

    task = "mmlu"
    size = sum(SUBJECTS.values())
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": _DEV_ITEMS, "chains": 5}
    items_sha256 = "9bf47724d0a148856e0fa1739a9fd21fe922f656110e0e95502fd08b8ac56d61"
    exemplars_sha256 = "1da1626b218f690d7d168df6953deeb9a66b7d3415bdc9c6bf8ca403719e1cd3"

    k: NonNegativeInt = 4
    hub: str = "cais/mmlu"

    def read(self) -> tuple[list[Item], dict[str, Layouts]]:
        items = [item for name, count in SUBJECTS.items() for item in self._split(name, "validation", count)]
        chains = self._chains()
        return items, {subject: self._layouts(subject, chains[subject]) for subject in SUBJECTS}

    def _layouts(self, subject: str, chains: Layout) -> Layouts:
        topic = subject.replace("_", " ")
        system = f"The following are multiple choice questions (with answers) about {topic}.\n\n"
        dev = self._split(subject, "dev", _DEV_ITEMS)
        answered = tuple(Exemplar(question=item.question, target=f"({item.gold})") for item in dev)
        return {
            "direct": Layout(template=_DIRECT, system=system, exemplars=answered),
            "zeroshot_cot": Layout(template=f"{_DIRECT} {STEP}", system=system),
            "chains": chains,
        }

    def _split(self, subject: str, split: str, count: int) -> list[Item]:
        if self.path:
            short_split = split[:3]  # the original files have "val" and "dev"
            file = self.path / short_split / f"{subject}_{short_split}.csv"
            source = str(file)
            rows = sources.read_csv(file, ("question", *_LETTERS, "answer"))
            rows = [{**row, "choices": [row[letter] for letter in _LETTERS]} for row in rows]
        else:
            source = f"{self.hub} ({subject}, {split})"
            rows = sources.read_hub(self.hub, subject, split, ("question", "choices", "answer"))
        self.check_count(source, len(rows), count)
        items = []
        for position, row in enumerate(rows):
            with sources.original_layout(f"{source}, item {position + 1}"):
                items.append(_item(subject, position, row))
        return items

    def _chains(self) -> dict[str, Layout]:
        if file := sources.optional_file(self.path, "cot_exemplars.json"):
            with sources.original_layout(file):
                entries = sources.read_json(file)
                return {subject: _chain_layout(**entries[subject]) for subject in SUBJECTS}
        return {
            subject: _chain_layout(*exemplar_wheel.read_task(f"mmlu/flan_cot_fewshot/mmlu_{subject}"))
            for subject in SUBJECTS
        }


def _item(subject: str, position: int, row: sources.Record) -> Item:
    letter_by_index = dict(enumerate(_LETTERS))
    gold = letter_by_index.get(row["answer"], row["answer"])  # the hub has an index, and the original files a letter
    if gold not in _LETTERS:
        raise ValueError(f"the answer {gold!r} is not one of A, B, C, D")
    options = "; ".join(f"({letter}) {text}" for letter, text in zip(_LETTERS, row["choices"], strict=True))
    return Item(
        id=f"{subject}/{position}",
        subtask=subject,
        position=position,
        question=f"{row['question'].strip()}\n{options}",
        gold=gold,
        kind="choice",
        choices=tuple(row["choices"]),
    )


def _chain_layout(description: str, exemplars: list[dict[str, Any]]) -> Layout:
    return Layout(
        template=f"{_DIRECT} {STEP}",
        system=description,
        exemplars=tuple(Exemplar(question=row["question"].strip(), target=row["target"]) for row in exemplars),
        exemplar_template=_DIRECT,
    )
