"""What the page's controls can show of one comparison. Every number and sentence is worked out in Python."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import TFLOPS, USD, CostRule
from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.terms import ScoreKind, Terms
from bigotok.decision.comparison import Comparison
from bigotok.decision.frontier import statuses
from bigotok.decision.goal import BEST, Goal
from bigotok.decision.recommend import verdict_for
from bigotok.decision.verdict import Verdict
from bigotok.race.verdict import FinishedRace, among_finalists, race_behind
from bigotok.report.page_verdict import Json
from bigotok.report.scales import Scales
from bigotok.wording.figures import MAY_BE_GUESSING
from bigotok.wording.goal import describe_rule_changes
from bigotok.wording.recommendation import Recommendation

_FEW_CELLS = 8  # a comparison of no more holds its baselines under every cost rule
_ADDRESS_SUFFIXES = {USD: "_usd", TFLOPS: "_tflops"}  # the page's address keeps an amount for each unit


class _Entry(NamedTuple):
    """One cell of the ranking."""

    text: str
    value: float | None  # by which it sorts
    interval: str = ""


def panel(
    comparison: Comparison,
    tables: Mapping[str, pd.DataFrame],
    races: Sequence[FinishedRace],
    *,
    is_widest: bool,
    answer: Verdict | None = None,
) -> Json:
    """Return the page's data for one comparison, given its rows of the decision's tables.

    `is_widest` says that no other comparison has all of its cells. `answer` is its verdict for the study's own goal,
    with which the page then opens.
    """
    race = race_behind(comparison, races)
    if race:
        goal = race.goal
        verdict = Recommendation.of(race.verdict())
    elif answer:
        verdict = Recommendation.of(among_finalists(answer, races))
        is_named = answer.goal.as_good_as != BEST
        goal = replace(answer.goal, as_good_as=answer.baseline.name) if answer.baseline and is_named else answer.goal
    else:
        goal = Goal(comparison.first_rule)
        verdict = Recommendation.of(among_finalists(verdict_for(comparison, goal), races))

    views = {}
    for rule in dict.fromkeys([goal.rule, *comparison.rules]):
        scales = Scales(comparison, rule, races, goal)
        # Searches are slow, and most of all with cascades.
        is_main_rule = rule in (goal.rule, comparison.first_rule)
        is_across_models = comparison.model == ALL_MODELS
        has_baselines = is_main_rule or is_across_models or len(comparison.cells) <= _FEW_CELLS
        has_cascades = is_main_rule and (is_widest or goal.cascades)
        views[rule] = _view(comparison, tables, rule) | {
            "goals": scales.by_goal(),
            "baselines": scales.by_baseline(with_cascades=has_cascades) if has_baselines else {},
        }

    is_only_by_compute = comparison.model == ALL_MODELS and comparison.rules == ["flops"]
    low, high = comparison.accuracy_bounds
    cells = range(len(comparison.cells))
    latency_limit = math.inf if goal.max_latency is None else goal.max_latency
    opening_verdict = verdict.as_json() | {"line": verdict.line, "is_raced": bool(race), "is_asked": bool(answer)}
    opening_verdict["further_cautions"] = verdict.further_cautions
    return {
        "model": comparison.model,
        "benchmark": comparison.benchmark,
        "title": f"{verdict.subject}, by compute" if is_only_by_compute else verdict.subject,
        "verdict": opening_verdict,
        "opening": _controls_for(goal),
        "is_one_model": comparison.model != ALL_MODELS,
        "is_hosted": any(cell.is_hosted for cell in comparison.cells),
        "max_latency": goal.max_latency,
        "too_slow": [comparison.standing(cell, goal.rule).latency_p95 > latency_limit for cell in cells],
        "names": comparison.names,
        "cells": comparison.cell_names,
        "accuracy": [list(map(_float_or_none, row)) for row in zip(comparison.accuracy, low, high, strict=True)],
        "accuracy_title": _terms(comparison).heading,
        "chance": _float_or_none(comparison.chance),
        "guessing": ["" if beats else MAY_BE_GUESSING for beats in comparison.beats_guessing],
        "changes": describe_rule_changes(comparison),
        "views": views,
    }


def _controls_for(goal: Goal) -> Json:
    """Return the values of the page's controls that state the goal, by their names in its address."""
    rule = RULES[goal.rule]
    if goal.as_good_as:
        return {
            "rule": goal.rule,
            "goal": "margin",
            "margin": goal.margin,
            "baseline": goal.as_good_as,
            "per_month": goal.per_month,
        } | ({"cascades": "true"} if goal.cascades else {})
    if goal.target is not None:
        return {"rule": goal.rule, "goal": "target", "target": goal.target}
    for kind, amount in (("budget", goal.budget), ("worth", goal.worth)):
        if amount is not None:
            control = kind + _ADDRESS_SUFFIXES.get(rule.unit, "")
            scaled_amount = float(f"{amount * rule.scale:.15g}")
            return {"rule": goal.rule, "goal": kind, control: scaled_amount}
    return {"rule": goal.rule, "goal": "accuracy"}


