"""What a reader should know beside an accuracy: replies that were cut off or unreadable, and items left out."""

from collections.abc import Iterator

import pandas as pd

from bigotok.analysis.summary import PAIR

NOTABLE = 10.0  # percent of replies
_FAVOUR = 5.0  # points: the gap in near misses from which scoring is said to favour one strategy
_BILLING_TOLERANCE = 0.1  # of the cost that the model's price gives
RETRY = "To ask again for what was refused, first run `bigotok store delete MODEL --refusals`"
_SHARES = (  # a column of the summary, what it is a percentage of, and what follows from it
    ("cut_off", "of the outputs ran to the cap", "they are scored and charged as they stand; see max_tokens"),
    (
        "cut_off_thinking",
        "of the outputs used up max_tokens while thinking",
        "they have no answer; raise max_tokens, or lower `think` or `effort`",
    ),
    ("looped", "of the outputs looped and were stopped", "Table 6 shows what they would have cost at the cap"),
    ("unparsed", "of the items got no readable answer", "those count as wrong"),
)


def accuracy_cautions(cells: pd.DataFrame) -> list[str]:
    """A sentence for each thing that may have lowered these cells' accuracies, or thinned their items."""
    return [
        *_faulty_reply_cautions(cells),
        *_left_out_cautions(cells),
        *_refused_parameter_cautions(cells),
        *_routing_cautions(cells),
        *scoring_cautions(cells),
    ]


def _faulty_reply_cautions(cells: pd.DataFrame) -> Iterator[str]:
    for column, fault, cure in _SHARES:
        notable = cells[cells[column] >= NOTABLE]
        if notable.empty:
            continue
        worst = notable.sort_values(column).iloc[-1]
        yield (
            f"In {len(notable)} of {len(cells)} cells at least {NOTABLE:.0f}% {fault} "
            f"({worst[column]:.0f}% in {worst.model}/{worst.benchmark}/{worst.strategy}); {cure}."
        )


def _left_out_cautions(cells: pd.DataFrame) -> Iterator[str]:
    for cell in cells[cells.left_out > 0].drop_duplicates(PAIR).to_dict("records"):
        caution = (
            f"{cell['left_out']:.0f} items are left out of all of {cell['model']}'s cells on {cell['benchmark']}, "
            f"and do not count as wrong: {cell['left_out_why']}."
        )
        yield f"{caution} {RETRY}." if "refused" in cell["left_out_why"] else caution


def _refused_parameter_cautions(cells: pd.DataFrame) -> Iterator[str]:
    for model, affected in cells.dropna(subset="dropped").groupby("model", sort=False):
        names = ", ".join(_distinct_names(affected.dropped))
        yield f"The server of {model} refused these parameters, so {len(affected)} cells ran with its own: {names}."


def _distinct_names(lists: pd.Series) -> list[str]:
    """The names in a column of comma-separated lists, sorted."""
    return sorted({name for names in lists.dropna() for name in names.split(", ")})


def scoring_cautions(cells: pd.DataFrame) -> list[str]:
    """Sentences on wrong replies that look right, and on the strategies that this favours."""
    cautions = []
    for benchmark, noted in cells.dropna(subset="near_miss_note").groupby("benchmark", sort=False):
        worst = noted.sort_values("near_misses").iloc[-1]
        others = f" (and {len(noted) - 1} more of its cells)" if len(noted) > 1 else ""
        cautions.append(
            f"Scoring may be at fault on {benchmark}. In {worst.model}/{worst.strategy}{others}, {worst.near_miss_note}"
        )
        rivals = cells[(cells.benchmark == benchmark) & (cells.model == worst.model)].dropna(subset="near_misses")
        favoured = rivals.sort_values("near_misses").iloc[0]
        if worst.near_misses - favoured.near_misses >= _FAVOUR:
            cautions.append(
                f"Scoring favours {favoured.strategy} over {worst.strategy}: such replies cost the first "
                f"{favoured.near_misses:.0f} points, and the second {worst.near_misses:.0f}."
            )
            if "answer_pattern:" in worst.near_miss_note:
                cautions[-1] += " A pattern applies to every strategy, so end it with `|answer is (.+)` for the others."
    return cautions


def _routing_cautions(cells: pd.DataFrame) -> list[str]:
    """A sentence for each model that a router spread over several hosts, or billed otherwise than its price."""
    cautions = []
    for model, model_cells in cells.groupby("model", sort=False):
        hosts = _distinct_names(model_cells.hosts)
        if len(hosts) > 1:
            cautions.append(
                f"The calls to {model} went to {len(hosts)} hosts, which may differ in quantisation and price: "
                f"{', '.join(hosts)}. To pin one, set "
                f"`extra_body: {{provider: {{order: [HOST], allow_fallbacks: false}}}}`."
            )
        costs = model_cells[["billed_usd", "cost_usd"]].dropna().astype(float).sum()
        if costs.cost_usd and abs(costs.billed_usd / costs.cost_usd - 1) > _BILLING_TOLERANCE:
            cautions.append(
                f"The server of {model} billed {costs.billed_usd / costs.cost_usd:.2f} times what its `price` gives. "
                "Money is compared at that `price`, so correct it."
            )
    return cautions


def judge_totals(cells: pd.DataFrame) -> list[str]:
    """Sentences on what the judges took, and on how each did in its trial."""
    judged = cells[cells.judge_calls.notna()]
    if judged.empty:
        return []
    items = (judged.n_items + judged.left_out).astype(float)
    calls = (judged.judge_calls * items).sum(skipna=False)
    tokens = (judged.judge_tokens * items).sum(skipna=False)
    usd = (judged.judge_cost_usd * items).sum(skipna=False)

    parts = [f"{calls:,.0f} calls"]
    if pd.notna(tokens):
        parts.append(f"{tokens:,.0f} tokens")
    if pd.notna(usd):
        parts.append(f"${usd:.4g}")
    trials = judged.dropna(subset="judge_trial").drop_duplicates("benchmark")
    return [
        f"Judging took {', '.join(parts)}, none of which is charged to a strategy.",
        *(f"{row.benchmark}: {row.judge_trial}" for row in trials.itertuples()),
    ]
