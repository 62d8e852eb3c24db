"""Whether the tokens that were observed bear out each strategy's declared Big-O_tok (docs/big-o-tok.md)."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import Complexity
from bigotok.big_o.declared import complexity_of
from bigotok.big_o.growth import Finding, Status, growth_in, growth_together
from bigotok.big_o.measured import measurements_of
from bigotok.big_o.prediction import PAIR, comparable, predictions
from bigotok.strategies import STRATEGIES

_NOT_SIZES = ("temperature", "think", "effort", "confidence", "window")  # settings that no formula need grow with
# A setting that is no size, such as temperature=0.5, or thinking that is off (0) or has no budget (-1).
_FIXED_SETTING = re.compile(r"\b(?:(?:temperature|effort|confidence|window)=\S+|think=(?:0|-1)\b)")
_NOTHING_TO_SWEEP = "it has no setting for its tokens to grow with"
_STOPS_SHORT = "its tokens do not follow its budgets, which are only a ceiling; sweep think over smaller ones"
_USUAL_SWEEP = (1, 2, 4, 8)
_Items = Mapping[str, pd.DataFrame]


def validate_strategies(all_cells: pd.DataFrame, items: _Items | None = None) -> pd.DataFrame:
    """Return a verdict for each model, benchmark and strategy: pass, fail, or untested with the sweep that would tell.

    `items` has each cell's per-item tokens. Without them, the noise is assumed.
    """
    cells = comparable(all_cells)
    cells = cells.assign(
        fixed=[str(_FIXED_SETTING.findall(str(settings))) for settings in cells.settings],
        has_budget=[values.get("think", 0) > 0 for values in cells.setting_values],
    )
    tested_together = [*PAIR, "base", "formula", "fixed", "has_budget", "has_no_exemplars"]
    rows = []
    for (model, benchmark, base, *_), group in cells.groupby(tested_together, sort=False):
        findings = dict(_findings(group.reset_index(drop=True), items or {}))
        verdict = _worst(finding.verdict for finding in findings.values())
        holds_in = ", ".join(name for name, finding in findings.items() if finding.verdict == "pass")
        strategy = group.kind.iloc[0] if group.kind.nunique() == 1 else base
        big_o = complexity_of(group).big_o
        rows.append((model, benchmark, strategy, big_o, verdict, holds_in or None, _note(findings, verdict)))
    return pd.DataFrame(rows, columns=[*PAIR, "strategy", "big_o", "verdict", "holds_in", "note"])


def _note(findings: Mapping[str, Finding], verdict: Status) -> str | None:
    """Join the notes of the findings that led to the verdict."""
    if not findings:
        return _NOTHING_TO_SWEEP
    notes = [finding.note for finding in findings.values() if finding.verdict == verdict and finding.note]
    return "; ".join(notes) or None


def validate(all_cells: pd.DataFrame, strategies: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each model and benchmark, with the worst verdict of its strategies that have a size to sweep.

    `strategies` is the table that `validate_strategies` returns.
    """
    rows = []
    for (model, benchmark), cells in all_cells.groupby(PAIR, sort=False):
        strategy_rows = strategies[(strategies.model == model) & (strategies.benchmark == benchmark)]
        verdict = _worst(strategy_rows.verdict[strategy_rows.note != _NOTHING_TO_SWEEP])
        failed = strategy_rows[strategy_rows.verdict == "fail"]
        faults = "; ".join(f"{row.strategy} is declared {row.big_o}, but {row.note}" for row in failed.itertuples())

        predicted = predictions(cells)
        held_out = predicted[predicted.role == "held out"]
        worst_error = float(held_out.error.abs().max())
        ordering = _ordering(comparable(cells))
        rows.append((model, benchmark, verdict, ordering, verdict, worst_error, faults or None))
    return pd.DataFrame(rows, columns=[*PAIR, "verdict", "ordering", "growth", "worst_error", "faults"])


def _worst(verdicts: Iterable[str]) -> Status:
    distinct = set(verdicts)
    if "fail" in distinct:
        return "fail"
    return "pass" if distinct == {"pass"} else "untested"


