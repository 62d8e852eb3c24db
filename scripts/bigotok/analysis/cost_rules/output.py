"""Output tokens alone."""

from bigotok.analysis.cost_rules.base import CostRule

RULE = CostRule(
    title="output tokens only",
    unit="output tokens",
    of_calls=lambda usage: usage.measured("out"),
    of_summary=lambda row: row.tokens_out,
    item_columns=("tokens_out",),
)
