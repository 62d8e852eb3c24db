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


def _steps(declared: Complexity) -> list[tuple[str, str]]:
    """Return what is done at each step, with its result in LaTeX. A step that changes nothing is skipped."""
    has_long_names = any(len(name) > 1 for name in declared.variables)
    times = "dot" if has_long_names else None
    leading_terms = sympy.Add(*declared.leading)
    action_by_formula: dict[str, str] = {}
    for action, expression in (
        ("Tokens, in bare question-answer pairs", declared.formula),
        ("Multiply out", sympy.expand(declared.formula)),
        ("Drop constant factors and overheads", sympy.Add(*declared.terms)),
        ("Keep the terms that grow fastest", leading_terms),
    ):
        formula = sympy.latex(expression, order="rev-grlex", mul_symbol=times)
        action_by_formula.setdefault(formula, action)
    steps = [(action, formula) for formula, action in action_by_formula.items()]
    big_o = f"O({sympy.latex(leading_terms, mul_symbol=times)})"
    return [*steps, (f"Class: {declared.growth_class}", big_o)]


def derivation(name: str, description: str, declared: Complexity) -> Figure:
    """Draw the derivation, a column wide. It is saved with a tight box, so a long formula widens the figure."""
    steps = _steps(declared)
    description_lines = textwrap.wrap(description, 56)
    height = _LINE * (2.4 * len(steps) + len(description_lines) + 1.5)
    figure = Figure(figsize=(COLUMN_INCHES, height))
    in_inches = figure.dpi_scale_trans
    style: dict[str, Any] = {"va": "center", "transform": in_inches, **_FONT}

    y = height - _LINE / 2
    figure.text(0, y, name, weight="bold", size=10, **style)
    rule_y = y - 0.6 * _LINE
    figure.add_artist(Line2D([0, COLUMN_INCHES], [rule_y, rule_y], color="#CCCCCC", lw=0.8, transform=in_inches))
    y -= 0.3 * _LINE
    for line in description_lines:
        y -= _LINE
        figure.text(0, y, line, size=8.5, color="#555555", **style)
    for number, (action, formula) in enumerate(steps, 1):
        weight = "bold" if number == len(steps) else "normal"
        y -= 1.25 * _LINE
        figure.text(0, y, action, size=8.5, weight=weight, **style)
        y -= 1.15 * _LINE
        figure.text(0.25, y, f"${formula}$", size=10, parse_math=True, color="#00598C", **style)
    return figure
