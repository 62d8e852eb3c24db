"""The paper's tables and those that test it: their names, their captions and how they are computed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from bigotok.analysis import pooled, published, token_cost, trend
from bigotok.analysis.items import Rows
from bigotok.analysis.pooled import study_costs
from bigotok.analysis.summary import Summary, rows_of
from bigotok.big_o import prediction, validation
from bigotok.calls.prices import Prices, read_prices
from bigotok.errors import LeftOutError
from bigotok.files.paths import Paths
from bigotok.report import appendix_tables, big_o_tables, claims, configurations
from bigotok.report.against_print import beside_printed, beside_published
from bigotok.report.formats import write_table
from bigotok.report.parts import ReportTable
from bigotok.report.titles import benchmark_title, model_title, strategy_title
from bigotok.wording.claim import WordedClaim

_CELL = ["model", "benchmark", "strategy"]
_ESTIMATORS = "Ratio of means divides the mean over cells; mean of ratios averages each cell's own ratio."
_POOLING = "Benchmarks weigh the same, ratios are of means, and no call is filtered out."


@dataclass(frozen=True)
class TableInputs:
    """What the tables are computed from. `sensitivity` and `paths` are there only if the results have them."""

    summary: Summary
    prices: Prices
    sensitivity: pd.DataFrame | None = None
    paths: Paths | None = None

    @cached_property
    def item_table(self) -> list[Rows]:
        return claims.read_item_table(self.summary, self.paths)

    @cached_property
    def claim(self) -> WordedClaim:
        """The claim that the study asks for. Raises a `LeftOutError` if none can be made."""
        table = self.item_table if claims.compared_in(self.paths) else []
        return claims.with_titles_in_words(claims.studys_claim(self.summary, self.paths, table))

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        """The per-item tokens of each cell that has a file."""
        tokens = {}
        for rows in self.item_table:
            total = rows.costs["total"].value
            output = rows.costs["output"].value
            columns = {"tokens_in": total - output, "tokens_out": output, "tokens_total": total}
            tokens[rows.cell.id] = pd.DataFrame(columns, rows.ids)
        return tokens

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """Each strategy's verdict on its Big-O_tok."""
        return validation.validate_strategies(self.summary.cells, self.items)


def _results(inputs: TableInputs) -> pd.DataFrame:
    """Return the columns of Table 6: the paper's, and then any further ones that have something to show."""
    cells = token_cost.with_average_tc(inputs.summary.main, inputs.summary.terms)
    columns = ["n_items", "tokens_in", "tokens_out", "tokens_total", "accuracy", "stderr", "average_tc"]
    optional = []
    if (cells.tokens_reasoning > 0).any():
        optional.append("tokens_reasoning")
    optional += ["cost_usd", "unparsed", "cut_off"]
    if (cells.looped > 0).any():
        optional += ["looped", "loop_tokens_saved"]
    optional += ["accuracy_min", "accuracy_max", "latency_p50", "latency_p95", "average_tc_note"]
    columns += [column for column in optional if cells[column].notna().any()]
    return cells[[*_CELL, *columns]]


def _by_model(inputs: TableInputs) -> pd.DataFrame:
    """Return a row for each benchmark and strategy, with two columns for each model."""
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for cell in rows_of(inputs.summary.frame):
        titles = {"benchmark": benchmark_title(cell.benchmark), "strategy": strategy_title(cell)}
        row = rows.setdefault((cell.benchmark, cell.strategy), dict(titles))
        error = "" if math.isnan(cell.stderr) else f" ({cell.stderr:.1f})"
        spread = f" [{cell.accuracy_min:.1f}, {cell.accuracy_max:.1f}]" if cell.variations > 1 else ""
        row[f"{model_title(cell)} %"] = f"{cell.accuracy:.1f}{error}{spread}"
        row[f"{model_title(cell)} tokens"] = None if math.isnan(cell.tokens_total) else f"{cell.tokens_total:,.0f}"
    table = pd.DataFrame(list(rows.values()))
    return table if table.benchmark.nunique() > 1 else table.drop(columns="benchmark")


def _exclusions(inputs: TableInputs) -> pd.DataFrame:
    if inputs.summary.is_published:
        printed = published.published_exclusions(inputs.summary)
        if not printed.empty:
            return printed
    if inputs.summary.main.marked.isna().all():
        raise LeftOutError("it needs completions that bigotok generated")
    return inputs.summary.main[[*_CELL, "marked", "cut_off", "warning"]]


