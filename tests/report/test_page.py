"""The page in real browsers."""

import json
import os
import shutil
import subprocess
from importlib import resources

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import bigotok
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.cli.out_folder import write_report
from bigotok.files import stamped
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import DEFAULT_PRICES
from support.needs import ROOT, need
from support.results import gold_of, write_results
from support.scripted import Pipeline, Scripted

HOSTILE = '</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> <!-- =1+1'
QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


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


@pytest.fixture(params=[("chromium", 1280), ("chromium", 380), ("firefox-esr", 1280)], ids=str)
def page(results, request):
    name, width = request.param
    need(program := shutil.which(name), f"needs {name} on the PATH")
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(
                executable_path=program, args=QUIET.split(), chromium_sandbox=os.getuid() != 0
            )
        else:
            browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        opened, faults = browser.new_page(viewport={"width": width, "height": 700}), []
        opened.set_default_timeout(60_000)
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        opened.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))
        opened.goto(results.report.as_uri())
        opened.wait_for_selector("body[data-ready]")
        yield opened
        browser.close()
    assert faults == []


def test_the_page(page, results, cli):
    """One browser serves all of these, as it is slow to start."""
    leads_with_the_pick_and_is_accessible(page)
    agrees_with_recommend(page, results, cli)
    keeps_its_view(page)
    ranks(page)
    browses_items(page)


def retype(page, field, text):
    page.press(field, "Control+a")
    page.keyboard.type(text)


def leads_with_the_pick_and_is_accessible(page):
    assert page.inner_text("#headline") == "Use cot_sc3: 100.0% right for $0.135 per 1000 items (over 99% sure)."
    assert page.locator("#headline").bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert sorted(page.locator("#frontier-chart .label").all_text_contents()) == [
        "cot_sc3",
        "vanilla_io",
        "zeroshot_cot",
    ]
    page.select_option("#goal", "budget")
    page.evaluate(resources.files("axe_playwright_python").joinpath("axe.min.js").read_text() + "; 0")
    assert [(fault["id"], fault["nodes"][0]["html"]) for fault in page.evaluate("axe.run()")["violations"]] == []


def agrees_with_recommend(page, results, cli):
    for rule, goal, typed, flag in [
        ("total", "budget", "20", "20"),
        ("total", "target", "90", "90"),
        ("output", "worth", "0.05", "0.05"),
        ("prompt_once", "budget", "15", "15"),
        ("money", "budget", "0.05", "0.00005usd"),
    ]:
        page.select_option("#rule", rule)
        page.select_option("#goal", goal)
        retype(page, "#value", typed)
        lines = cli("recommend", results.root, "--json", "--rule", rule, f"--{goal}", flag)[1].splitlines()
        verdict = json.loads(lines[0])
        assert [page.inner_text("#headline"), *page.locator("#reasons li").all_inner_texts()] == [
            verdict["headline"],
            *verdict["reasons"],
        ]


def keeps_its_view(page):
    page.select_option("#rule", "total")
    assert "was converted" in page.inner_text("#used")
    retype(page, "#value", "21")
    page.select_option("#rule", "prompt_once")
    page.select_option("#comparison", "m on whereabouts")
    page.wait_for_selector("#subject:has-text('whereabouts')")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert [page.input_value(name) for name in ("#comparison", "#rule", "#value")] == [
        "m on whereabouts",
        "prompt_once",
        "21",
    ]
    assert "The value used is 20 tokens" in page.inner_text("#used")
    page.press("#slider", "ArrowLeft")
    assert page.input_value("#value") == "15"


def ranks(page):
    def order():
        return page.locator("#ranking-table tbody th").all_inner_texts()

    page.select_option("#goal", "accuracy")
    assert order()[0] == "cot_sc3"
    page.get_by_role("button", name="Tokens", exact=True).press("Enter")
    assert order()[-1] == "cot_sc3"
    page.keyboard.press("Enter")
    assert order()[0] == "cot_sc3"


def browses_items(page):
    page.select_option("#left", "vanilla_io")
    page.select_option("#right", "cot_sc3")
    page.select_option("#outcome", "unparsed")
    ours, theirs = page.locator(".side").all()
    assert "vanilla_io: wrong" in ours.inner_text() and "No answer was extracted" in ours.inner_text()
    assert ours.locator("pre").last.inner_text() == f"{HOSTILE}\nThe answer is 999."
    gold = page.inner_text(".gold").removeprefix("The right answer: ")
    assert len(gold) > len("(B) ") and theirs.locator(".tally").inner_text() == f"Votes: 3 for {gold}"
    assert theirs.locator("summary").all_inner_texts() == ["Prompt", *(f"Reply {n} of 3: {gold}" for n in (1, 2, 3))]
    assert (page.evaluate("window.ran"), page.locator("#sides img, #sides script").count()) == (None, 0)
    page.fill("#search", "no such words")
    assert page.inner_text("#matches") == "0 of 24 items match."


def test_the_manuals_notebook_example(results):
    code = (ROOT / "docs" / "notebook.md").read_text().partition("```python\n")[2].partition("```")[0]
    exec(code.replace("results/demo", str(results.root)), names := {})
    loaded = names["results"]
    assert (len(loaded.summary), len(loaded.items), len(loaded.calls)) == (6, 3 * 84, 5 * 84)
    assert bigotok.recommend(loaded.items, budget=20) == loaded.recommend(budget=20)
    assert "Use cot_sc3" in loaded._repr_html_() and loaded.figure()._repr_png_()[0].startswith(b"\x89PNG")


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
