"""Every token of every call, as in the paper."""

from bigotok.analysis.cost_rules.base import CostRule

RULE = CostRule(
    "all tokens",
    "tokens",
    lambda usage: usage.measured("in") + usage.measured("out"),
    lambda row: row.tokens_total,
    ("tokens_in", "tokens_out"),
)