def _exemplar_sweep(inputs: TableInputs) -> pd.DataFrame:
    if inputs.summary.sweep.empty:
        raise LeftOutError("no strategy was swept over k")
    cells = inputs.summary.sweep[["model", "benchmark", "series", "k", "tokens_total", "accuracy", "stderr"]]
    return cells.rename(columns={"series": "strategy"})


def _predictions(inputs: TableInputs) -> pd.DataFrame:
    frame = prediction.predictions(inputs.summary.cells)
    if frame.empty:
        raise LeftOutError("no strategy ran at enough values of its variables to fit on some and hold out others")
    return frame.drop(columns="kind")


def _validation_by_strategy(inputs: TableInputs) -> pd.DataFrame:
    if inputs.verdicts.empty:
        raise LeftOutError("no strategy has a token formula; add a `formula` column")
    return inputs.verdicts


def _marginal_token_costs(inputs: TableInputs) -> pd.DataFrame:
    frame = token_cost.marginal_pairs(inputs.summary.cells, inputs.summary.terms)
    if frame.empty:
        raise LeftOutError("it needs two strategies on one model and benchmark")
    return frame


# Each table's title and note, for `Terms.fill`, and the function that computes it or raises a `LeftOutError`.
_TABLES: dict[str, tuple[str, str, Callable[[TableInputs], pd.DataFrame]]] = {
    "by_model": (
        "Strategies by model",
        "{Accuracy} in percent, with its standard error, and the mean tokens of an item. Any square brackets hold "
        "the worst and the best run of a strategy that has several draws of exemplars, or wordings.",
        _by_model,
    ),
    "headline": (
        "Headline Token Cost (Section 4)",
        f"Tokens per percentage point of {{accuracy}}, pooled over models and benchmarks. {_ESTIMATORS}",
        lambda inputs: pooled.headline(inputs.summary),
    ),
    "table1": (
        "Table 1: Big-O_tok of each strategy",
        "Derived from each strategy's declared formula.",
        lambda inputs: big_o_tables.formulas(inputs.summary)[["strategy", "big_o", "class", "variables"]],
    ),
    "table2": (
        "Table 2: theoretical and observed token ratios",
        f"Tokens of the higher strategy over the lower. Theory puts the mean k and p into Big-O_tok. {_ESTIMATORS}",
        lambda inputs: big_o_tables.ratios(inputs.summary),
    ),
    "table3": (
        "Table 3: token complexity of each strategy",
        "The unit is the MVIO, one bare question and answer. Names that are not variables are constant overheads.",
        lambda inputs: big_o_tables.token_complexities(inputs.summary),
    ),
    "table4": (
        "Table 4: theoretical growth rates",
        "Big-O_tok at each benchmark's k and p, over one bare question and answer.",
        lambda inputs: big_o_tables.growth_rates(inputs.summary),
    ),
    "table5": (
        "Table 5: outputs that the four-SD filter marks",
        "Calls whose output is empty or over four SD from the mean length. They leave the token means only when "
        "the filter is four_sd, and never leave the {accuracy}.",
        _exclusions,
    ),
    "table6": (
        "Table 6: tokens, {accuracy} and average Token Cost",
        "Tokens are means per item. Average TC is tokens per percentage point of {accuracy}. Where looping outputs "
        "were stopped, tokens saved is what they would have added per item by running to the cap.",
        _results,
    ),
    "table7": (
        "Table 7: cost at commercial prices",
        "All of a benchmark's strategies summed over its items, as the mean over models, with no caching. Prices are "
        "US$ per million tokens; the vendors' own tokenizers would count differently.",
        lambda inputs: study_costs(inputs.summary, inputs.prices),
    ),
    "table8": (
        "Table 8: model configurations",
        "Temperatures and caps are those of the calls that were made. A revision is the start of its hash.",
        lambda inputs: configurations.models(inputs.summary, inputs.paths),
    ),
    "table9": (
        "Table 9: benchmark configurations",
        "Items are those that were scored, out of all that the source has. k is the number of exemplars.",
        lambda inputs: configurations.benchmarks(inputs.summary, inputs.paths),
    ),
    "claim": ("One strategy against another, pooled", _POOLING, lambda inputs: inputs.claim.table),
    "paper_claims": (
        "Section 4 and Appendix C.2: the paper's pooled comparisons",
        f"Each strategy against its base, as means over models, with 95% intervals. {_POOLING}",
        lambda inputs: claims.paper_claims(inputs.summary, inputs.paths, inputs.item_table),
    ),
    "table11": (
        "Table 11: marginal Token Cost of more exemplars",
        f"Pooled over models. {_ESTIMATORS}",
        lambda inputs: pooled.exemplar_ranges(inputs.summary),
    ),
    "table12": ("Table 12: the sweep over exemplars", "Tokens are input plus output, per item.", _exemplar_sweep),
    "marginal_tc": (
        "Marginal Token Cost of every pair",
        "Extra tokens per extra point of {accuracy}, from the cheaper strategy to the more expensive. Where that "
        "would be negative, zero or undefined, the case is named instead (the paper's Appendix B).",
        _marginal_token_costs,
    ),
    "trend": (
        "Trend lines",
        "Least squares fits of {accuracy} = a ln(ln(tokens)) + b.",
        lambda inputs: trend.trends(inputs.summary),
    ),
    "mvio": (
        "Appendix A: tokens as multiples of the MVIO",
        "The MVIO is the bare question and answer. Theory is Table 4's growth rate. The overhead is the value that "
        "makes Table 3's formula give the observed multiple; it includes the chat template and any instruction.",
        lambda inputs: appendix_tables.mvio_multiples(inputs.summary),
    ),
    "reply_lengths": (
        "Appendix C.2: reply length and {accuracy}, with exemplars and without",
        "Mean tokens of a reply, and of an exemplar's chain or answer. The last two columns describe the few-shot "
        "strategy. The paper found few-shot CoT less accurate only on MMLU, whose exemplars' chains are the shortest.",
        lambda inputs: appendix_tables.reply_lengths(inputs.summary),
    ),
    "gpu_hours": (
        "Appendix C.5.4: GPU hours",
        "Hours on all GPUs, for the calls behind these results, a judge's included. A call that cells share counts "
        "once. Work that was lost or discarded is not counted, and neither are calls that were not timed.",
        lambda inputs: appendix_tables.gpu_hours(inputs.summary, inputs.paths),
    ),
    "validation": (
        "Validation of Big-O_tok",
        "The worst verdict of the strategies that have a size to sweep. Ordering says whether each higher class used "
        "more tokens, which at small sizes it need not. The error is that of the formulas' predictions.",
        lambda inputs: validation.validate(inputs.summary.cells, inputs.verdicts),
    ),
    "validation_by_strategy": (
        "Validation of each strategy's Big-O_tok",
        "Growth in each variable is tested against its sampling noise, for a degree too low and a degree too high.",
        _validation_by_strategy,
    ),
    "prediction": (
        "Tokens predicted from fitted formulas",
        "Constants are fitted on the smaller values of each variable. Cells at k = 0 are fitted apart. In a run, "
        "exemplars count by their length.",
        _predictions,
    ),
    "switches": (
        "What the scoring, token measure and filter each contribute",
        "The same completions with one part of the method switched, as means over models and benchmarks. The last "
        f"two columns are average TC. {_ESTIMATORS}",
        lambda inputs: pooled.switch_effects(inputs.sensitivity, inputs.summary.terms),
    ),
    "published": (
        "This run against the published figures",
        "z is the difference in {accuracy} over its standard error, taking the two runs as independent. Tokens are "
        "compared only when this run counts characters / 4, as the paper did.",
        lambda inputs: published.against_published(inputs.summary),
    ),
}


