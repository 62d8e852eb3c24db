"""`bigotok recommend`: the choice for a goal, from results that exist."""

import json
import math
import re
from pathlib import Path
from typing import Annotated

import typer

from bigotok.analysis.cautions import accuracy_cautions
from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.cost_rules.base import USD
from bigotok.analysis.summary import Summary
from bigotok.analysis.summary_files import read_tables
from bigotok.calls.prices import read_prices
from bigotok.decision.choice import Goal
from bigotok.decision.comparison import make_comparisons
from bigotok.decision.frontier import describe_rule_changes
from bigotok.decision.recommendation import describe_goal, recommend_for
from bigotok.errors import BigotokError, unknown
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.study.reader import read_study
from bigotok.workflow.pending import latest_study

_AMOUNT = re.compile(r"(?P<sign>(?:US)?\$)? *(?P<number>\d*\.?\d+(?:e-?\d+)?) *(?P<unit>usd|\$|tokens?)?", re.I)


def read_goal(budget: str | None, target: str | None, worth: str | None, rule_name: str | None) -> Goal:
    given = {
        name: text for name, text in (("budget", budget), ("target", target), ("worth", worth)) if text is not None
    }
    if len(given) > 1:
        raise BigotokError(f"give one goal, not {' and '.join(f'--{name}' for name in given)}.")
    rule = next((each for each in RULES if each == str(rule_name).replace("-", "_")), None)
    if rule_name and not rule:
        raise BigotokError(f"--rule: {unknown('cost rule', rule_name, RULES)}")
    if target is not None:
        return Goal(rule or "total", target=_percentage(target))
    for name, text in given.items():
        if not (amount := _AMOUNT.fullmatch(text.strip())):
            raise BigotokError(f"--{name} {text}: write tokens as 800, or money as 0.002usd, with no separators.")
        unit = (amount["unit"] or amount["sign"] or "").lower()
        if unit and rule and unit.startswith("token") == (RULES[rule].unit == USD):
            raise BigotokError(f"--{name} {text} is not in the unit of --rule {rule}. Change one of the two.")
        rule = rule or ("money" if unit and not unit.startswith("token") else "total")
        return Goal(rule, **{name: float(amount["number"])})
    return Goal(rule or "total")


def _percentage(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 < value <= 100 or (value <= 1 and not text.endswith("%")):
        raise BigotokError(f"--target {text}: give a percentage, such as 80 or 80%.")
    return value


def command(
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY.yaml | FOLDER | TABLE.csv]", help="What was measured. By default, the last study run here."
        ),
    ] = None,
    budget: Annotated[
        str | None, typer.Option(help="The most accurate within this mean cost for an item: 800 (tokens) or 0.002usd.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="The cheapest that reaches this accuracy, in percent.")] = None,
    worth: Annotated[
        str | None, typer.Option(help="The best value, if you would pay this for each item to gain a point.")
    ] = None,
    rule: Annotated[str | None, typer.Option(help=f"The cost rule: {', '.join(RULES)}.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only this benchmark.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    goal = read_goal(budget, target, worth, rule)
    summary, paths = _locate(results or latest_study())
    cells = read_tables([summary], None if paths else read_prices(DEFAULT_PRICES))
    for column, name in (("model", model), ("benchmark", benchmark)):
        if name and name not in set(cells[column]):
            raise BigotokError(f"{summary}: {unknown(column, name, set(cells[column]))}")
        cells = cells[cells[column] == name] if name else cells
    found = [
        comparison.evidence
        for comparison in make_comparisons(Summary(cells), paths)
        if goal.rule in comparison.evidence.rules
    ]
    if not found:
        cure = "Set each model's `price` (docs/deciding.md)" if goal.rule == "money" else "Try another --rule"
        raise BigotokError(f"{summary}: the costs under the rule '{goal.rule}' are not known. {cure}.")
    if as_json:
        for evidence in found:
            print(json.dumps(recommend_for(evidence, goal)._asdict()))
        return
    print(f"{describe_goal(goal)}\n{Summary(cells).caption}")
    for evidence in found:
        verdict = recommend_for(evidence, goal)
        print(f"\n{verdict.line}", *verdict.reasons, *filter(None, [describe_rule_changes(evidence)]), sep="\n  ")
    if cautions := accuracy_cautions(cells):
        print("", *cautions, sep="\n")
    judged = {(evidence.model, evidence.benchmark) for evidence in found}
    if skipped := [
        pair for pair in dict.fromkeys(zip(cells.model, cells.benchmark, strict=True)) if pair not in judged
    ]:
        print(f"\nLeft out, as their costs under this rule are not known: {', '.join(map('/'.join, skipped))}.")
    if cells.model.nunique() > 1 and goal.rule != "money":
        print("\nModels count tokens differently, so they are compared with one another only under --rule money.")


def _locate(source: Path) -> tuple[Path, Paths | None]:
    """The summary's file, and its folder's paths if the cells' files are there too."""
    if source.suffix.lower() in (".yaml", ".yml"):
        paths = Paths.of(read_study(source).name)
    elif source.is_dir():
        paths = Paths(source)
    elif (paths := Paths(source.absolute().parent.parent)).summary != source.absolute():
        return source, None
    if not paths.summary.exists():
        raise BigotokError(f"there is no {paths.summary}. Run the study first, in this folder.")
    return paths.summary, paths if (paths.root / "cells").is_dir() else None
