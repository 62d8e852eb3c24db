"""MMLU-Pro (Wang et al., 2024). Each category's exemplars are its worked items in the validation split."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks.custom.options import list_literal, with_options
from bigotok.benchmarks.dataset import Layouts, Style
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.benchmarks.tabled import CHOICE_SYSTEM, Tabled
from bigotok.errors import BigotokError
from bigotok.files.tabular.table import Row

_AROUND_WORKING = re.compile(r"^A: Let's think step by step\. *| *The answer is \(?[A-J]\)?\.?$")


class MMLUPro(Tabled):
    task = "mmlu_pro"
    size = 12032
    pinned = "527feea0afed1de15a8c115abf7be4c912123315"
    columns: ClassVar[Mapping[str, tuple[str, ...]]] = {name: (name,) for name in ("question", "options", "answer")}
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": 5, "chains": 5}

    k: NonNegativeInt = 5
    hub: str = "TIGER-Lab/MMLU-Pro"

    def missing_exemplars(self, style: Style, k: int) -> str | None:
        if k and not self._has_validation():
            return "none. Make `path` a folder that has the validation split's file too, or set `k: 0`."
        return super().missing_exemplars(style, k)

    def fields(self, row: Row) -> dict[str, Any]:
        listed = row.entries("options")
        gold = self.text(row, "answer")
        if len(listed) == 1 and not re.search(
            r"['\"]\s+['\"]", listed[0]
        ):  # Python would join numpy's entries into one
            listed = list_literal(listed[0]) or []
        options = tuple(option for option in listed if option != "N/A")
        if len(options) < 2 or gold not in list(ascii_uppercase[: len(options)]):
            raise BigotokError(f"{row.place}: '{gold}' is the letter of none of its options. Restore the original.")
        about = {"id": row.text("question_id"), "subtask": row.text("category"), "kind": "choice", "choices": options}
        return about | {"question": with_options(self.text(row, "question"), options), "gold": gold}

    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]:
        worked = defaultdict(list)
        for row in self.table("validation").rows if self._has_validation() else ():
            fields = self.fields(row)
            working = _AROUND_WORKING.sub("", row.text("cot_content"))
            worked[fields["subtask"] or self.task].append((fields["question"], working, f"({fields['gold']})"))
        return {subtask: worked_layouts(CHOICE_SYSTEM, worked[subtask]) for subtask in subtasks}

    def _has_validation(self) -> bool:
        return not self.path or any(file.name.startswith("validation") for file in self.local_files())
