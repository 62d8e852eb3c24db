"""The names and the order of the report's tables and figures. The rules read this, so it imports nothing."""

# The tables, grouped by the step that writes them: `decide`, `tabulate` and `validate`.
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
    "trend", "switches", "published", "reply_lengths", "gpu_hours", "table8", "table9", "claim", "paper_claims",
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
    "claim",
)  # beside a Figure 2 for each strategy


# The paper's tables and figures, in its own order.
PAPER_ORDER = (
    "table1", "table2", "figure1", "headline", "table3", "table4", "mvio", "figure2", "table5", "table6",
    "reply_lengths", "paper_claims", "table7", "gpu_hours", "table8", "table9", "table10", "table11", "table12",
    "figure3", "figure4",
)  # fmt: skip
# Those that hold no results, each with its title and where its content is.
NOT_RESULTS = {
    "table10": ("Table 10: licences", "it lists the licences of what the authors used, and holds no result"),
}
_ROUNDED = "the printed Table {} from which it is computed is rounded"
# How each exhibit differs from what the paper prints, in a report of the published tables themselves.
DIFFERENCES = {
    "table1": "Formulas are expanded, so the paper's O(pk) reads O(k*p).",
    "table2": f"The paper prints the ratio of means. It can differ by 0.1, as {_ROUNDED.format(6)}.",
    "figure1": "It is redrawn from Table 6, with trend lines fitted afresh.",
    "headline": (
        "The paper gives average TC as a ratio of means, and marginal TC as a mean of ratios. Its 6701.8 comes out as "
        f"6551.8, as {_ROUNDED.format(6)}."
    ),
    "table3": "The values that were run stand beside the paper's column, those of each strategy's original paper.",
    "table5": "These are the printed figures.",
    "figure2": "Each is derived from the strategy's formula, and not copied from the paper's diagrams.",
    "table6": "Average TC is recomputed from the rounded tokens and accuracies, so its last digit can differ.",
    "table7": f"Ten of the twelve costs are below the printed ones, each by under 0.1%, as {_ROUNDED.format(6)}.",
    "table11": (
        "The paper prints ratios of means: 117.2, 1621.5, 30.5 and 553.8. Those come out exactly if the means over "
        "the three models are rounded to one decimal before they are divided. Here they are not rounded."
    ),
}
