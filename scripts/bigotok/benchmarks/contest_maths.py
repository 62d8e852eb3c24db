"""MATH-500 (Hendrycks et al., 2021, as chosen by Lightman et al., 2023), and the AIME of 2024 and 2025.

None of them comes with exemplars. Those here are model-written.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks.dataset import Layouts, Style
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.benchmarks.tabled import Tabled
from bigotok.files.tabular.table import Row

_SYSTEM = r"Solve the problem. Put the final answer in \boxed{}."
# Each is a question, its working and its answer.
_EXEMPLARS = (
    (
        "The roots of $x^2 - 9x + 11 = 0$ are $r$ and $s$. Find $r^2 + s^2$.",
        r"By Vieta's formulas $r + s = 9$ and $rs = 11$. So $r^2 + s^2 = (r + s)^2 - 2rs = 81 - 22 = 59$.",
        r"$\boxed{59}$",
    ),
    (
        "A bag holds 5 red and 4 green marbles. Two are drawn without replacement. What is the probability that their "
        "colors differ?",
        r"There are $\binom{9}{2} = 36$ pairs, and $5 \cdot 4 = 20$ of them have one of each color. The probability is "
        r"$\frac{20}{36} = \frac{5}{9}$.",
        r"$\boxed{\frac{5}{9}}$",
    ),
    (
        "What is the remainder when $7^{83}$ is divided by 100?",
        r"Since $7^4 = 2401 \equiv 1 \pmod{100}$ and $83 = 4 \cdot 20 + 3$, we get $7^{83} \equiv 7^3 \equiv 43$.",
        r"$\boxed{43}$",
    ),
    (
        "A chord of a circle of radius 7 lies 2 units from the center. How long is the chord?",
        r"The perpendicular from the center bisects the chord, so half of it is $\sqrt{7^2 - 2^2} = 3\sqrt{5}$.",
        r"$\boxed{6\sqrt{5}}$",
    ),
)


class _ContestMaths(Tabled):
    columns: ClassVar[Mapping[str, tuple[str, ...]]] = {"question": ("problem", "question"), "answer": ("answer",)}
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": len(_EXEMPLARS), "chains": len(_EXEMPLARS)}

    k: NonNegativeInt = len(_EXEMPLARS)

    def fields(self, row: Row) -> dict[str, Any]:
        return {
            "id": row.text("unique_id") or row.text("id"),
            "question": self.required_text(row, "question"),
            "gold": self.required_text(row, "answer"),
            "kind": "math",
        }

    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]:
        return dict.fromkeys(subtasks, worked_layouts(_SYSTEM, _EXEMPLARS))


class Math500(_ContestMaths):
    """500 problems from MATH's test split, with their subjects as subtasks."""

    task = "math500"
    size = 500
    pinned = "6e4ed1a2a79af7d8630a6b768ec859cb5af4d3be"

    hub: str = "HuggingFaceH4/MATH-500"

    def fields(self, row: Row) -> dict[str, Any]:
        return super().fields(row) | {"subtask": row.text("subject") or row.text("type")}


class Aime2024(_ContestMaths):
    """The 30 problems of the American Invitational Mathematics Examination of 2024."""

    task = "aime2024"
    size = 30
    split = "train"
    pinned = "8d88b2876a82a080e2f172cc9b25d0d9d2cb4792"

    hub: str = "Maxwell-Jia/AIME_2024"


class Aime2025(_ContestMaths):
    """The 30 problems of the American Invitational Mathematics Examination of 2025."""

    task = "aime2025"
    size = 30
    pinned = "563bb8404243c5f09de6ec262f2db674fe5bce9b"

    hub: str = "math-ai/aime25"
