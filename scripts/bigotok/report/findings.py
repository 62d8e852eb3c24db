"""The sentences that open the report. Each is computed; none is shown when its data is missing."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from bigotok.analysis.summary import ALL_MODELS, Summary
from bigotok.analysis.terms import Terms
from bigotok.report.closing import judge_totals
from bigotok.report.parts import ReportTable

_FEW_ITEMS = 100


def findings(tables: Mapping[str, ReportTable], verdicts: Sequence[Mapping[str, Any]], terms: Terms) -> list[str]:
    """Return the sentences on the study as a whole. `verdicts` are those with which the page's panels open."""
    return [
        *_token_cost_sentences(tables["headline"].frame, terms),
        *_leader_sentences(verdicts, terms),
        *_validation_sentences(tables["validation_by_strategy"].frame, tables["validation"].frame.worst_error.max()),
        *_published_sentences(tables["published"].frame, terms),
    ]


def cautions(summary: Summary) -> list[str]:
    """Return the reasons to read the whole study with care. Each verdict has cautions of its own."""
    cells = summary.cells
    sentences = []
    fewest_items = cells.n_items.astype(float).min()
    if fewest_items < _FEW_ITEMS:
        largest_error = _number(cells.stderr.max())
        sentences.append(
            f"Some cells have only {fewest_items:.0f} items; standard errors reach {largest_error} points."
        )
    sentences += judge_totals(cells)
    for cell in cells.dropna(subset="warning").itertuples():
        sentences.append(f"{cell.model}/{cell.benchmark}/{cell.strategy}: {cell.warning}.")
    without_tokens = int(cells.tokens_total.isna().sum())
    if without_tokens:
        sentences.append(f"{without_tokens} cells have no token counts. `measure: chars4` counts characters instead.")
    if summary.method["unit"] == "characters / 4":
        sentences.append(
            "Tokens here are characters / 4, the paper's measure. A model's own tokenizer can differ by a quarter."
        )
    return sentences


def _token_cost_sentences(headline: pd.DataFrame, terms: Terms) -> Iterator[str]:
    average = headline[headline.figure == "average TC"].dropna(subset="ratio_of_means").sort_values("ratio_of_means")
    if len(average) > 1:
        cheap = average.iloc[0]
        costly = average.iloc[-1]
        yield (
            f"A point of {terms.accuracy} costs least with {cheap.strategy}, {cheap.ratio_of_means:.1f} tokens, "
            f"and most with {costly.strategy}, {costly.ratio_of_means:.1f} (average Token Cost as a ratio of means; "
            f"as a mean of ratios, {_number(cheap.mean_of_ratios)} and {_number(costly.mean_of_ratios)})."
        )
    for step in headline[(headline.figure == "marginal TC") & (headline.cells > 0)].to_dict("records"):
        if math.isnan(step["ratio_of_means"]):
            yield f"Going from {step['strategy']} has no price per point: {step['note'].partition(';')[0]}."
        else:
            yield (
                f"Going from {step['strategy']} costs {step['ratio_of_means']:.1f} tokens for each further point "
                f"(ratio of means; as a mean of ratios, {_number(step['mean_of_ratios'])})."
            )


def _leader_sentences(verdicts: Sequence[Mapping[str, Any]], terms: Terms) -> Iterator[str]:
    picks = [verdict for verdict in verdicts if verdict["strategy"] and verdict["model"] != ALL_MODELS]
    has_goal = any(verdict["is_raced"] or verdict["is_asked"] for verdict in verdicts)
    if len(picks) > 1 and not has_goal:
        leaders = Counter(verdict["strategy"] for verdict in picks).most_common()
        counts = ", ".join(f"{name} in {count}" for name, count in leaders)
        undecided = sum(not verdict["decided"] for verdict in picks)
        doubt = f" In {undecided} of them the data cannot tell for sure." if undecided else ""
        yield f"The {terms.most_accurate} strategy, over {len(picks)} model-benchmark pairs: {counts}.{doubt}"


def _validation_sentences(verdicts: pd.DataFrame, worst_error: float) -> Iterator[str]:
    if verdicts.empty:
        return
    counts = verdicts.verdict.value_counts()
    phrases = {"pass": "holds for", "fail": "fails for", "untested": "is untested for"}
    tally = " and ".join(f"{phrase} {counts[verdict]}" for verdict, phrase in phrases.items() if verdict in counts)
    sentence = f"Big-O_tok {tally} of {len(verdicts)} strategies, counted on each model and benchmark."
    if worst_error >= 0:  # it is NaN if nothing was predicted
        sentence += f" Fitted formulas predict held-out cells' tokens within {worst_error:.1f}%."
    yield sentence


def _published_sentences(compared: pd.DataFrame, terms: Terms) -> Iterator[str]:
    if not compared.empty:
        close = (compared.z.abs() <= 2).sum()
        yield f"{close} of {len(compared)} cells are within two standard errors of the published {terms.accuracy}."


def _number(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.1f}"
