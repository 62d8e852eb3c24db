"""Without golds, the report's own words speak of agreement, and those of users and models stay as they are."""

import html
import re

import pandas as pd
import pytest

from bigotok.analysis.summary import Summary, frame_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.calls.prices import read_prices
from bigotok.files.paths import DEFAULT_PRICES, Paths
from bigotok.report import names
from bigotok.report.figures import drawings
from bigotok.report.formats import plain_text, write_table
from bigotok.report.tables import TableInputs, make_table

QUOTE = "One reply was: the accuracy is {about} 80% right"
ACCURACY_WORDS = re.compile(r"(?i).{0,40}\baccura.{0,40}")


def summary_with(*strategies):
    """Cells that agree less as they cost more, down to 0%, so that every kind of note on Token Cost is written."""
    rows = []
    for place, strategy in enumerate(reversed(strategies)):
        figures = {"n_items": 200, "tokens_total": 900 - 100 * place, "accuracy": 20 * place, "stderr": 1}
        rows.append(SummaryRow("m", "b", strategy, base=strategy, answer_from=f"m/{strategies[0]}", **figures))
    return Summary(frame_of(rows))


def test_no_table_or_caption_speaks_of_accuracy(tmp_path):
    summary = summary_with("prod", "vanilla_io", "fewshot_cot", "cot_sc10")
    inputs = TableInputs(summary, read_prices(DEFAULT_PRICES))
    for name in names.RESULTS + names.VALIDATION:
        write_table(Paths(tmp_path), make_table(name, inputs), summary)
    texts = [file.read_text() for file in tmp_path.glob("tables/*.md")]
    texts += [drawing.caption for drawing in drawings(summary, None)]
    text = "\n".join(texts)
    assert "more tokens for less agreement" in text
    assert "undefined at 0% agreement" in text
    assert ACCURACY_WORDS.findall(text) == []
    assert "{" not in text


def test_a_subtask_named_accuracy_and_a_quoted_reply_stay_under_a_heading_of_agreement():
    frame = pd.DataFrame({"subtask": ["accuracy"], "accuracy": [50.0], "accuracy tokens": [7], "note": [QUOTE]})
    headings, _, row = plain_text(frame, summary_with("prod").terms).splitlines()
    assert re.split(r"\s{2,}", headings) == ["Subtask", "Agreement (%)", "accuracy tokens", "Note"]
    assert re.split(r"\s{2,}", row) == ["accuracy", "50.0", "7", QUOTE]


@pytest.mark.slow
def test_the_page_keeps_a_strategy_named_accuracy_and_a_quoted_reply(cli, tmp_path):
    cells = summary_with("prod", "accuracy", "other").frame.assign(near_misses=30, near_miss_note=QUOTE)
    cells.to_csv(tmp_path / "in.csv", index=False)
    code, _, error = cli("analyze", tmp_path / "in.csv", "--out", tmp_path / "out")
    assert code == 0, error
    page = html.unescape((tmp_path / "out" / "report.html").read_text())
    assert QUOTE in page
    assert "<th>m · b · accuracy<td" in page
    assert "m · b · agreement" not in page
    assert re.search(r"A point of agreement costs least with prod, [\d.]+ tokens, and most with accuracy,", page)
