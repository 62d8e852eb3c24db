"""Output tokens alone."""

from bigotok.analysis.cost_rules.base import CostRule

RULE = CostRule(
    "output tokens only",
    "output tokens",
    lambda usage: usage.measured("out"),
    lambda row: row.tokens_out,
    ("tokens_out",),
)