def write_tables(
    paths: Paths, summary: Summary, names: Iterable[str], prices: Path, *, switches: bool
) -> list[ReportTable]:
    """Compute and write the named tables. `switches` says that there is a sensitivity.csv, as after a run."""
    text_columns = dict.fromkeys(_CELL, str)
    sensitivity = None
    if switches:
        sensitivity = pd.read_csv(paths.sensitivity, dtype=text_columns, keep_default_na=False, na_values=[""])
    inputs = TableInputs(summary, read_prices(prices), sensitivity, paths)
    return [write_table(paths, make_table(name, inputs), summary) for name in names]


def make_table(name: str, inputs: TableInputs) -> ReportTable:
    """Compute the named table. If the results cannot give it, it is empty and says why.

    For a run of the paper's study, some tables also get the figures that its published tables give.
    """
    title, note, compute = _TABLES[name]
    terms = inputs.summary.terms
    title = terms.fill(title)
    note = f"{terms.fill(note)} {inputs.summary.caption}"
    try:
        frame = compute(inputs)
    except LeftOutError as reason:
        return ReportTable(name, title, note, pd.DataFrame(), str(reason))
    if name == "claim":
        note = " ".join([*str(inputs.claim).splitlines(), note])
    table = beside_printed(ReportTable(name, title, note, frame), inputs.summary)
    return beside_published(table, inputs.summary, lambda summary: compute(TableInputs(summary, inputs.prices)))
