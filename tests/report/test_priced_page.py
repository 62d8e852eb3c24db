"""The pages of a priced study of two models and twenty strategies with long names, and of its races."""

import json
import re
import shutil
import subprocess
from string import ascii_lowercase

import numpy as np
import pytest

from bigotok.analysis.summary import rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.decision.comparison import read_comparisons
from bigotok.decision.goal import Goal
from bigotok.files.paths import Paths
from bigotok.race.verdict import answer, finished_races
from bigotok.report.items import packed_items
from bigotok.wording.recommendation import Recommendation
from support import shop
from support.browser import accessibility_faults, launched, opened, retype
from support.checkout import BIN
from support.endpoint import Server, response
from support.results import unpacked
from support.scripted import write_study

NAMES = [f"careful_support_expert_prompt_with_all_the_rules_{letter}" for letter in ascii_lowercase[:20]]
BASELINE = f"big/{NAMES[-1]}"
RACES = {"budget": ["--budget", "190"], "margin": ["--as-good-as", BASELINE, "--margin", "20"]}
VALUES = 200
TYPE_EACH = """values => values.map((value) => {
    const field = document.getElementById("value");
    field.value = value;
    field.dispatchEvent(new Event("input"));
    return document.getElementById("advice").dataset.pick || null;
})"""


