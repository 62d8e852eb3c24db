"""The report's tables and figures, in the page's order. The rules read this, so it imports nothing."""

DECISION = (
    "intervals",
    "frontier",
    "comparisons",
    "cost_rules",
    "acceptability",
    "pool",
    "equal_cost",
    "subtasks",
    "fields",
    "confidence",
)
RESULTS = (
    "by_model", "headline", "table1", "table3", "table5", "table6", "table7", "table11", "table12", "marginal_tc",
    "trend", "switches", "published", "reply_lengths",
)  # fmt: skip
VALIDATION = ("table2", "table4", "mvio", "validation_by_strategy", "validation", "prediction")
ALL = DECISION + RESULTS + VALIDATION
FIGURES = (
    "figure1_accuracy_vs_tokens",
    "figure3_exemplars",
    "figure4_model_size",
    "scaling_tokens",
    "scaling_flops",
    "scaling_curves",
)  # beside a Figure 2 for each strategy
