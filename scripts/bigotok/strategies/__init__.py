"""The strategies that a study can name."""

from importlib import import_module

from bigotok.strategies.base import Strategy

_NAMES = (
    "vanilla_io", "zeroshot_cot", "vanilla_fewshot", "fewshot_cot", "cot_sc", "adaptive_sc", "early_sc", "answer_only",
    "plan_and_solve", "concise_cot", "chain_of_draft", "least_to_most", "self_refine", "tree_of_thoughts",
    "confidence_sc",
)  # fmt: skip
STRATEGIES: dict[str, Strategy] = {name: import_module(f"{__name__}.{name}").STRATEGY for name in _NAMES}
