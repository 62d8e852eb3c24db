"""What a reader should know beside an accuracy: replies that were cut off or unreadable, and items left out."""

import pandas as pd

from bigotok.analysis.summary import PAIR

NOTABLE = 10.0  # percent of replies
_BILLING_TOLERANCE = 0.1
RETRY = "To ask again for what was refused, first run `bigotok store delete MODEL --refusals`"
_SHARES = (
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
    found = []
    for column, what, cure in _SHARES:
        if len(notable := cells[cells[column] >= NOTABLE]):
            worst = notable.sort_values(column).iloc[-1]
            found.append(
                f"In {len(notable)} of {len(cells)} cells at least {NOTABLE:.0f}% {what} "
                f"({worst[column]:.0f}% in {worst.model}/{worst.benchmark}/{worst.strategy}); {cure}."
            )
    for cell in cells[cells.left_out > 0].drop_duplicates(PAIR).to_dict("records"):
        found.append(
            f"{cell['left_out']:.0f} items are left out of all of {cell['model']}'s cells on {cell['benchmark']}, "
            f"and do not count as wrong: {cell['left_out_why']}." + f" {RETRY}." * ("refused" in cell["left_out_why"])
        )
    for model, own in cells.dropna(subset="dropped").groupby("model", sort=False):
        names = ", ".join(sorted({name for names in own.dropped for name in names.split(", ")}))
        found.append(f"The server of {model} refused these parameters, so {len(own)} cells ran with its own: {names}.")
    return found + _routing_cautions(cells)


def _routing_cautions(cells: pd.DataFrame) -> list[str]:
    """A sentence for each model that a router spread over several hosts, or billed otherwise than its price."""
    cautions = []
    for model, model_cells in cells.groupby("model", sort=False):
        hosts = sorted({host for names in model_cells.hosts.dropna() for host in names.split(", ")})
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
    """A sentence on what the judge took, if there was one."""
    if (judged := cells[cells.judge_calls.notna()]).empty:
        return []
    items = (judged.n_items + judged.left_out).astype(float)
    calls, tokens, usd = (
        (judged[f"judge_{name}"] * items).sum(skipna=False) for name in ("calls", "tokens", "cost_usd")
    )
    parts = [
        f"{calls:,.0f} calls",
        *[f"{tokens:,.0f} tokens"] * bool(pd.notna(tokens)),
        *[f"${usd:.4g}"] * bool(pd.notna(usd)),
    ]
    return [f"Judging took {', '.join(parts)}, none of which is charged to a strategy."]
