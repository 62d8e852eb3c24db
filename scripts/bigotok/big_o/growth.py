"""Testing whether tokens grow as a formula declares, against their sampling noise (docs/big-o-tok.md).

The tests look at the rise in tokens along a sweep, and not at their level, so a long fixed instruction changes nothing.
A curve is fitted with the formula's terms, and again with one more term of the next degree. The formula passes if its
leading term accounts for a good share of the rise, and the higher term is absent.

Not seeing a term does not show that it is absent, as the sweep may be too short or too noisy. So we ask how large the
term would be if it came from quoting earlier replies: a transcript that is sent again in each of r rounds adds about
r**2 / 2 replies. The term is absent only if its share is measurably below that.
"""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bigotok.big_o.complexity import Complexity
from bigotok.big_o.curves import (
    QUOTED_FRACTION,
    Sweep,
    TermShare,
    groups_varying,
    rise_weights,
    summed_weights,
    sweeps_of,
    top_term_shares,
)
from bigotok.big_o.formula import symbol
from bigotok.big_o.measured import Estimate, Measurement

Status = Literal["pass", "fail", "untested"]

# One-sided levels of confidence.
_SURE = 0.995  # for a fault, of which each strategy has several chances
_NEARLY_SURE = 0.99
_LIKELY = 0.975

MIN_SHARE = 0.1  # of the rise, from which a term counts
MIN_CHANGE = 0.02  # of the tokens, from which they count as rising


class Finding(NamedTuple):
    verdict: Status
    note: str = ""
    is_excess: bool = False  # it fails because the tokens outgrow the formula


class _Rise(NamedTuple):
    """How the measurements change from the first cell of the sweeps to the last."""

    relative: list[Estimate]  # each measurement's rise, as a fraction of where it ends
    rising: list[Measurement]  # those that are likely to have risen at all
    is_flat: bool  # the tokens rose by less than a reply a step, and nothing rose by MIN_CHANGE
    is_unclear: bool  # some count of tokens can neither be seen to rise nor be seen to stay level


def growth_in(
    name: str,
    declared: Complexity,
    grid: pd.DataFrame,
    values: pd.Series,
    measurements: Sequence[Measurement],
    reply_tokens: float,
    advice: str,
) -> Finding:
    """Test whether the tokens grow in one variable as declared.

    `grid` has each cell's settings, and `values` what this one came to, such as the chains that were drawn.
    `reply_tokens` is the mean length of one reply. `advice` is the note for a sweep that is too short.
    """
    sweeps = list(sweeps_of(name, declared, grid, values))
    if not sweeps:
        return Finding("untested", advice)
    rise = _rise_along(sweeps, len(grid), measurements, reply_tokens)
    if sweeps[0].degree == 0:
        return _test_no_growth(name, rise)
    if rise.is_flat and not any(change.is_above(0, _LIKELY) for change in rise.relative):
        return Finding("fail", f"its tokens do not grow with {name}")

    higher = top_term_shares(sweeps, rise.rising, reply_tokens, next_degree=True)
    leading = top_term_shares(sweeps, rise.rising, reply_tokens, next_degree=False)
    if any(share.estimate.is_above(MIN_SHARE, _SURE) for share in higher):
        return Finding("fail", f"its tokens grow faster in {name} than its formula")
    if rise.is_unclear:
        return _lost_in_noise(name)
    if leading and all(_has_no_trace(share) for share in leading):
        return Finding("fail", f"its tokens grow more slowly in {name} than its formula")
    if not higher:
        return Finding("untested", advice) if rise.rising else _lost_in_noise(name)
    has_leading_term = any(share.estimate.is_above(MIN_SHARE, _NEARLY_SURE) for share in leading)
    if has_leading_term and all(_is_absent(share) for share in higher):
        return Finding("pass")
    return _lost_in_noise(name)


