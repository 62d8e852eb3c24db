"""What the methods cite for each built-in strategy and benchmark. The entries are in data/references.bib."""

import re
from typing import NamedTuple

from bigotok.files.paths import PACKAGE

PAPER = "sypherd2025"
STRATEGY_SOURCES = {
    "answer_only": ("suzgun2023",),
    "zeroshot_cot": ("kojima2022",),
    "concise_cot": ("renze2024",),
    "chain_of_draft": ("xu2025",),
    "plan_and_solve": ("wang2023plan",),
    "vanilla_fewshot": ("brown2020",),
    "fewshot_cot": ("wei2022",),
    "cot_sc": ("wang2023consistency",),
    "adaptive_sc": ("aggarwal2023",),
    "early_sc": ("li2024",),
    "confidence_sc": ("taubenfeld2025", "fu2025"),
    "self_refine": ("madaan2023",),
    "least_to_most": ("zhou2023",),
    "tree_of_thoughts": ("yao2023",),
}


class BenchmarkFacts(NamedTuple):
    split: str
    exemplars: str  # where they come from
    sources: tuple[str, ...] = ()


BENCHMARK_FACTS = {
    "gsm8k": BenchmarkFacts("test", "train; chains from Wei et al.", ("cobbe2021",)),
    "bbh": BenchmarkFacts("test", "its authors'", ("suzgun2023",)),
    "mmlu": BenchmarkFacts("validation", "dev; chains from Flan", ("hendrycks2021mmlu",)),
    "math500": BenchmarkFacts("test", "model-written", ("hendrycks2021math", "lightman2023")),
    "aime2024": BenchmarkFacts("all", "model-written"),
    "aime2025": BenchmarkFacts("all", "model-written"),
    "gpqa_diamond": BenchmarkFacts("diamond", "model-written", ("rein2023",)),
    "mmlu_pro": BenchmarkFacts("test", "validation", ("wang2024mmlupro",)),
    "arithmetic": BenchmarkFacts("generated", "generated"),
    "whereabouts": BenchmarkFacts("generated", "generated"),
}


class Reference(NamedTuple):
    bibtex: str
    authors: str  # as they are cited, such as "Wei et al."
    year: str
    title: str


def read_references() -> dict[str, Reference]:
    """Return the shipped entries by key. They are set apart by empty lines, and have a field on each line."""
    references = {}
    for entry in (PACKAGE / "data" / "references.bib").read_text(encoding="utf-8").strip().split("\n\n"):
        key = entry.partition("{")[2].partition(",")[0]
        fields = dict(re.findall(r"(?m)^ +(\w+) = \{(.*)\},$", entry))
        names = [author.partition(",")[0] for author in fields["author"].split(" and ")]
        authors = " and ".join(names) if len(names) < 3 and "others" not in names else f"{names[0]} et al."
        references[key] = Reference(entry, authors, fields["year"], fields["title"].strip("{}"))
    return references
