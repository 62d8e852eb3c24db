"""The cost rules. They need numpy alone, since a race applies them inside a generation job."""

from importlib import import_module

from bigotok.analysis.cost_rules.base import CostRule

_NAMES = ("total", "prompt_once", "output", "money")  # each is a module here that defines RULE
RULES: dict[str, CostRule] = {name: import_module(f"{__name__}.{name}").RULE for name in _NAMES}
