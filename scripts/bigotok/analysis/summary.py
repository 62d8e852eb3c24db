"""The summary: a row for each cell, whether it comes from a run, an import or a published table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from math import nan
from typing import Annotated

import pandas as pd

from bigotok.analysis.agreement import as_agreement
from bigotok.analysis.terms import Terms, terms_for
from bigotok.analysis.token_cost import with_average_tc
from bigotok.big_o.variables import variables_of
from bigotok.calls.prices import Price
from bigotok.errors import LeftOutError
from bigotok.strategies import STRATEGIES

PAIR = ["model", "benchmark"]
ALL_MODELS = "all models"  # in place of a model's name, where models are compared with one another
METHOD = ["protocol", "scoring", "unit", "filter"]
# The types of the numeric columns. Each carries the largest value that a table may give it.
Amount = Annotated[float, 1e12]
Percent = Annotated[float, 100.0]
Whole = Annotated[int, 1e12]
_NUMERIC_SETTING = r"(\w+)=(-?[\d.]+(?:e-?\d+)?)"  # k=3, think=-1 or temperature=1e-05


@dataclass
class SummaryRow:
    """The columns of summary.csv (docs/file-formats.md). The first twelve are those of the paper's Table 6."""

    model: str
    benchmark: str
    strategy: str
    k: Whole = 0
    p: Whole = 1
    n_items: Amount = nan
    tokens_in: Amount = nan
    tokens_out: Amount = nan
    tokens_total: Amount = nan
    accuracy: Percent = nan
    stderr: Percent = nan
    average_tc: float = nan
    average_tc_note: str | None = None
    chance: Percent = nan
    calls: Amount = nan
    tokens_in_once: Amount = nan
    tokens_reasoning: Amount = nan
    cost_usd: Amount = nan
    unparsed: Percent = nan
    cut_off: Percent = nan
    looped: Percent = nan
    loop_tokens_saved: Amount = nan
    marked: Percent = nan
    protocol: str | None = None
    scoring: str | None = None
    unit: str | None = None
    filter: str | None = None
    stderr_method: str | None = None
    base: str = ""
    settings: str | None = None
    formula: str | None = None
    k_by_length: Amount = nan
    model_id: str | None = None
    price_input: Amount = nan
    price_output: Amount = nan
    price_cached_input: Amount = nan
    price_reasoning: Amount = nan
    warning: str | None = None
    scorer: str | None = None
    left_out: Amount = nan
    left_out_why: str | None = None
    cut_off_thinking: Percent = nan
    dropped: str | None = None
    repeats: Whole = 1
    accuracy_min: Percent = nan
    accuracy_max: Percent = nan
    latency_p50: Amount = nan
    latency_p95: Amount = nan
    mvio: Amount = nan
    mvio_method: str | None = None
    exemplar_tokens: Amount = nan
    judge_calls: Amount = nan
    judge_tokens: Amount = nan
    judge_cost_usd: Amount = nan
    price_cache_write: Amount = nan
    hosts: str | None = None
    billed_usd: Amount = nan
    judge_trial: str | None = None
    near_misses: Percent = nan
    near_miss_note: str | None = None
    answer_from: str | None = None
    active_parameters: Amount = nan
    flops: Annotated[float, 1e30] = nan
    max_k: Amount = nan
    clusters: Amount = nan
    failed: Percent = nan
    unknown: Percent = nan
    default_cap: Amount = nan
    served_models: str | None = None
    judge_fault: str | None = None

    @property
    def id(self) -> str:
        return f"{self.model}/{self.benchmark}/{self.strategy}"

    @property
    def price(self) -> Price | None:
        parts = {name: getattr(self, f"price_{name}") for name in Price.model_fields}
        stated = {name: value for name, value in parts.items() if pd.notna(value)}
        return Price(**stated) if {"input", "output"} <= set(stated) else None

    @price.setter
    def price(self, price: Price | None) -> None:
        if not price:
            return
        for name, value in price.model_dump(exclude_none=True).items():
            setattr(self, f"price_{name}", value)

    @property
    def setting_values(self) -> dict[str, float]:
        """The numbers in `settings`, by name."""
        return {name: float(value) for name, value in re.findall(_NUMERIC_SETTING, self.settings or "")}

    @property
    def point(self) -> dict[str, float]:
        """The values of the variables in the strategy's formula."""
        values = self.setting_values | {"k": self.k, "p": self.p}
        return {name: values[name] for name in variables_of(self.formula or "", values)}

    @property
    def series(self) -> str:
        """The strategy's name without its k: `cot_sc5_k2` is in the series `cot_sc5`."""
        return re.sub(r"_k\d+", "", self.strategy)

    @property
    def pool(self) -> str:
        """The strategy's name without its p, which is equal for votes over the same chains: `cot_sc_k2`."""
        p_after_base = rf"(?<=^{re.escape(self.base)}){self.p}(?!\d)"
        return re.sub(p_after_base, "", self.strategy)

    @property
    def kind(self) -> str:
        """The strategy's name without the values of its variables. Cells of one kind have one formula."""
        name = re.sub(r"_k\d+", "", self.pool)
        built_in = STRATEGIES.get(self.base)
        if built_in and built_in.is_single_call and "p" in self.setting_values:
            name = name.replace(self.base, f"{self.base}_vote", 1)
        for variable, value in self.point.items():
            suffix = rf"_{variable}{value:g}(?![\d.])"  # such as _rounds4 or _think512
            replacement = "_budget" if variable == "think" else ""
            name = re.sub(suffix, replacement, name)
        return name


