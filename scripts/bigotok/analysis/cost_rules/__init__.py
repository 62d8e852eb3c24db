"""The cost rules. They need numpy alone, since a race applies them inside a generation job."""

from importlib import import_module

import numpy as np

from bigotok.analysis.cost_rules.base import CostRule, Usage

_NAMES = ("total", "prompt_once", "output", "money", "flops")  # each is a module here that defines RULE
RULES: dict[str, CostRule] = {name: import_module(f"{__name__}.{name}").RULE for name in _NAMES}


def call_costs(usage: Usage) -> dict[str, np.ndarray]:
    """Each call's share of its item's cost, under each rule."""
    weights = usage.weights
    return {name: rule.of_calls(usage) * weights for name, rule in RULES.items()}
