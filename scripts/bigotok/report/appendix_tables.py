"""The paper's Appendix A (tokens as multiples of the bare question and answer) and C.2 (reply lengths), measured."""

import math

import pandas as pd
import sympy

from bigotok.analysis.summary import PAIR, Summary
from bigotok.big_o.complexity import evaluate
from bigotok.big_o.declared import complexity_of, points_in_pairs
from bigotok.errors import LeftOutError
from bigotok.report.big_o_tables import declared

# Each zero-shot strategy, its few-shot counterpart, and what the paper says of the few-shot one.
_COUNTERPARTS = (
    ("zeroshot_cot", "fewshot_cot", "shorter always; more accurate nearly always"),
    ("vanilla_io", "vanilla_fewshot", "shorter mostly; more accurate nearly always"),
)


def mvio_multiples(summary: Summary) -> pd.DataFrame:
    """Each cell's tokens over the MVIO, beside Table 4's theory, and the overhead that makes its formula fit."""
    if (cells := summary.main[summary.main.mvio > 0]).empty:
        raise LeftOutError("it needs a run, since a summary table lacks the questions and answers")
    cells = declared(cells)
    rows = []
    for index, cell in enumerate(cells.to_dict("records")):
        formula = complexity_of(cells.iloc[[index]])
        multiple = cell["tokens_total"] / cell["mvio"]
        settings = {str(name): value for name, value in points_in_pairs(cells.iloc[[index]]).iloc[0].items()}
        point = settings | {"p": min(cell["p"], cell["calls"])}
        row = {name: cell[name] for name in (*PAIR, "strategy", "mvio", "mvio_method", "tokens_total")}
        rows.append(
            row
            | {"multiple": multiple, "theoretical": formula.growth(settings)}
            | _overhead(formula.formula, point, multiple)
        )
    return pd.DataFrame(rows)


def _overhead(formula: sympy.Expr, point: dict[str, float], multiple: float) -> dict[str, object]:
    """The formula's one overhead, if it has one and is linear in it, at the value that gives this multiple."""
    names = [str(name) for name in formula.free_symbols if str(name) not in point]
    if len(names) == 1:
        none, one, two = (evaluate(formula, point | {names[0]: value}) for value in (0, 1, 2))
        if one != none and math.isclose(two - one, one - none):
            return {"overhead": names[0], "overhead_estimate": (multiple - none) / (one - none)}
    return {"overhead": None, "overhead_estimate": math.nan}


def reply_lengths(summary: Summary) -> pd.DataFrame:
    rows = []
    for (model, benchmark), cells in summary.cells[summary.cells.tokens_out.notna()].groupby(PAIR, sort=False):
        for zero_shot, few_shot, stated in _COUNTERPARTS:
            bases = cells[cells.strategy == zero_shot].to_dict("records")
            for base, few in (
                (b, f) for b in bases for f in cells[(cells.series == few_shot) & (cells.k > 0)].to_dict("records")
            ):
                shorter = few["tokens_out"] < base["tokens_out"]
                gain = few["accuracy"] - base["accuracy"]
                accuracy = "more accurate" if gain > 0 else "less accurate" if gain < 0 else "as accurate"
                rows.append(
                    {
                        "model": model,
                        "benchmark": benchmark,
                        "zero_shot": zero_shot,
                        "few_shot": few["strategy"],
                        "zero_shot_reply": base["tokens_out"],
                        "few_shot_reply": few["tokens_out"],
                        "exemplar_reply": few["exemplar_tokens"],
                        "zero_shot_accuracy": base["accuracy"],
                        "few_shot_accuracy": few["accuracy"],
                        "here": f"{'shorter' if shorter else 'no shorter'}; {accuracy}",
                        "in_the_paper": stated,
                    }
                )
    if not rows:
        raise LeftOutError("it needs zeroshot_cot and fewshot_cot, or vanilla_io and vanilla_fewshot")
    return pd.DataFrame(rows)
