"""From a strategy's token formula to its Big-O_tok, step by step, in the spirit of the paper's Figure 2."""

import textwrap
from typing import Any

import sympy
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bigotok.big_o.complexity import Complexity
from bigotok.report.axes import COLUMN_INCHES

_LINE = 0.15  # inches
_FONT = {"family": "STIXGeneral", "math_fontfamily": "stix"}  # which a PDF embeds in half of DejaVu's time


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
    """Draw the derivation, a column wide. It is saved with a tight box, so a long formula widens the figure."""
    lines = steps(declared)
    described = textwrap.wrap(description, 56)
    height = _LINE * (2.4 * len(lines) + len(described) + 1.5)
    figure = Figure(figsize=(COLUMN_INCHES, height))
    at: dict[str, Any] = {"va": "center", "transform": figure.dpi_scale_trans, **_FONT}
    figure.text(0, y := height - _LINE / 2, name, weight="bold", size=10, **at)
    figure.add_artist(
        Line2D([0, COLUMN_INCHES], [y - 0.6 * _LINE] * 2, color="#CCCCCC", lw=0.8, transform=at["transform"])
    )
    y -= 0.3 * _LINE
    for line in described:
        figure.text(0, y := y - _LINE, line, size=8.5, color="#555555", **at)
    for place, (action, formula) in enumerate(lines, 1):
        figure.text(
            0, y := y - 1.25 * _LINE, action, size=8.5, weight="bold" if place == len(lines) else "normal", **at
        )
        figure.text(0.25, y := y - 1.15 * _LINE, f"${formula}$", size=10, parse_math=True, color="#00598C", **at)
    return figure