COLUMNS = [field.name for field in fields(SummaryRow)]
MAXIMA = {field.name: limit for field in fields(SummaryRow) for limit in getattr(field.type, "__metadata__", ())}


def rows_of(cells: pd.DataFrame) -> list[SummaryRow]:
    """The frame's rows. A value that is missing takes its column's default."""
    rows = []
    for record in cells.filter(COLUMNS).to_dict("records"):
        stated = {str(name): value for name, value in record.items() if pd.notna(value)}
        rows.append(SummaryRow(**stated))
    return rows


def frame_of(rows: Iterable[SummaryRow]) -> pd.DataFrame:
    """The rows as a frame, with average Token Cost computed from their tokens and accuracy."""
    return with_average_tc(pd.DataFrame(map(vars, rows), columns=COLUMNS).astype({"n_items": "Int64"}))


@dataclass(frozen=True)
class Summary:
    """A study's summary table, with the views of it that the analyses share."""

    frame: pd.DataFrame  # with the columns of SummaryRow

    @property
    def is_published(self) -> bool:
        """Whether the rows are the paper's printed ones."""
        return self.method["scoring"] == "as published"

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The frame, with a column too for each row's `series`, `pool`, `kind`, `point` and `setting_values`."""
        rows = rows_of(self.frame)
        derived = ("series", "pool", "kind", "point", "setting_values")
        return self.frame.assign(**{name: [getattr(row, name) for row in rows] for name in derived})

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """The cells whose k the study set to several values: the paper's ablation."""
        is_swept = self.cells.groupby("series").strategy.transform("nunique") > 1
        return self.cells[is_swept & (self.cells.strategy != self.cells.series)]

    @cached_property
    def main(self) -> pd.DataFrame:
        """The cells outside the sweep; or all cells, if fewer than three strategies would be left."""
        main = self.cells[~self.cells.strategy.isin(self.sweep.strategy)]
        return main if main.strategy.nunique() >= 3 else self.cells

    @cached_property
    def method(self) -> dict[str, str]:
        return {column: str(self.frame[column].iloc[0]) for column in METHOD}

    @property
    def caption(self) -> str:
        """The sentences that go with every table and figure, on how its numbers were obtained."""
        method = "Protocol: {protocol}. Unit: {unit}. Scoring: {scoring}. Filter: {filter}.".format(**self.method)
        referenced = self.frame.dropna(subset="answer_from").drop_duplicates("benchmark")
        notes = [
            f"On {row.benchmark}, scores are agreement with {row.answer_from}, whose answers may be wrong."
            for row in referenced.itertuples()
        ]
        return " ".join([method, *notes])

    @cached_property
    def is_agreement(self) -> bool:
        """Whether every cell was scored against another cell's answers, and none against golds."""
        return bool(self.frame.answer_from.notna().all())

    @property
    def terms(self) -> Terms:
        return terms_for(self.is_agreement)

    @property
    def worded(self) -> "_Rewording":
        return _Rewording(*self.terms)


class _Rewording(Terms):
    """Terms that also reword a finished sentence, when they are called with it."""

    def __call__(self, text: str) -> str:
        return text if self == Terms() else as_agreement(text)


def paired(cells: pd.DataFrame, *strategies: str) -> list[pd.DataFrame]:
    """Each strategy's cells, row for row, over the models and benchmarks that have them all."""
    with_tokens = cells[cells.tokens_total.notna()]
    tables = [with_tokens[with_tokens.strategy == name].set_index(PAIR) for name in strategies]
    shared = [pair for pair in tables[0].index if all(pair in table.index for table in tables)]
    if not shared:
        raise LeftOutError(f"no model and benchmark has {' and '.join(strategies)}")
    return [table.loc[shared] for table in tables]