def _rise_along(
    sweeps: Sequence[Sweep], n_cells: int, measurements: Sequence[Measurement], reply_tokens: float
) -> _Rise:
    last_less_first = rise_weights(n_cells, sweeps)
    last_only = last_less_first.clip(0)
    relative = [
        measurement.estimate(last_less_first, relative_to=measurement.weighted_sum(last_only))
        for measurement in measurements
        if measurement.means.all()
    ]
    rising = _rising(measurements, last_less_first)

    # Tokens are level if they rose by clearly less than linear growth would add: a reply for each step.
    token_counts = [measurement for measurement in measurements if measurement.name != "calls"]
    reply_a_step = reply_tokens * sum(sweep.replies_added(1) for sweep in sweeps)
    final_tokens = sum(tokens.weighted_sum(last_only) for tokens in token_counts)
    linear_rise = min(reply_a_step, final_tokens)
    level = [
        tokens
        for tokens in token_counts
        if tokens.estimate(last_less_first, relative_to=linear_rise).is_below(QUOTED_FRACTION, _LIKELY)
    ]

    has_changed = any(change.is_above(MIN_CHANGE, _LIKELY) for change in relative)
    settled = {measurement.name for measurement in level + rising}
    return _Rise(
        relative,
        rising,
        is_flat=len(level) == len(token_counts) and not has_changed,
        is_unclear=any(tokens.name not in settled for tokens in token_counts),
    )


def _rising(measurements: Sequence[Measurement], last_less_first: np.ndarray) -> list[Measurement]:
    return [measurement for measurement in measurements if measurement.estimate(last_less_first).is_above(0, _LIKELY)]


def _test_no_growth(name: str, rise: _Rise) -> Finding:
    """Test a formula that is constant in the variable."""
    if any(change.is_above(MIN_CHANGE, _SURE) for change in rise.relative):
        return Finding("fail", f"its tokens grow with {name}, which its formula lacks")
    return Finding("pass") if rise.is_flat else _lost_in_noise(name)


def _is_absent(share: TermShare) -> bool:
    """Whether the term's share is too small to count, or smaller than quoting earlier replies would make it."""
    return share.estimate.is_below(max(MIN_SHARE, share.if_quoting), _LIKELY)


def _has_no_trace(share: TermShare) -> bool:
    """Whether the term is absent, and cannot be seen at half of the share that counts either."""
    return _is_absent(share) and not share.estimate.is_above(MIN_SHARE / 2, _NEARLY_SURE)


def growth_together(
    names: tuple[str, str], declared: Complexity, grid: pd.DataFrame, measurements: Sequence[Measurement]
) -> Finding:
    """Test whether two variables multiply, as in k*p, or only add, as in k + p.

    The statistic is the interaction of a two-by-two design: how much more raising one variable adds when the other is
    high than when it is low. It is zero if they only add.
    """
    both = " and ".join(names)
    corners = _corners(grid, names)
    if not corners:
        return Finding("untested", f"sweep {both} together")
    interaction = summed_weights(len(grid), [(cells, np.array([1, -1, -1, 1])) for cells in corners])
    last_less_first = summed_weights(len(grid), [(cells, np.array([-1, 0, 0, 1])) for cells in corners])
    shares = [
        measurement.estimate(interaction, relative_to=measurement.weighted_sum(last_less_first))
        for measurement in _rising(measurements, last_less_first)
    ]

    symbols = {symbol(name) for name in names}
    declares_product = any(symbols <= term.free_symbols for term in declared.terms)
    if any(share.is_above(MIN_CHANGE, _SURE) for share in shares):
        if declares_product:
            return Finding("pass")
        return Finding("fail", f"{both} multiply, and its formula adds them", is_excess=True)

    negligible = MIN_CHANGE if declares_product else 3 * MIN_SHARE  # it takes more to fail a formula than to pass one
    if shares and all(share.is_below(negligible, _LIKELY) for share in shares):
        if declares_product:
            return Finding("fail", f"{both} only add, and its formula multiplies them")
        return Finding("pass")
    return _lost_in_noise(both)


def _corners(grid: pd.DataFrame, names: tuple[str, str]) -> list[np.ndarray]:
    """Return each set of four cells at the two variables' extremes: low-low, low-high, high-low and high-high."""
    first, second = names
    corners = []
    for group in groups_varying(grid, names):
        extremes = [(group[name].min(), group[name].max()) for name in names]
        matches = [
            group.index[(group[first] == first_value) & (group[second] == second_value)]
            for first_value, second_value in itertools.product(*extremes)
        ]
        cells = [match[0] for match in matches if len(match) == 1]
        if len(set(cells)) == 4:
            corners.append(np.array(cells))
    return corners


def _lost_in_noise(name: str) -> Finding:
    return Finding("untested", f"its growth in {name} is lost in the noise; add items, or larger values")
