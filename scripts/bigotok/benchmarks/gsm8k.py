"""GSM8K: Cobbe et al. (2021), "Training Verifiers to Solve Math Word Problems".

The worked chains are those of Wei et al. (2022).
"""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks import exemplar_wheel, sources
from bigotok.benchmarks.base import Published
from bigotok.benchmarks.dataset import STEP, Exemplar, Item, Layout, Layouts, Style

_COUNTS = {"test": 1319, "train": 7473}


class GSM8K(Published):
    """GSM8K's test split. Exemplars with a bare answer are drawn for each item from the training split."""

    task = "gsm8k"
    size = _COUNTS["test"]
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": _COUNTS["train"], "chains": 8}
    items_sha256 = "8613b7b80cc890a61647a021c65fae6314da71b7ef89f3b1036bdd99b19eb71d"
    exemplars_sha256 = "c876e59a482595ad4797c36caf2c05446d3b807bd920d2fad94a0c672d935a33"

    k: NonNegativeInt = 8
    hub: str = "openai/gsm8k"

    def read(self) -> tuple[list[Item], dict[str, Layouts]]:
        items = [
            Item(
                id=f"gsm8k/{position}",
                subtask="gsm8k",
                position=position,
                question=problem.question,
                gold=problem.target.replace(",", ""),
                kind="number",
            )
            for position, problem in enumerate(self._split("test"))
        ]
        layouts: Layouts = {
            "direct": Layout(template="Question: {question}\nAnswer:", exemplars=self._split("train"), drawn=True),
            "zeroshot_cot": Layout(template=f"Q: {{question}}\nA: {STEP}"),
            "chains": Layout(template="Q: {question}\nA:", exemplars=self._chains()),
        }
        return items, {"gsm8k": layouts}

    def _split(self, split: str) -> tuple[Exemplar, ...]:
        """Read a split's problems, each with its final number as the target."""
        fields = ("question", "answer")
        if self.path:
            file = self.path / f"{split}.jsonl"
            source = str(file)
            rows = sources.read_json_lines(file, fields)
        else:
            source = f"{self.hub} ({split})"
            rows = sources.read_hub(self.hub, "main", split, fields)
        self.check_count(source, len(rows), _COUNTS[split])
        problems = []
        for number, row in enumerate(rows, 1):
            with sources.original_layout(f"{source}, item {number}"):
                _, mark, target = row["answer"].rpartition("#### ")
                if not mark:
                    raise ValueError("the answer does not end in '#### NUMBER'")
                problems.append(Exemplar(question=row["question"], target=target.strip()))
        return tuple(problems)

    def _chains(self) -> tuple[Exemplar, ...]:
        if file := sources.optional_file(self.path, "cot_exemplars.json"):
            with sources.original_layout(file):
                return tuple(Exemplar(**row) for row in sources.read_json(file))
        _, rows = exemplar_wheel.read_task("gsm8k/gsm8k-cot")
        return tuple(Exemplar(**row) for row in rows)
