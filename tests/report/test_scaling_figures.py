"""Which cells the figure of sweeps joins into lines, and what it calls them."""

import pytest

from bigotok.analysis.summary import Summary, frame_of, rows_of
from bigotok.analysis.summary_files import read_tables
from bigotok.analysis.summary_row import SummaryRow
from bigotok.errors import LeftOutError
from bigotok.report.scaling import curves_figure, sweeps_figure
from bigotok.report.titles import strategy_title


def thinking_cell(p, think, model="small"):
    tokens = p * think
    return SummaryRow(
        model,
        "math",
        f"zeroshot_cot{p}_think{think}",
        p=p,
        n_items=100,
        tokens_total=tokens,
        accuracy=40 + tokens / 100,
        base="zeroshot_cot",
        settings=f"p={p} think={think}",
        flops={"small": 1e9, "large": 1e10}[model] * tokens,
    )


def summary_of(*cells):
    return Summary(frame_of(cells))


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def costs_of_lines(figure):
    """Return the costs along each line of the first panel, with the frontiers first."""
    return [list(line.get_xdata()) for line in figure.axes[0].lines]


def test_a_grid_of_votes_and_budgets_has_a_line_for_each_budget():
    figure = sweeps_figure(summary_of(*(thinking_cell(p, think) for p in (1, 4) for think in (256, 512))), "total")
    assert costs_of_lines(figure) == [[256, 512, 1024, 2048], [256, 1024], [512, 2048]]
    assert legend_of(figure) == ["Zero-shot CoT, think 256, by p", "Zero-shot CoT, think 512, by p", "Frontier"]


def test_budgets_alone_make_one_line():
    figure = sweeps_figure(summary_of(thinking_cell(1, 512), thinking_cell(1, 256)), "total")
    assert costs_of_lines(figure)[-1] == [256, 512]
    assert legend_of(figure)[0] == "Zero-shot CoT, one sample, by budget"


def test_a_cell_in_no_sweep_is_marked_by_itself():
    direct = SummaryRow("small", "math", "vanilla_io", n_items=100, tokens_total=50, accuracy=30, base="vanilla_io")
    figure = sweeps_figure(summary_of(thinking_cell(1, 256), thinking_cell(4, 256), direct), "total")
    assert costs_of_lines(figure)[-1] == [50]
    assert "Other cells" in legend_of(figure)


@pytest.mark.parametrize(("rule", "frontiers"), [("total", 2), ("flops", 1)])
def test_models_share_a_frontier_in_flops_but_not_in_tokens(rule, frontiers):
    cells = [thinking_cell(p, 256, model) for model in ("small", "large") for p in (1, 4)]
    figure = sweeps_figure(summary_of(*cells), rule)
    assert len(costs_of_lines(figure)) == frontiers + 2
    assert {"small", "large"} <= set(legend_of(figure))


def test_a_study_without_a_sweep_is_told_why_it_has_no_such_figure():
    with pytest.raises(LeftOutError, match="no strategy was swept"):
        sweeps_figure(summary_of(thinking_cell(1, 256)), "total")


def test_curves_need_more_than_a_summary():
    with pytest.raises(LeftOutError, match="needs a run with a vote"):
        curves_figure(summary_of(thinking_cell(4, 256)), None)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("zeroshot_cot16_t0.6_think256", "Zero-shot CoT, vote of 16, T = 0.6, think 256"),
        ("zeroshot_cot_think0", "Zero-shot CoT, no thinking"),
        ("zeroshot_cot_think_effort_low", "Zero-shot CoT, thinking, low effort"),
        ("cot_sc5", "CoT-SC5"),
        ("my_prompt", "my_prompt"),
    ],
)
def test_a_strategy_is_titled_as_a_paper_would_name_it(name, title, tmp_path):
    (tmp_path / "t.csv").write_text(f"model,benchmark,strategy,k,tokens_total,accuracy\nm,b,{name},0,100,50\n")
    (cell,) = rows_of(read_tables([tmp_path / "t.csv"]))
    assert strategy_title(cell) == title


def test_each_point_of_a_sweep_is_labelled_with_its_p():
    figure = sweeps_figure(summary_of(thinking_cell(1, 256), thinking_cell(4, 256)), "total")
    assert [text.get_text() for text in figure.axes[0].texts] == ["1", "4"]


def test_a_models_best_cell_is_named_even_if_it_is_in_no_sweep():
    direct = SummaryRow("small", "math", "vanilla_io", n_items=100, tokens_total=50, accuracy=90, base="vanilla_io")
    legend = legend_of(sweeps_figure(summary_of(thinking_cell(1, 256), thinking_cell(4, 256), direct), "total"))
    assert "Best: Vanilla IO" in legend
    assert "Other cells" not in legend