def _view(comparison: Comparison, tables: Mapping[str, pd.DataFrame], rule_name: str) -> Json:
    """Return what the chart and the ranking show under one cost rule, whatever the goal."""
    rule = RULES[rule_name]
    costs = comparison.means[rule_name]
    curves = []
    if "pool" in tables and f"cost_{rule_name}" in tables["pool"]:
        curves = [
            pool[[f"cost_{rule_name}", "accuracy"]].to_numpy().tolist()
            for _, pool in tables["pool"].groupby("pool", sort=False)
        ]
    return {
        "title": rule.title,
        "unit": "US$ per 1000 items" if rule.unit == USD else f"{rule.unit} an item",
        "total_unit": rule.unit,
        "cost_heading": _cost_heading(rule_name),
        "suffix": _ADDRESS_SUFFIXES.get(rule.unit, ""),
        "scale": rule.scale,
        "costs": costs.tolist(),
        "statuses": statuses(costs, comparison.accuracy),
        "curves": curves,
        "columns": _ranking_columns(comparison, rule_name),
        "finding": _range_of_token_cost(comparison, rule_name),
    }


def _ranking_columns(comparison: Comparison, rule_name: str) -> dict[str, list[_Entry]]:
    """Return the ranking's columns of figures, by heading."""
    columns = {_terms(comparison).heading: _accuracy_entries(comparison)}
    for name in dict.fromkeys([rule_name, "money", "total"]):
        if name in comparison.rules:
            columns[_cost_heading(name)] = _cost_entries(comparison, name)

    rule = RULES[rule_name]
    heading = "Cost of a point" if rule.compares_models else "Token Cost"
    columns[heading] = [
        _cost_of_a_point(rule, cost, accuracy)
        for cost, accuracy in zip(comparison.means[rule_name], comparison.accuracy, strict=True)
    ]
    times = [cell.latency_p95 for cell in comparison.cells]
    if not np.isnan(times).any():
        columns["p95 time (s)"] = [_Entry(f"{seconds:.3g}", seconds) for seconds in times]
    return columns


def _accuracy_entries(comparison: Comparison) -> list[_Entry]:
    lows, highs = comparison.accuracy_bounds
    entries = []
    for accuracy, low, high in zip(comparison.accuracy, lows, highs, strict=True):
        interval = "" if math.isnan(low) else f"{low:.1f} to {high:.1f}"
        entries.append(_Entry(f"{accuracy:.1f}", accuracy, interval))
    return entries


def _cost_heading(rule_name: str) -> str:
    rule = RULES[rule_name]
    if rule_name == "total":
        return "Tokens"
    return rule.heading if rule.compares_models else rule.title.capitalize()


def _cost_entries(comparison: Comparison, rule_name: str) -> list[_Entry]:
    number = RULES[rule_name].number
    cost_draws = comparison.draws[rule_name]
    lows, highs = np.quantile(cost_draws, [0.025, 0.975], axis=0).clip(0)
    entries = []
    for cost, low, high in zip(comparison.means[rule_name], lows, highs, strict=True):
        interval = "" if number(low) == number(high) else f"{number(low)} to {number(high)}"
        entries.append(_Entry(number(cost), float(cost), interval))
    return entries


def _cost_of_a_point(rule: CostRule, cost: float, accuracy: float) -> _Entry:
    return _Entry(rule.number(cost / accuracy), cost / accuracy) if accuracy else _Entry("undefined", None)


def _range_of_token_cost(comparison: Comparison, rule_name: str) -> str:
    """Say which strategies have the lowest and the highest cost of a point. Empty if there are not two."""
    costs = comparison.means[rule_name]
    accuracy = comparison.accuracy
    prices = sorted((costs[index] / accuracy[index], comparison.names[index]) for index in np.flatnonzero(accuracy))
    if len(prices) < 2:
        return ""
    amount = RULES[rule_name].amount
    least, cheapest = prices[0]
    most, costliest = prices[-1]
    point = f"A point of {_terms(comparison).accuracy}"
    return f"{point} costs least with {cheapest}, {amount(least)}, and most with {costliest}, {amount(most)}."


def _terms(comparison: Comparison) -> Terms:
    return ScoreKind.of(comparison.cells).terms


def _float_or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
