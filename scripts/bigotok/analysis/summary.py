"""A summary as the analyses see it, whether it comes from a run or from a published table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bigotok.big_o.variables import variables_of
from bigotok.errors import LeftOutError

# summary.csv. The first twelve are the published Table 6's.
COLUMNS = [
    "model", "benchmark", "strategy", "k", "p", "n_items", "tokens_in", "tokens_out", "tokens_total", "accuracy",
    "stderr", "average_tc", "average_tc_note", "chance", "calls", "tokens_in_once", "tokens_reasoning", "cost_usd",
    "unparsed", "cut_off", "looped", "loop_tokens_saved", "marked", "protocol", "scoring", "unit", "filter",
    "stderr_method", "base", "settings", "formula", "k_by_length", "model_id", "price_input", "price_output",
    "price_cached_input", "price_reasoning", "warning",
]  # fmt: skip
PAIR = ["model", "benchmark"]
METHOD = ["protocol", "scoring", "unit", "filter"]
_SWEPT = r"_k\d+"


def cell_id(row: Mapping[Any, Any]) -> str:
    return f"{row['model']}/{row['benchmark']}/{row['strategy']}"


@dataclass(frozen=True)
class Summary:
    summary: pd.DataFrame

    @cached_property
    def cells(self) -> pd.DataFrame:
        """With `series`, the name less its k; `point`, the variables' values; and `kind`, the name less them all."""
        series = self.summary.strategy.str.replace(_SWEPT, "", regex=True)
        rows = self.summary.assign(series=series).to_dict("records")
        points = pd.Series(map(_point, rows), self.summary.index, dtype=object)
        return self.summary.assign(series=series, point=points, kind=list(map(_kind, rows)))

    @property
    def sweep(self) -> pd.DataFrame:
        """Cells whose k the study set to several values: the paper's ablation."""
        several = self.cells.groupby("series").strategy.transform("nunique") > 1
        return self.cells[several & (self.cells.strategy != self.cells.series)]

    @property
    def main(self) -> pd.DataFrame:
        """The other cells; or all, in a study that is mostly sweeps."""
        main = self.cells[~self.cells.strategy.isin(self.sweep.strategy)]
        return main if main.strategy.nunique() >= 3 else self.cells

    @property
    def method(self) -> dict[str, str]:
        return {column: str(self.summary[column].iloc[0]) for column in METHOD}

    @property
    def caption(self) -> str:
        return "Protocol: {protocol}. Unit: {unit}. Scoring: {scoring}. Filter: {filter}.".format(**self.method)


def settings_in(row: Mapping[Any, Any]) -> dict[str, float]:
    pairs = re.findall(r"(\w+)=(-?[\d.]+(?:e-?\d+)?)", row["settings"]) if isinstance(row["settings"], str) else []
    return {name: float(value) for name, value in pairs}


def _point(row: Mapping[Any, Any]) -> dict[str, float]:
    values = settings_in(row) | {"k": row["k"], "p": row["p"]}
    return {name: values[name] for name in variables_of(str(row["formula"]), values)}


def _kind(row: Mapping[Any, Any]) -> str:
    name = re.sub(rf"(?<=^{re.escape(row['base'])}){row['p']}(?!\d)", "", row["series"])
    for variable, value in _point(row).items():
        name = re.sub(rf"_{variable}{value:g}(?![\d.])", "", name)
    return name


def paired(cells: pd.DataFrame, *strategies: str) -> list[pd.DataFrame]:
    """Each strategy's cells, row for row, over the models and benchmarks that have them all."""
    known = cells[cells.tokens_total.notna()]
    sides = [known[known.strategy == name].set_index(PAIR) for name in strategies]
    shared = [pair for pair in sides[0].index if all(pair in side.index for side in sides)]
    if not shared:
        raise LeftOutError(f"no model and benchmark has {' and '.join(strategies)}")
    return [side.loc[shared] for side in sides]
