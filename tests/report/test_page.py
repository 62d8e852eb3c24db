"""The page of a small run in both browsers, and the other ways to read its results."""

import shutil
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import bigotok
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.cli.out_folder import write_report
from bigotok.files import stamped
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import DEFAULT_PRICES
from support.browser import accessibility_faults, launched, opened, retype
from support.needs import ROOT, need
from support.results import gold_of, write_results
from support.scripted import Pipeline, Scripted

HOSTILE = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> <!-- =1+1'


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    pipeline = Pipeline(
        folder,
        models={"m": {"id": "org/model", "price": "GPT-4o"}},
        benchmarks={"arithmetic": {"limit": 60}, "whereabouts": {"limit": 24}},
        strategies=["vanilla_io", "zeroshot_cot", "cot_sc3"],
    )
    gold = gold_of(pipeline)

    def reply(request):
        right = request.temperature or ord(gold(request)[-1]) % 2
        return f"{HOSTILE}\nThe answer is {gold(request) if right else 999}."

    pipeline.generate(Scripted(reply))
    paths = write_results(pipeline, folder / "results")
    stamped.write(paths.benchmark("whereabouts"), pipeline.job.datasets["whereabouts"])
    write_report(paths, DEFAULT_PRICES, has_cells=True)
    return paths


@pytest.fixture(params=["chromium", "firefox-esr"])
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser, results):
    with opened(browser, results.report) as page:
        yield page


def test_the_page_leads_with_the_pick_and_is_accessible(page):
    assert page.inner_text("#headline") == "Use cot_sc3: 100.0% right for $0.135 per 1000 items (over 99% sure)."
    labels = page.locator("#frontier-chart .label").all_text_contents()
    assert sorted(labels) == ["cot_sc3", "vanilla_io", "zeroshot_cot"]
    page.select_option("#goal", "margin")
    assert accessibility_faults(page) == []


def test_each_unit_keeps_its_own_amount(page):
    page.select_option("#rule", "total")
    page.select_option("#goal", "budget")
    retype(page, "#value", "400")
    page.select_option("#rule", "money")
    retype(page, "#value", "0.25")
    page.select_option("#rule", "output")
    assert page.input_value("#value") == "400"
    page.select_option("#rule", "money")
    assert page.input_value("#value") == "0.25"


def test_the_view_survives_a_reload(page):
    page.select_option("#rule", "prompt_once")
    page.select_option("#goal", "budget")
    retype(page, "#value", "21")
    page.select_option("#comparison", "m on whereabouts")
    page.wait_for_selector("#subject:has-text('whereabouts')")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    values = [page.input_value(name) for name in ("#comparison", "#rule", "#value")]
    assert values == ["m on whereabouts", "prompt_once", "21"]
    page.press("#slider", "ArrowLeft")
    assert float(page.input_value("#value")) < 21


def test_back_brings_back_the_view_of_its_address(page):
    page.select_option("#goal", "target")
    retype(page, "#value", "40")
    headline = page.inner_text("#headline")
    page.click("nav a[href='#ranking']")
    retype(page, "#value", "100")
    assert page.inner_text("#headline") != headline
    page.evaluate("history.back()")
    expect(page.locator("#value")).to_have_value("40", timeout=60_000)
    assert page.inner_text("#headline") == headline
    assert "target=40" in page.evaluate("location.search")


def test_any_column_sorts_the_ranking_and_ranks_stay_with_their_rows(page):
    def rows():
        return [text.split() for text in page.locator("#ranking-table tbody th").all_inner_texts()]

    assert rows()[0] == ["1", "cot_sc3"]
    page.get_by_role("button", name="Tokens", exact=True).press("Enter")
    assert rows()[-1] == ["1", "cot_sc3"]
    page.keyboard.press("Enter")
    assert rows()[0] == ["1", "cot_sc3"]


def test_two_strategies_replies_stand_side_by_side_as_text(browser, results):
    with opened(browser, results.report, "on=m+on+whereabouts&left=m/vanilla_io&right=m/cot_sc3") as page:
        page.select_option("#outcome", "unparsed")
        left, right = page.locator(".side").all()
        assert "vanilla_io: wrong" in left.inner_text() and "No answer was extracted" in left.inner_text()
        assert left.locator("pre").last.inner_text() == f"{HOSTILE}\nThe answer is 999."
        gold = page.inner_text(".gold").removeprefix("The right answer: ")
        assert len(gold) > len("(B) ") and right.locator(".tally").inner_text() == f"Votes: 3 for {gold}"
        replies = [f"Reply {number} of 3: {gold}" for number in (1, 2, 3)]
        assert right.locator("summary").all_inner_texts() == ["Prompt", *replies]
        assert (page.evaluate("window.ran"), page.locator("#sides img, #sides script").count()) == (None, 0)


@pytest.mark.slow
def test_the_manuals_notebook_example(results):
    code = (ROOT / "docs" / "notebook.md").read_text().partition("```python\n")[2].partition("```")[0]
    exec(code.replace("results/demo", str(results.root)), names := {})
    loaded = names["results"]
    assert (len(loaded.summary), len(loaded.items), len(loaded.calls)) == (6, 3 * 84, 5 * 84)
    assert bigotok.recommend(loaded.items, budget=20) == loaded.recommend(budget=20)
    assert "Use cot_sc3" in loaded._repr_html_() and loaded.figure()._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.slow
def test_every_table_compiles_in_two_columns_with_no_overfull_box(results, cli, tmp_path):
    need(shutil.which("pdflatex"), "needs pdflatex, with booktabs")
    cli("analyze", *PUBLISHED, "--out", tmp_path / "paper")
    files = [*(tmp_path / "paper").glob("tables/*.tex"), *results.root.glob("tables/*.tex")]
    body = "".join(f"Text.\\input{{{file}}}\\clearpage\n" for file in files)
    (tmp_path / "t.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    log = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert log.returncode == 0 and "Overfull" not in log.stdout and "too large" not in log.stdout, log.stdout[-2000:]


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "'=x"])
def test_text_in_a_csv_is_no_formula_and_reads_back_as_it_was(tmp_path, name):
    cell = {"model": name, "benchmark": "b", "strategy": "s", "tokens_total": 1, "accuracy": 1, "change": -1.5}
    write_csv(tmp_path / "t.csv", pd.DataFrame([cell]))
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == f"'{name},b,s,1,1,-1.5"
    assert read_tables([tmp_path / "t.csv"]).model[0] == name
