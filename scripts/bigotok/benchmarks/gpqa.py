"""GPQA Diamond (Rein et al., 2023). The hub's copy is gated. The exemplars here are model-written."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, ClassVar

from pydantic import NonNegativeInt

from bigotok.benchmarks.custom.options import shuffled, with_options
from bigotok.benchmarks.dataset import Layouts, Style
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.benchmarks.tabled import CHOICE_SYSTEM, Tabled
from bigotok.files.tabular.table import Row

_OPTIONS = ("correct_answer", "incorrect_answer_1", "incorrect_answer_2", "incorrect_answer_3")
# Each is a question, its options, its working and its answer.
_EXEMPLARS = (
    (
        "A particle's kinetic energy is a quarter of its rest energy. How fast is it moving?",
        ("0.25c", "0.45c", "0.60c", "0.80c"),
        "Its total energy is 1.25 times its rest energy, so its Lorentz factor is 1.25, and v/c = sqrt(1 - 0.64).",
        "(C)",
    ),
    (
        "How many signals does the proton-decoupled carbon-13 NMR spectrum of 1,3-dichlorobenzene have?",
        ("4", "2", "6", "3"),
        "A mirror plane through C2 and C5 makes C1 equivalent to C3, and C4 to C6. That leaves four environments.",
        "(A)",
    ),
    (
        "A recessive autosomal disease affects 1 in 2500 people in a population at Hardy-Weinberg equilibrium. About "
        "what share are carriers?",
        ("1 in 1250", "1 in 100", "1 in 50", "1 in 25"),
        "The allele's frequency is sqrt(1/2500) = 0.02. Carriers make up 2 x 0.98 x 0.02 = 0.039 of the population.",
        "(D)",
    ),
    (
        "A star has twice the surface temperature of the Sun and half its radius. What is its luminosity, in Suns?",
        ("1", "4", "8", "16"),
        "Luminosity goes as the radius squared times the fourth power of the temperature, which gives 16 / 4 = 4.",
        "(B)",
    ),
)


class GPQADiamond(Tabled):
    """Graduate-level science questions. The table has the right option in its own column, so options are shuffled."""

    task = "gpqa_diamond"
    size = 198
    config = "gpqa_diamond"
    split = "train"
    pinned = "633f5ee89ab8ad4522a9f850766b73f62147ffdd"
    columns: ClassVar[Mapping[str, tuple[str, ...]]] = {name: (name,) for name in ("question", *_OPTIONS)}
    max_exemplars: ClassVar[Mapping[Style, int]] = {"direct": len(_EXEMPLARS), "chains": len(_EXEMPLARS)}

    k: NonNegativeInt = len(_EXEMPLARS)
    hub: str = "Idavidrein/gpqa"

    def fields(self, row: Row) -> dict[str, Any]:
        right, *wrong = [self.required_text(row, name) for name in _OPTIONS]
        options = shuffled([right, *wrong])
        return {
            "id": row.text("record_id"),
            "subtask": row.text("high_level_domain"),
            "question": with_options(self.required_text(row, "question"), options),
            "gold": ascii_uppercase[options.index(right)],
            "kind": "choice",
            "choices": options,
        }

    def layouts(self, subtasks: Sequence[str]) -> dict[str, Layouts]:
        worked = [
            (with_options(question, options), working, answer) for question, options, working, answer in _EXEMPLARS
        ]
        return dict.fromkeys(subtasks, worked_layouts(CHOICE_SYSTEM, worked))
