"""Simulated sweeps of strategies whose growth is known, with log-normal questions and replies."""

import itertools
from collections import namedtuple

import pandas as pd

from bigotok.analysis.summary import Summary, frame_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.big_o.validation import validate_strategies

# `tokens` takes questions, replies (item, call) and the variables, and returns input, output and calls.
# The first formula is right, and the others are a degree off.
Shape = namedtuple("Shape", "variables tokens formulas")


def _transcript(question, replies, r):
    return r * question + replies[:, : r - 1].cumsum(1).sum(1), replies[:, :r].sum(1), r


SHAPES = {
    "few-shot": Shape("k", lambda q, replies, k: (q + 500 + 60 * k, replies[:, k], 1), ["1 + k", "1", "1 + k^2"]),
    "vote": Shape("p", lambda q, replies, p: (p * q, replies[:, :p].sum(1), p), ["p*(1+a)", "1 + a", "p^2*(1+a)"]),
    "rewrites": Shape(
        "r",
        lambda q, replies, r: ((r + 1) * q + replies[:, :r].sum(1), replies[:, : r + 1].sum(1), r + 1),
        ["1 + a + r*(1+2*a)", "1 + a", "1 + r + r^2"],
    ),
    "transcript": Shape("r", _transcript, ["r + a*r^2", "1 + r*(1+a)", "r + r^2 + r^3"]),
    "few-shot vote": Shape(
        "kp",
        lambda q, replies, k, p: (p * (q + 150 * k), replies[:, 8 * k : 8 * k + p].sum(1), p),
        ["p*(1+a+k)", "p + k", "1 + k", "p*(1+k^2)", "p^2*(1+k)"],
    ),
}


def simulated_sweep(rng, name, items=30, values=(1, 2, 4, 8), spread=0.6, shared=True):
    """Each cell's row of the summary and its per-item tokens. With `shared`, cells share their first replies."""
    shape = SHAPES[name]
    rows = []
    tables = {}
    question = rng.lognormal(4.3, 0.4, items)
    length = rng.lognormal(0, 0.3, (items, 1))
    replies = None
    for point in itertools.product(values, repeat=len(shape.variables)):
        if replies is None or not shared:
            replies = length * rng.lognormal(4.8, spread, (items, 80))
        settings = dict(zip(shape.variables, point, strict=True))
        tokens_in, tokens_out, calls = shape.tokens(question, replies, **settings)
        table = pd.DataFrame({"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_total": tokens_in + tokens_out})
        about = {"base": "s", "settings": " ".join(f"{key}={value}" for key, value in settings.items()), "accuracy": 50}
        about |= {key: settings[key] for key in "kp" if key in settings} | table.mean().to_dict()
        rows.append(SummaryRow("m", "b", f"s_{'_'.join(map(str, point))}", n_items=items, calls=calls, **about))
        tables[rows[-1].id] = table
    return frame_of(rows), tables


def verdict_of(study, formula, per_item=True):
    frame, tables = study
    return validate_strategies(
        Summary(frame.assign(formula=formula)).cells, tables if per_item else None
    ).verdict.item()
