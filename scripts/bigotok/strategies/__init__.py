"""The strategies that a study can name."""

from bigotok.strategies import cot_sc, fewshot_cot, vanilla_fewshot, vanilla_io, zeroshot_cot

STRATEGIES = {
    module.STRATEGY.name: module.STRATEGY for module in (vanilla_io, zeroshot_cot, vanilla_fewshot, fewshot_cot, cot_sc)
}
