"""Every token of every call, as in the paper."""

from bigotok.analysis.cost_rules.base import CostRule

RULE = CostRule(
    title="all tokens",
    unit="tokens",
    of_calls=lambda usage: usage.measured("in") + usage.measured("out"),
    of_summary=lambda row: row.tokens_total,
    item_columns=("tokens_in", "tokens_out"),
)
