"""What a reader should know beside an accuracy: replies that were cut off or unreadable, and items left out."""

import pandas as pd

from bigotok.analysis.summary import PAIR

NOTABLE = 10.0  # percent of replies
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
    return found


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
