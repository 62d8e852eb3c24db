"""The flags that state a goal, for `recommend` and `race`."""

from typing import Annotated

import typer

from bigotok.analysis.cost_rules import RULES

Budget = Annotated[
    str | None, typer.Option(help="The most accurate within this mean cost for an item: 800 (tokens) or 0.002usd.")
]
Target = Annotated[str | None, typer.Option(help="The cheapest that reaches this accuracy, in percent.")]
Worth = Annotated[str | None, typer.Option(help="The best value, if you would pay this for each item to gain a point.")]
AsGoodAs = Annotated[
    str | None,
    typer.Option(metavar="MODEL/STRATEGY", help="The cheapest that is as good as this cell, or as `best`."),
]
Margin = Annotated[
    float | None, typer.Option(help="The points of accuracy that --as-good-as may give up; 2 by default.")
]
PerMonth = Annotated[float | None, typer.Option(help="The items in a month, for which --as-good-as gives the saving.")]
Rule = Annotated[str | None, typer.Option(help=f"The cost rule: {', '.join(RULES)}.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def as_flag(argument: str) -> str:
    return "--" + argument.replace("_", "-")
