"""The page in a real browser."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from bigotok.analysis.summary_files import read_tables
from bigotok.cli.out_folder import write_report
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import DEFAULT_PRICES
from support.needs import need
from support.results import gold_of, write_results
from support.scripted import Pipeline, Scripted

HOSTILE = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> <!-- =1+1'
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    pipeline = Pipeline(
        folder,
        models={"m": {"id": "org/model", "price": "GPT-4o"}},
        benchmarks={"arithmetic": {"limit": 60}},
        strategies=["vanilla_io", "cot_sc3"],
    )
    gold = gold_of(pipeline)

    def reply(request):
        right = request.temperature or int(gold(request)) % 2
        return f"{HOSTILE}\nThe answer is {gold(request) if right else 999}."

    pipeline.generate(Scripted(reply))
    write_report(paths := write_results(pipeline, folder / "results"), DEFAULT_PRICES, has_cells=True)
    return paths.report


@pytest.fixture(params=[1280, 380])
def page(report, request):
    need(chromium := shutil.which("chromium"), "needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=QUIET.split(), chromium_sandbox=os.getuid() != 0
        )
        opened, faults = browser.new_page(viewport={"width": request.param, "height": 900}, offline=True), []
        opened.set_default_timeout(120_000)
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        opened.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))
        opened.goto(report.as_uri())
        opened.wait_for_selector("body[data-ready]")
        yield opened
        browser.close()
    assert faults == []


def test_the_page_recommends_responds_and_shows_model_text_as_text(page):
    assert page.locator("h2").first.inner_text() == "Recommendation"
    assert page.inner_text("#headline") == "Use cot_sc3 (over 99% sure)."
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.locator("#budget").fill("3")
    assert (page.inner_text("#budget-label"), page.inner_text("#headline")) == (
        "20 tokens",
        "Use vanilla_io (over 99% sure).",
    )
    page.select_option("#rule", label="money")
    assert "100.0% right (94.0 to 100.0) for $0.000135 an item" in page.inner_text("#reasons")

    page.locator("#frontier-chart .point").last.hover(force=True)
    assert "$0.000135 an item" in page.locator("#frontier-chart .hovertext").text_content()

    wrong, right = page.locator(".side").all()
    assert "vanilla_io: wrong" in wrong.inner_text() and "Extracted: 999" in wrong.inner_text()
    assert "How many" in wrong.locator("pre").first.inner_text()
    assert wrong.locator("pre").last.inner_text() == f"{HOSTILE}\nThe answer is 999."
    assert right.locator("summary").all_inner_texts() == ["Prompt", *(f"Reply {n} of 3" for n in (1, 2, 3))]
    assert (page.evaluate("window.ran"), page.locator("#sides img, #sides script").count()) == (None, 0)


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "'=x"])
def test_text_in_a_csv_is_no_formula_and_reads_back_as_it_was(tmp_path, name):
    cell = {"model": name, "benchmark": "b", "strategy": "s", "tokens_total": 1, "accuracy": 1, "change": -1.5}
    write_csv(tmp_path / "t.csv", pd.DataFrame([cell]))
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == f"'{name},b,s,1,1,-1.5"
    assert read_tables([tmp_path / "t.csv"]).model[0] == name
