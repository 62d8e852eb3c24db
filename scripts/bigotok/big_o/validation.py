"""Whether the tokens that were observed bear out each strategy's declared Big-O_tok (docs/big-o-tok.md)."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import Complexity, complexity
from bigotok.big_o.declared import complexity_of
from bigotok.big_o.growth import Finding, Status, growth_in, growth_together
from bigotok.big_o.measured import sides
from bigotok.big_o.prediction import PAIR, comparable, predictions
from bigotok.strategies import STRATEGIES

_NOT_SIZES = ("temperature", "think", "effort", "confidence", "window")  # settings that no formula need grow with
_FIXED_SETTING = re.compile(r"\b(?:(?:temperature|effort|confidence|window)=\S+|think=(?:0|-1)\b)")
_NOTHING_TO_SWEEP = "it has no setting for its tokens to grow with"
_STOPS_SHORT = "its tokens do not follow its budgets, which are only a ceiling; sweep think over smaller ones"
_USUAL_SWEEP = (1, 2, 4, 8)
_Items = Mapping[str, pd.DataFrame]


def validate_strategies(all_cells: pd.DataFrame, items: _Items | None = None) -> pd.DataFrame:
    """A verdict for each model, benchmark and strategy: pass, fail, or untested with the sweep that would tell.

    `items` has each cell's per-item tokens. Without them, the noise is assumed.
    """
    cells = comparable(all_cells)
    cells = cells.assign(
        fixed=[str(_FIXED_SETTING.findall(str(settings))) for settings in cells.settings],
        has_budget=[values.get("think", 0) > 0 for values in cells.setting_values],
    )
    alike = [*PAIR, "base", "formula", "fixed", "has_budget", "has_no_exemplars"]
    rows = []
    for (model, benchmark, base, *_), group in cells.groupby(alike, sort=False):
        findings = dict(_findings(group.reset_index(drop=True), items or {}))
        verdict = _worst(finding.verdict for finding in findings.values())
        notes = [finding.note for finding in findings.values() if finding.verdict == verdict and finding.note]
        passed = ", ".join(name for name, finding in findings.items() if finding.verdict == "pass") or None
        name = group.kind.iloc[0] if group.kind.nunique() == 1 else base
        note = "; ".join(notes) or (None if findings else _NOTHING_TO_SWEEP)
        rows.append((model, benchmark, name, complexity_of(group).big_o, verdict, passed, note))
    return pd.DataFrame(rows, columns=[*PAIR, "strategy", "big_o", "verdict", "holds_in", "note"])


def validate(all_cells: pd.DataFrame, strategies: pd.DataFrame) -> pd.DataFrame:
    """For each model and benchmark, the worst verdict of those in `strategies` that have something to sweep."""
    rows = []
    for (model, benchmark), everything in all_cells.groupby(PAIR, sort=False):
        own = strategies[(strategies.model == model) & (strategies.benchmark == benchmark)]
        verdict = _worst(own.verdict[own.note != _NOTHING_TO_SWEEP])
        failed = own[own.verdict == "fail"]
        predicted = predictions(everything)
        worst = float(predicted[predicted.role == "held out"].error.abs().max())
        faults = "; ".join(f"{row.strategy} is declared {row.big_o}, but {row.note}" for row in failed.itertuples())
        rows.append((model, benchmark, verdict, _ordering(comparable(everything)), verdict, worst, faults or None))
    return pd.DataFrame(rows, columns=[*PAIR, "verdict", "ordering", "growth", "worst_error", "faults"])


def _worst(verdicts: Iterable[str]) -> Status:
    found = set(verdicts)
    return "fail" if "fail" in found else "pass" if found == {"pass"} else "untested"


def _findings(cells: pd.DataFrame, items: _Items) -> Iterator[tuple[str, Finding]]:
    """Test each of the strategy's sizes, whether its formula has it or not, and each two that the formula has."""
    settings = cells.setting_values.iloc[0]
    declared = complexity(cells.formula.iloc[0], tuple(cells.point.iloc[0]))
    known = cells.base.iloc[0] in STRATEGIES or isinstance(cells.settings.iloc[0], str)
    if known and (alien := set(declared.variables) - set(settings)):
        yield min(alien), Finding("fail", f"it has no {min(alien)}")
        return
    names = _sizes(cells, declared)
    grid = pd.DataFrame([values | point for values, point in zip(cells.setting_values, cells.point, strict=True)])[
        names
    ]
    shortest_reply = float((cells.tokens_out.fillna(cells.tokens_total / 2) / cells.calls.fillna(cells.p)).min())
    measured = sides(cells, items)

    passed = []
    for name in names:
        values = _actual_values(name, cells, grid)
        finding = growth_in(name, declared, grid, values, measured, shortest_reply, _advice(name, cells))
        finding = _allowing_for_a_ceiling(finding, [name], declared)
        yield name, finding
        if finding.verdict == "pass" and name in declared.variables:
            passed.append(name)
    for pair in itertools.combinations(passed, 2):
        finding = growth_together(pair, declared, grid, measured)
        yield " with ".join(pair), _allowing_for_a_ceiling(finding, pair, declared)


def _sizes(cells: pd.DataFrame, declared: Complexity) -> list[str]:
    """The settings in which the cells' growth is tested."""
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
    elif name == "k" and (most := cells.max_k.min()) < _USUAL_SWEEP[-1]:
        if most < 3:
            return f"testing k takes three exemplars, and the benchmark has {most:g}"
        values = sorted({1, 2, math.ceil(most / 2 + 1), most})
    *first, last = (f"{value:g}" for value in values)
    return f"sweep {name} over {', '.join(first)} and {last}"


def _allowing_for_a_ceiling(finding: Finding, names: Sequence[str], declared: Complexity) -> Finding:
    """The finding, unless it blames a formula for thinking that stays below its budget."""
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
    return "untested" if not ordered else "pass" if all(ordered) else "inconclusive"
