"""From a strategy's token formula to its Big-O_tok, step by step, in the spirit of the paper's Figure 2."""

from typing import Any

import sympy
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bigotok.big_o.complexity import Complexity

_LINE = 0.36  # inches


def steps(declared: Complexity) -> list[tuple[str, str]]:
    """What is done at each step, and the result in LaTeX. A step that changes nothing is skipped."""
    found: dict[str, str] = {}
    times = "dot" if any(len(name) > 1 for name in declared.variables) else None
    for action, expression in (
        ("Tokens, in bare question-answer pairs", declared.formula),
        ("Multiply out", sympy.expand(declared.formula)),
        ("Drop constant factors and overheads", sympy.Add(*declared.terms)),
        ("Keep the terms that grow fastest", sympy.Add(*declared.leading)),
    ):
        found.setdefault(sympy.latex(expression, order="rev-grlex", mul_symbol=times), action)
    result = rf"O({sympy.latex(sympy.Add(*declared.leading), mul_symbol=times)})"
    return [
        *((action, formula) for formula, action in found.items()),
        (f"Class: {declared.growth_class}", result),
    ]


def derivation(name: str, description: str, declared: Complexity) -> Figure:
    """Draw the derivation. It is saved with a tight box, so a long formula widens the figure."""
    lines = steps(declared)
    height = _LINE * (len(lines) + 1 + bool(description))
    figure = Figure(figsize=(6, height))
    inches, y = figure.dpi_scale_trans, height - _LINE / 2
    figure.text(0.1, y, name, weight="bold", size=12, va="center", transform=inches)
    figure.add_artist(Line2D([0.1, 5.2], [y - _LINE / 2.3] * 2, color="#CCCCCC", lw=0.8, transform=inches))
    if description:
        figure.text(0.1, y := y - _LINE * 0.85, description, color="#555555", va="center", transform=inches)
    for place, (action, formula) in enumerate(lines, 1):
        last, y = place == len(lines), y - _LINE
        style: dict[str, Any] = {"color": "#0072B2" if last else "black", "va": "center", "transform": inches}
        figure.text(0.1, y, action, weight="bold" if last else "normal", **style)
        figure.text(3.2, y, f"${formula}$", size=13, parse_math=True, **style)
    return figure
