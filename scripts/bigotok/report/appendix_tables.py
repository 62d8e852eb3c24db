"""The paper's Appendices A (multiples of the bare question and answer), C.2 (reply lengths) and C.5.4 (compute)."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any

import pandas as pd
import sympy

from bigotok.analysis.hosting import TIME_COLUMNS, timed_calls
from bigotok.analysis.summary import ALL_MODELS, PAIR, Summary, rows_of
from bigotok.analysis.terms import Terms
from bigotok.big_o.complexity import evaluate
from bigotok.big_o.declared import complexity_of, points_in_pairs
from bigotok.errors import LeftOutError
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.report.big_o_tables import with_formulas

# Each zero-shot strategy, its few-shot counterpart, and what the paper says of the few-shot one.
_COUNTERPARTS = (
    ("zeroshot_cot", "fewshot_cot", "shorter always; more accurate nearly always"),
    ("vanilla_io", "vanilla_fewshot", "shorter mostly; more accurate nearly always"),
)


def mvio_multiples(summary: Summary) -> pd.DataFrame:
    """Tabulate each cell's tokens as a multiple of the MVIO, which is the bare question and answer.

    Beside that are Table 4's theory, and the overhead with which the cell's formula gives the multiple.
    """
    cells = summary.main[summary.main.mvio > 0]
    if cells.empty:
        raise LeftOutError("it needs a run, since a summary table lacks the questions and answers")
    cells = with_formulas(cells)
    rows = []
    for index, cell in enumerate(cells.to_dict("records")):
        cell_frame = cells.iloc[[index]]
        complexity = complexity_of(cell_frame)
        multiple = cell["tokens_total"] / cell["mvio"]
        settings = {str(name): value for name, value in points_in_pairs(cell_frame).iloc[0].items()}
        point = settings | {"p": min(cell["p"], cell["calls"])}  # a vote may stop before its last chain
        row = {name: cell[name] for name in (*PAIR, "strategy", "mvio", "mvio_method", "tokens_total")}
        row["multiple"] = multiple
        row["theoretical"] = complexity.growth(settings)
        rows.append(row | _overhead_columns(complexity.formula, point, multiple))
    return pd.DataFrame(rows)


def _overhead_columns(formula: sympy.Expr, point: dict[str, float], multiple: float) -> dict[str, object]:
    """Solve the formula for the overhead that gives this multiple, if it has just one and is linear in it."""
    overheads = [str(name) for name in formula.free_symbols if str(name) not in point]
    if len(overheads) == 1:
        (overhead,) = overheads
        at_zero, at_one, at_two = (evaluate(formula, point | {overhead: value}) for value in (0, 1, 2))
        slope = at_one - at_zero
        if at_one != at_zero and math.isclose(at_two - at_one, slope):
            return {"overhead": overhead, "overhead_estimate": (multiple - at_zero) / slope}
    return {"overhead": None, "overhead_estimate": math.nan}


def reply_lengths(summary: Summary) -> pd.DataFrame:
    """Tabulate each zero-shot strategy's reply length and accuracy beside its few-shot counterpart's."""
    with_replies = summary.cells[summary.cells.tokens_out.notna()]
    rows = []
    for (model, benchmark), cells in with_replies.groupby(PAIR, sort=False):
        for zero_shot_name, few_shot_name, in_the_paper in _COUNTERPARTS:
            zero_shot_cells = cells[cells.strategy == zero_shot_name].to_dict("records")
            few_shot_cells = cells[(cells.series == few_shot_name) & (cells.k > 0)].to_dict("records")
            for zero_shot, few_shot in product(zero_shot_cells, few_shot_cells):
                rows.append(
                    {
                        "model": model,
                        "benchmark": benchmark,
                        "zero_shot": zero_shot_name,
                        "few_shot": few_shot["strategy"],
                        "zero_shot_reply": zero_shot["tokens_out"],
                        "few_shot_reply": few_shot["tokens_out"],
                        "exemplar_reply": few_shot["exemplar_tokens"],
                        "zero_shot_accuracy": zero_shot["accuracy"],
                        "few_shot_accuracy": few_shot["accuracy"],
                        "here": _effect_of_exemplars(zero_shot, few_shot, summary.terms),
                        "in_the_paper": in_the_paper,
                    }
                )
    if not rows:
        raise LeftOutError("it needs zeroshot_cot and fewshot_cot, or vanilla_io and vanilla_fewshot")
    return pd.DataFrame(rows)


def gpu_hours(summary: Summary, paths: Paths | None) -> pd.DataFrame:
    """Tabulate the GPU hours that each local model took, those of the judges, and their total."""
    if not paths:
        raise LeftOutError("it needs a run")
    files = defaultdict(list)
    for cell in rows_of(summary.frame):
        files[cell.model].append(paths.calls(cell.id))
        files["judges"].append(paths.judge_calls(cell.id))
    if paths.course(*summary.frame[PAIR].iloc[0]).exists():  # a race's summary has only its finalists
        for model in set(summary.frame.model):
            files[model] = list((paths.root / "calls" / model).rglob("*.parquet"))
    rows = []
    for model, own_files in files.items():
        tables = (parquet.read(file, TIME_COLUMNS)[0] for file in own_files if file.exists())
        calls = timed_calls(tables, ["gpus", "engine_seconds", "load_seconds"])
        if calls["gpus"].any():
            loading, generating = (calls[name] @ calls["gpus"] / 3600 for name in ("load_seconds", "engine_seconds"))
            rows.append((model, len(calls["gpus"]), loading, generating, loading + generating))
    if not rows:
        raise LeftOutError("it needs calls that were timed on a GPU")
    table = pd.DataFrame(rows, columns=["model", "timed_calls", "hours_loading", "hours_generating", "gpu_hours"])
    table.loc[len(table)] = [ALL_MODELS, *(table[column].sum() for column in table.columns[1:])]
    return table


def _effect_of_exemplars(zero_shot: Mapping[Hashable, Any], few_shot: Mapping[Hashable, Any], terms: Terms) -> str:
    """Describe the few-shot cell against the zero-shot one, as in "shorter; more accurate"."""
    length = "shorter" if few_shot["tokens_out"] < zero_shot["tokens_out"] else "no shorter"
    gain = few_shot["accuracy"] - zero_shot["accuracy"]
    if gain > 0:
        return f"{length}; {terms.more_accurate}"
    if gain < 0:
        return f"{length}; {terms.less_accurate}"
    return f"{length}; {terms.as_accurate}"
