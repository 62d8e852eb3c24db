"""Whether the tokens that were observed bear out each strategy's declared Big-O_tok (docs/big-o-tok.md)."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import complexity
from bigotok.big_o.declared import complexity_of
from bigotok.big_o.growth import Finding, Verdict, growth_in, growth_together
from bigotok.big_o.measured import sides
from bigotok.big_o.prediction import PAIR, comparable, predictions
from bigotok.strategies import STRATEGIES

_NOT_SIZES = ("temperature", "think", "effort", "confidence", "window")  # settings that no formula grows with
_NOTHING_TO_SWEEP = "it has no setting for its tokens to grow with"
_Items = Mapping[str, pd.DataFrame]


def validate_strategies(all_cells: pd.DataFrame, items: _Items | None = None) -> pd.DataFrame:
    """A verdict for each model, benchmark and strategy: pass, fail, or untested with the sweep that would tell.

    `items` has each cell's per-item tokens. Without them, the noise is assumed.
    """
    cells, rows = comparable(all_cells), []
    fixed = [str(re.findall(rf"\b(?:{'|'.join(_NOT_SIZES)})=\S+", str(own))) for own in cells.settings]
    for (model, benchmark, base, *_), group in cells.assign(fixed=fixed).groupby(
        [*PAIR, "base", "formula", "fixed"], sort=False
    ):
        findings = dict(_findings(group.reset_index(drop=True), items or {}))
        verdict = _worst(finding.verdict for finding in findings.values())
        notes = [finding.note for finding in findings.values() if finding.verdict == verdict and finding.note]
        shown = ", ".join(name for name, finding in findings.items() if finding.verdict == "pass") or None
        name = group.kind.iloc[0] if group.kind.nunique() == 1 else base
        note = "; ".join(notes) or (None if findings else _NOTHING_TO_SWEEP)
        rows.append((model, benchmark, name, complexity_of(group).big_o, verdict, shown, note))
    return pd.DataFrame(rows, columns=[*PAIR, "strategy", "big_o", "verdict", "holds_in", "note"])


def validate(all_cells: pd.DataFrame, strategies: pd.DataFrame) -> pd.DataFrame:
    """For each model and benchmark, the worst verdict of those in `strategies` that have something to sweep."""
    rows = []
    for (model, benchmark), everything in all_cells.groupby(PAIR, sort=False):
        own = strategies[(strategies.model == model) & (strategies.benchmark == benchmark)]
        verdict, failed = _worst(own.verdict[own.note != _NOTHING_TO_SWEEP]), own[own.verdict == "fail"]
        predicted = predictions(everything)
        worst = float(predicted[predicted.role == "held out"].error.abs().max())
        faults = "; ".join(f"{row.strategy} is declared {row.big_o}, but {row.note}" for row in failed.itertuples())
        rows.append((model, benchmark, verdict, _ordering(comparable(everything)), verdict, worst, faults or None))
    return pd.DataFrame(rows, columns=[*PAIR, "verdict", "ordering", "growth", "worst_error", "faults"])


def _worst(verdicts: Iterable[str]) -> Verdict:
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
    swept = [name for name in ("k", "p") if cells[name].nunique() > 1]
    names = [name for name in dict.fromkeys([*declared.variables, *swept, *settings]) if name not in _NOT_SIZES]
    grid = pd.DataFrame([own | point for own, point in zip(cells.setting_values, cells.point, strict=True)])[names]
    actual = {
        "k": cells.k_by_length if cells.k_by_length.notna().all() else cells.k,
        "p": np.fmin(cells.p, cells.calls),  # a strategy that stops early draws fewer chains than its p
    }
    reply = float((cells.tokens_out.fillna(cells.tokens_total / 2) / cells.calls.fillna(cells.p)).min())
    measured, passed = sides(cells, items), []
    for name in names:
        yield (
            name,
            (
                finding := growth_in(
                    name, declared, grid, pd.Series(actual.get(name, grid[name]), dtype=float), measured, reply
                )
            ),
        )
        passed += [name] * (finding.verdict == "pass" and name in declared.variables)
    for first, second in itertools.combinations(passed, 2):
        yield f"{first} with {second}", growth_together((first, second), declared, grid, measured)


def _ordering(cells: pd.DataFrame) -> str:
    """Whether each higher class used more tokens than each lower. At small sizes it need not, so this fails nothing."""
    kinds = [(complexity_of(group), group.tokens_total.max()) for _, group in cells.groupby("kind", sort=False)]
    ordered = [
        low_tokens < high_tokens
        for (low, low_tokens), (high, high_tokens) in itertools.permutations(kinds, 2)
        if low.rank < high.rank and set(low.variables) <= set(high.variables)
    ]
    return "untested" if not ordered else "pass" if all(ordered) else "inconclusive"