def _findings(cells: pd.DataFrame, items: _Items) -> Iterator[tuple[str, Finding]]:
    """Yield a finding for each of the strategy's sizes, and then for each pair of variables that passed alone."""
    declared = complexity_of(cells)
    settings_are_stated = cells.base.iloc[0] in STRATEGIES or isinstance(cells.settings.iloc[0], str)
    not_settings = set(declared.variables) - set(cells.setting_values.iloc[0])
    if settings_are_stated and not_settings:
        variable = min(not_settings)
        yield variable, Finding("fail", f"it has no {variable}")
        return

    names = _sizes(cells, declared)
    settings = [values | point for values, point in zip(cells.setting_values, cells.point, strict=True)]
    grid = pd.DataFrame(settings)[names]
    reply_tokens = _shortest_mean_reply(cells)
    measurements = measurements_of(cells, items)

    passed = []
    for name in names:
        values = _actual_values(name, cells, grid)
        finding = growth_in(name, declared, grid, values, measurements, reply_tokens, _advice(name, cells))
        finding = _allowing_for_a_ceiling(finding, [name], declared)
        yield name, finding
        if finding.verdict == "pass" and name in declared.variables:
            passed.append(name)
    for pair in itertools.combinations(passed, 2):
        finding = growth_together(pair, declared, grid, measurements)
        yield " with ".join(pair), _allowing_for_a_ceiling(finding, pair, declared)


def _shortest_mean_reply(cells: pd.DataFrame) -> float:
    """The tokens of a mean reply, in the cell where that is shortest. An unknown output is taken as half the total."""
    tokens_out = cells.tokens_out.fillna(cells.tokens_total / 2)
    calls = cells.calls.fillna(cells.p)
    return float((tokens_out / calls).min())


def _sizes(cells: pd.DataFrame, declared: Complexity) -> list[str]:
    """The settings in which the cells' growth is tested, whether the formula has them or not."""
    swept = [name for name in ("k", "p") if cells[name].nunique() > 1]
    if len({values.get("think") for values in cells.setting_values}) > 1:
        swept.append("think")
    others = [name for name in cells.setting_values.iloc[0] if name not in _NOT_SIZES]
    names = dict.fromkeys([*declared.variables, *swept, *others])
    return [name for name in names if not (name == "k" and cells.has_no_exemplars.all())]


def _actual_values(name: str, cells: pd.DataFrame, grid: pd.DataFrame) -> pd.Series:
    """What a setting came to in each cell, in steps of about one reply."""
    if name == "k" and cells.k_by_length.notna().all():
        return cells.k_by_length.astype(float)
    if name == "p":  # a strategy that stops early draws fewer chains than its p
        return pd.Series(np.fmin(cells.p, cells.calls), dtype=float)
    if name == "think":
        return pd.Series(grid.think / grid.think.min())
    return grid[name].astype(float)


def _advice(name: str, cells: pd.DataFrame) -> str:
    """The sweep that would test a setting, within what the benchmark allows."""
    values: Sequence[float] = _USUAL_SWEEP
    if name == "think":
        smallest = min(settings["think"] for settings in cells.setting_values)
        values = [smallest * step for step in _USUAL_SWEEP]
    elif name == "k" and cells.max_k.min() < _USUAL_SWEEP[-1]:
        most = cells.max_k.min()
        if most < 3:
            return f"testing k takes three exemplars, and the benchmark has {most:g}"
        values = sorted({1, 2, math.ceil(most / 2 + 1), most})
    *first, last = (f"{value:g}" for value in values)
    return f"sweep {name} over {', '.join(first)} and {last}"


def _allowing_for_a_ceiling(finding: Finding, names: Sequence[str], declared: Complexity) -> Finding:
    """Return the finding, or `untested` if it blames the formula for a model that thinks less than its budget."""
    is_about_a_budget = "think" in names and "think" in declared.variables
    if is_about_a_budget and finding.verdict == "fail" and not finding.is_excess:
        return Finding("untested", _STOPS_SHORT)
    return finding


def _ordering(cells: pd.DataFrame) -> str:
    """Whether each higher class used more tokens than each lower. At small sizes it need not, so this fails nothing."""
    kinds = [(complexity_of(group), group.tokens_total.max()) for _, group in cells.groupby("kind", sort=False)]
    ordered = [
        low_tokens < high_tokens
        for (low, low_tokens), (high, high_tokens) in itertools.permutations(kinds, 2)
        if low.rank < high.rank and set(low.variables) <= set(high.variables)
    ]
    if not ordered:
        return "untested"
    return "pass" if all(ordered) else "inconclusive"
