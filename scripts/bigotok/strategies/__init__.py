"""The strategies that a study can name."""

from bigotok.strategies import adaptive_sc, cot_sc, early_sc, fewshot_cot, vanilla_fewshot, vanilla_io, zeroshot_cot
from bigotok.strategies.base import Strategy

_MODULES = (vanilla_io, zeroshot_cot, vanilla_fewshot, fewshot_cot, cot_sc, adaptive_sc, early_sc)
STRATEGIES: dict[str, Strategy] = {module.STRATEGY.name: module.STRATEGY for module in _MODULES}
