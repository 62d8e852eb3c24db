"""Growth at the edges of settings, typeset formulas, the paper's printed values, and a crowded Figure 1."""

import pytest

from bigotok.analysis.summary import Summary, frame_of
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.analysis.summary_row import SummaryRow
from bigotok.big_o.complexity import complexity
from bigotok.big_o.variables import variables_of
from bigotok.calls.prices import read_prices
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.report.figures import drawings
from bigotok.report.formats import displayed
from bigotok.report.latex import formula, latex
from bigotok.report.tables import TableInputs, make_table
from bigotok.strategies import STRATEGIES

LEAST = {"k": 0, "p": 1, "rounds": 1, "steps": 1, "breadth": 1, "depth": 1, "think": 0.1}


def published_table(name, tables=PUBLISHED):
    return make_table(name, TableInputs(Summary(read_tables(tables)), read_prices(DEFAULT_PRICES)))


@pytest.mark.parametrize("think", [None, 16])
@pytest.mark.parametrize("name", STRATEGIES)
def test_a_vote_of_five_grows_at_least_fivefold_at_the_edge_of_every_other_setting(name, think):
    strategy = STRATEGIES[name].sampled if STRATEGIES[name].is_single_call else STRATEGIES[name]
    text = strategy.formula_with(think)
    declared = complexity(text, variables_of(text, LEAST))
    for variable in set(declared.variables) - {"k", "think"}:
        assert declared.growth(LEAST | {variable: 5}) >= 5
    if "p" in declared.variables:
        assert declared.growth(LEAST | {"p": 5}) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("O(agents**2*rounds)", r"$O(\mathit{agents}^{2} \cdot \mathit{rounds})$"),
        ("p(1 + α + k)", r"$p \left(1 + \alpha + k\right)$"),
        ("max_steps + lambda", r"$\mathit{max\_steps} + \lambda$"),
        ("not a formula", "not a formula"),
    ],
)
def test_formulas_are_typeset(text, source):
    assert formula(text) == source


def test_table_1_has_its_formulas_as_mathematics():
    table = published_table("table1")
    assert "$O(k p)$" in latex(table, *displayed(table.frame))


@pytest.mark.parametrize(
    ("name", "column", "count", "tolerance"),
    [
        ("table2", "ratio_of_means", 15, 0.04),
        ("table6", "average_tc", 54, 0.01),
        ("table7", "cost_usd", 12, 0.002),
        ("table11", "ratio_of_means", 4, 0.1),
    ],
)
def test_the_printed_value_stands_beside_the_recomputed_one(name, column, count, tolerance):
    frame = published_table(name).frame.dropna(subset=f"{column}_printed")
    assert len(frame) == count
    assert list(frame[column]) == pytest.approx(list(frame[f"{column}_printed"]), rel=tolerance)


def test_a_part_of_the_papers_cells_is_not_set_beside_its_pooled_figures(tmp_path):
    (tmp_path / "part.csv").write_text("\n".join(PUBLISHED[0].read_text().splitlines()[:19]))
    assert "ratio_of_means_printed" not in published_table("table2", [tmp_path / "part.csv"]).frame


def test_table_3_has_the_values_of_each_strategys_own_paper():
    assert published_table("table3").frame.set_index("strategy").values_in_its_paper["cot_sc"] == "k = 4-8; p = 40"


def test_twenty_strategies_are_numbered_and_their_models_differ_in_shape():
    cells = [
        SummaryRow(model, "b", f"s{number}", tokens_total=10 + number, accuracy=30 + number, stderr=1, base="own")
        for model in ("small", "large")
        for number in range(20)
    ]
    (axes,) = next(drawings(Summary(frame_of(cells)), None)).draw().axes
    assert sorted(text.get_text() for text in axes.texts) == sorted(2 * [str(number) for number in range(1, 21)])
    assert {line.get_marker() for line in axes.lines} - {"None"} == {"o", "s"}