def sorter(body):
    """Later strategies write more, and are mostly more accurate. The first is no better than guessing."""
    prompt = body["messages"][-1]["content"]
    number = int(re.findall(r"Ticket (\d+)", prompt)[-1])
    style = int(re.findall(r"style (\d+)", prompt)[0])
    accuracy = {"big": 60, "small": 48}[body["model"]] + 1.5 * style + 9 * shop.uniform(style) if style else 28
    call = (number, style, body["model"])
    difficulty = shop.uniform(number) if shop.uniform("shared", call) < 0.8 else shop.uniform(call)
    label = shop.LABELS[(number + (difficulty > accuracy / 100)) % 4]
    text = "No idea." if number == 77 and style == 5 else f"The answer is {label}."
    usage = {"prompt_tokens": 40 + number % 9, "completion_tokens": int(5 + style**2 * (1 + shop.uniform(call)))}
    return response(text, usage=usage)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The results of the run, and of each race."""
    folder = tmp_path_factory.mktemp("priced")
    (folder / "t.csv").write_text(shop.tickets(100).replace("Ticket 3: help", "Ticket 3: a bug bit me"))
    strategies = [{name: {"prompt": f"Use style {style}. {{question}}"}} for style, name in enumerate(NAMES)]
    results = {"run": Paths(folder / "results" / "t")}
    with Server(sorter) as server:
        benchmarks = {"b": {"path": "t.csv", "exemplars": 0}}
        write_study(folder, models=shop.models(server, big=5, small=0.6), benchmarks=benchmarks, strategies=strategies)
        subprocess.run([BIN / "bigotok", "run", "study.yaml"], cwd=folder, check=True)
        for name, flags in RACES.items():
            subprocess.run([BIN / "bigotok", "race", "study.yaml", *flags], cwd=folder, check=True)
            results[name] = Paths(shutil.copytree(results["run"].race.root, folder / name))
    return results


@pytest.fixture
def browser():
    with launched("chromium") as browser:
        yield browser


def random_values(kind, comparison, rule):
    rng = np.random.default_rng(0)
    if kind in ("target", "margin"):
        return rng.uniform(*{"target": (40, 100), "margin": (0, 40)}[kind], VALUES).tolist()
    costs = comparison.means[rule]
    lowest = costs.min() / (1.2 if kind == "budget" else 300)
    return np.exp(rng.uniform(np.log(lowest), np.log(1.2 * costs.max()), VALUES)).tolist()


def check_picks(browser, paths, model, rule, kind, query="", **fields):
    comparisons = read_comparisons(rows_of(read_summary(paths).frame), paths)
    races = finished_races(paths, comparisons)
    (comparison,) = (comparison for comparison in comparisons if comparison.model == model)
    values = random_values(kind, comparison, rule)
    shown_per_value = 1000 if rule == "money" and kind in ("budget", "worth") else 1
    with opened(browser, paths.report, f"on={model}+on+b&rule={rule}&goal={kind}&{query}") as page:
        picks = page.evaluate(TYPE_EACH, [repr(shown_per_value * value) for value in values])
    goals = [Goal(rule, **{kind: value}, **fields) for value in values]
    assert picks == [Recommendation.of(*answer(goal, [comparison], races)).strategy for goal in goals]
    return picks


def test_the_page_picks_as_recommend_does_at_any_value_of_each_goal(browser, folders):
    for kind in ("budget", "target", "worth"):
        assert len(set(check_picks(browser, folders["run"], "all models", "money", kind))) > 3
        assert len(set(check_picks(browser, folders["run"], "big", "total", kind))) > 3
        check_picks(browser, folders["budget"], "big", "total", kind)
        check_picks(browser, folders["margin"], "all models", "money", kind)
    for name in ("run", "margin"):
        query = f"baseline={BASELINE}"
        assert (
            len(set(check_picks(browser, folders[name], "all models", "money", "margin", query, as_good_as=BASELINE)))
            > 1
        )
    check_picks(browser, folders["budget"], "all models", "money", "margin", as_good_as="best")
    picks = check_picks(
        browser, folders["run"], "all models", "money", "margin", "cascades=true", as_good_as="best", cascades=True
    )
    assert any(", else " in pick for pick in picks)


def test_a_races_page_opens_on_its_own_goal_and_is_sure_of_no_other(browser, folders, cli):
    for name, flags in RACES.items():
        verdict = json.loads(cli("recommend", folders[name].root, "--json", *flags)[1].splitlines()[0])
        with opened(browser, folders[name].report) as page:
            assert (page.input_value("#goal"), page.input_value("#value")) == (name, flags[-1])
            assert page.inner_text("#headline") == verdict["headline"]
            assert page.inner_text("#ranking-table .pick .name") == verdict["strategy"]
            assert page.locator("#reasons li").first.inner_text().startswith("The race took")
            assert "Dropped" in page.inner_text("#listings")
            page.select_option("#goal", "accuracy")
            assert "sure" not in page.inner_text("#recommendation")
            assert "Chance it is best" not in page.inner_text("#ranking-table")


def test_the_controls_the_ranking_and_the_chart(browser, folders):
    with opened(browser, folders["run"].report, "goal=target&target=70") as page:
        check_the_first_screen(page)
        check_the_labels(page)
        check_the_marks_of_the_ranking(page)
        check_that_a_share_is_refused_as_a_target(page)
    for width in (380, 1280, 1920):
        with opened(browser, folders["run"].report, "goal=margin&margin=25&per_month=1000000", width) as page:
            check_the_widths(page, width)
            assert " a month, at 1,000,000 items." in page.inner_text("#reasons")
            assert accessibility_faults(page) == []


def check_the_first_screen(page):
    controls = page.locator("#value").bounding_box()
    for part in ("#value", "#headline", "#frontier-chart"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 800
    retype(page, "#value", "99.9")
    assert page.locator("#value").bounding_box() == controls
    retype(page, "#value", "70")


def check_the_labels(page):
    on_frontier_or_picked = page.locator("#ranking-table tbody tr", has_text=re.compile("frontier|the pick")).count()
    assert page.locator("#frontier-chart .label").count() == on_frontier_or_picked < 15
    page.locator("#frontier-chart circle[fill='#fff']").last.dispatch_event("click")
    assert page.locator("#frontier-chart .label").count() == on_frontier_or_picked + 1
    page.check("#label-all")
    assert page.locator("#frontier-chart .label").count() == 40


def check_the_marks_of_the_ranking(page):
    assert page.locator("#ranking-table .rank").all_inner_texts() == [str(rank) for rank in range(1, 41)]
    for row in page.locator("#ranking-table tbody tr").all_inner_texts():
        accuracy = float(row.split("\t")[1].split()[0])
        assert ("below the target" in row) == (accuracy < 70)
        assert ("not shown to beat guessing" in row) == (NAMES[0] in row)


def check_that_a_share_is_refused_as_a_target(page):
    retype(page, "#value", "0.8")
    assert "as a percentage" in page.inner_text("#headline")
    assert page.locator("#ranking-table .pick").count() == 0


def check_the_widths(page, width):
    def right_edge(selector):
        box = page.locator(selector).first.bounding_box()
        return box["x"] + box["width"]

    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert right_edge("#ranking-table td:nth-child(3)") <= width
    if width > 380:
        assert right_edge("#ranking-table td:last-child") <= right_edge(".tall")
    name = right_edge("#exhibit-by_model tbody th")
    page.evaluate("document.querySelector('#exhibit-by_model .scroll').scrollLeft = 1000")
    assert right_edge("#exhibit-by_model tbody th") == pytest.approx(name, abs=1)


def test_the_view_across_models_sets_any_two_cells_side_by_side(browser, folders):
    with opened(browser, folders["run"].report) as page:
        assert page.input_value("#left") == page.get_attribute("#advice", "data-pick")
        assert page.inner_text("#matches") == "100 of 100 items match."
        page.select_option("#left", f"small/{NAMES[1]}")
        page.select_option("#right", BASELINE)
        assert [text.partition(":")[0] for text in page.locator(".side h3").all_inner_texts()] == [
            f"small/{NAMES[1]}",
            BASELINE,
        ]

        page.select_option("#outcome", "wrong")
        confusions = page.locator("#confusion-table tbody tr").all_inner_texts()
        assert any(re.match(r"\(.\) billing → \(.\) bug", row) for row in confusions)
        assert sum(int(row.split("\t")[1]) for row in confusions) == page.locator("#item option").count()
        assert re.match(
            r"wrong: gold \(.\) \w+, answer \(.\) \w+ · Ticket", page.locator("#item option").first.inner_text()
        )

        page.select_option("#outcome", "all")
        page.fill("#search", "bug")  # which is among every ticket's options
        assert page.inner_text("#matches") == "1 of 100 items match."


def test_a_sample_of_the_items_fills_its_room_and_keeps_the_unparsed_first(folders):
    paths = folders["run"]
    cells = read_summary(paths).frame
    whole = packed_items(paths, cells, 10**7)
    assert packed_items(paths, cells, 2 * len(whole)) == whole
    for room in (100, len(whole) // 3):
        items = unpacked(packed_items(paths, cells, room))["items"]
        assert len(items) < 50
        assert any("Ticket 77:" in item["question"] for item in items)


def test_a_users_study_has_its_own_tables_before_the_papers_and_a_guide_to_them(folders):
    page = folders["run"].report.read_text()
    assert page.index('id="tables"') < page.index('id="provenance"') < page.index('id="paper"')
    guide = folders["run"].table_guide.read_text()
    assert [file.stem for file in folders["run"].root.glob("tables/*.csv") if f"`{file.stem}" not in guide] == []
