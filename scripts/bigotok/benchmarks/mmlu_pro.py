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

# The cue and the closing sentence of a worked item, which the layout adds again.
_AROUND_WORKING = re.compile(r"^A: Let's think step by step\. *| *The answer is \(?[A-J]\)?\.?$")
# numpy prints an array without commas, as ['a' 'b'], which Python would read as the one entry 'ab'.
_QUOTES_WITHOUT_COMMA = re.compile(r"['\"]\s+['\"]")


class MMLUPro(Tabled):
    """Questions with up to ten options, with their categories as subtasks."""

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
        """Return the row's item, without the options "N/A" that pad a short list."""
        entries = row.entries("options")
        gold = self.required_text(row, "answer")
        if len(entries) == 1 and not _QUOTES_WITHOUT_COMMA.search(entries[0]):  # CSV has the list as one text
            entries = list_literal(entries[0]) or []
        options = tuple(option for option in entries if option != "N/A")
        letters = list(ascii_uppercase[: len(options)])
        if len(options) < 2 or gold not in letters:
            raise BigotokError(f"{row.place}: '{gold}' is the letter of none of its options. Restore the original.")
        return {
            "id": row.text("question_id"),
            "subtask": row.text("category"),
            "question": with_options(self.required_text(row, "question"), options),
            "gold": gold,
            "kind": "choice",
            "choices": options,
        }

    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]:
        """Return each category's layouts, which have no exemplars if a local copy lacks the validation split."""
        rows = self.table("validation").rows if self._has_validation() else []
        worked = defaultdict(list)
        for row in rows:
            fields = self.fields(row)
            working = _AROUND_WORKING.sub("", row.text("cot_content"))
            category = fields["subtask"] or self.task
            worked[category].append((fields["question"], working, f"({fields['gold']})"))
        return {subtask: worked_layouts(CHOICE_SYSTEM, worked[subtask]) for subtask in subtasks}

    def _has_validation(self) -> bool:
        return not self.path or any(file.name.startswith("validation") for file in self.data_files())
