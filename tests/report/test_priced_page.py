"""The pages of priced studies and their races, in a browser: their verdicts, their rankings and their items."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.summary import ALL_MODELS, rows_of
from bigotok.analysis.summary_files import read_summary
from bigotok.decision.comparison import read_comparisons
from bigotok.decision.goal import Goal
from bigotok.decision.replacement import search, within_margin
from bigotok.race.verdict import among_finalists, answer, finished_races
from bigotok.report.items import packed_items
from bigotok.wording.recommendation import Recommendation
from support.browser import accessibility_faults, launched, opened, retype
from support.pages import BASELINE, NAMES, RACES, write_pages
from support.results import unpacked

SHOWN = """() => ({
    strategy: byId("advice").dataset.pick || null,
    decided: byId("advice").classList.contains("decided"),
    headline: byId("headline").textContent,
    reasons: [...byId("reasons").children].map((reason) => reason.textContent),
    cautions: [...byId("cautions").children].map((caution) => caution.textContent),
    note: byId("used").textContent,
    rows: [...document.querySelectorAll("#listings tbody tr")].map((row) => [...row.cells].map((c) => c.textContent)),
})"""
# Typing also draws the charts and lists the items, which would take most of the time.
SHOW_EACH = f"""async ([query, values]) => {{
    choices = new URLSearchParams(query);
    const panel = await unpack(`panel-${{[...byId("comparison").options].findIndex((o) => o.value === chosen("on"))}}`);
    return values.map((value) => {{
        choices.set(readGoal(panel).key, value);
        const goal = readGoal(panel);
        showVerdict(panel, goal, verdictFor(goal));
        return goal.rule === chosen("rule") && ({SHOWN})();
    }});
}}"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return write_pages(tmp_path_factory.mktemp("priced"))


@pytest.fixture(scope="module")
def browser(folders):  # which come first, as the browser's event loop would be in the way of a run's
    with launched("chromium") as browser:
        yield browser


def random_values(kind, comparison, rule, count):
    rng = np.random.default_rng(0)
    if kind in ("target", "margin"):
        return rng.uniform(*{"target": (40, 100), "margin": (0, 40)}[kind], count).tolist()
    costs = comparison.means[rule]
    lowest = costs.min() / (1.2 if kind == "budget" else 300)
    return np.exp(rng.uniform(np.log(lowest), np.log(1.2 * costs.max()), count)).tolist()


def check_verdict(shown, verdict):
    """The page may be up to 3 points less sure, and may leave sentences out. It may differ in nothing else."""
    expected = Recommendation.of(verdict)
    assert (shown["strategy"], shown["decided"]) == (expected.strategy, expected.decided)
    if shown["headline"] != expected.headline:
        assert verdict.confidence is not None
        less_sure = [replace(verdict, confidence=verdict.confidence - points / 100) for points in (1, 2, 3)]
        assert shown["headline"] in [Recommendation.of(each).headline for each in less_sure]
    assert shown["reasons"] == [reason for reason in expected.reasons if reason in shown["reasons"]]
    assert shown["cautions"] == expected.further_cautions
    if "The rivals are" in shown["note"]:
        assert f"The rivals are {', '.join(sorted(rival.name for rival in verdict.rivals))}." in shown["note"]
    if shown["rows"] and not verdict.baseline:
        assert shown["rows"] == [row for listing in expected.listings for row in listing.rows]


def check_goal(page, comparison, races, goal, kind, count):
    """Compare the page's verdicts with the command's at random values, and return them."""
    values = random_values(kind, comparison, goal.rule, count)
    scale = RULES[goal.rule].scale if kind in ("budget", "worth") else 1
    query = f"on={comparison.model} on b&rule={goal.rule}&goal={kind}&baseline={goal.as_good_as}"
    query += f"&cascades={str(goal.cascades).lower()}"
    shown = page.evaluate(SHOW_EACH, [query, [repr(scale * value) for value in values]])
    if not shown[0]:
        assert kind == "margin" and goal.rule != "money"
        return []
    searched = search(comparison, goal) if goal.as_good_as else None
    for value, on_page in zip(values, shown, strict=True):
        at_value = replace(goal, **{kind: value})
        if searched:
            check_verdict(on_page, among_finalists(within_margin(searched, at_value), races))
        else:
            check_verdict(on_page, *answer(at_value, [comparison], races))
    return shown


@pytest.mark.parametrize(("name", "count"), [("run", 25), ("few", 15), ("budget", 4), ("margin", 4)])
def test_the_page_has_the_verdict_of_recommend_for_any_goal_model_rule_and_value(browser, folders, name, count):
    paths = folders[name]
    comparisons = read_comparisons(rows_of(read_summary(paths).frame), paths)
    races = finished_races(paths, comparisons)
    shown = []
    with opened(browser, paths.report) as page:
        for comparison in comparisons:
            volume = 5_000_000 if name != "run" and comparison.model == ALL_MODELS else None
            for rule in comparison.rules:
                for kind in ("budget", "target", "worth"):
                    shown += check_goal(page, comparison, races, Goal(rule), kind, count)
                for baseline in ("best", comparison.cell_names[-1]):
                    goal = Goal(rule, as_good_as=baseline, per_month=volume)
                    shown += check_goal(page, comparison, races, goal, "margin", count)
        if name == "run":
            goal = Goal("money", as_good_as="best", cascades=True)
            with_cascades = check_goal(page, comparisons[0], races, goal, "margin", count)
            assert any(", else " in verdict["strategy"] for verdict in with_cascades)
            assert "flops" in comparisons[1].rules
            assert len({verdict["strategy"] for verdict in shown}) > 10
            assert any(verdict["headline"].startswith("Nothing is decided") for verdict in shown)
    assert name in RACES or {verdict["decided"] for verdict in shown} == {True, False}


def pasted(page, cli):
    """The first verdict of the command that the page offers."""
    program, *arguments = shlex.split(page.text_content("#command"))
    code, output, error = cli(*arguments, "--json")
    assert (program, code) == ("bigotok", 0), error
    return json.loads(output.splitlines()[0])


def test_a_command_that_the_page_offers_gives_the_same_verdict(browser, folders, cli, monkeypatch):
    views = {
        "run": ["on=small+on+b&goal=margin&per_month=500", "on=big+on+b&goal=budget&rule=flops", "goal=worth"],
        "few": ["", "on=big+on+b&goal=target&target=70&rule=output"],
        "margin": [""],
    }
    for name, queries in views.items():
        monkeypatch.chdir(folders[name].root)
        for query in queries:
            with opened(browser, folders[name].report, query) as page:
                shown = page.evaluate(SHOWN)
                verdict = pasted(page, cli)
                assert page.inner_text("#subject") == f"{verdict['model']} on b"
                assert (shown["strategy"], shown["decided"]) == (verdict["strategy"], verdict["decided"])
                assert name == "run" or (shown["headline"], shown["reasons"]) == (
                    verdict["headline"],
                    verdict["reasons"],
                )
    with opened(browser, folders["run"].report, "goal=accuracy") as page:
        assert page.text_content("#command") == ""  # with no options, the command answers the study's goal
        name = "Llama 3's $8B; *"
        assert shlex.split(page.evaluate("shellWord", name)) == [name]


def test_the_page_opens_on_the_studys_goal_with_the_month_of_recommend(browser, folders, cli):
    verdict = json.loads(cli("recommend", folders["run"].root, "--json")[1])
    with opened(browser, folders["run"].report) as page:
        assert [page.input_value(name) for name in ("#goal", "#value", "#baseline")] == ["margin", "17", BASELINE]
        assert page.inner_text("#ranking-table .pick .name") == verdict["strategy"]
        saved, whole = map(RULES["money"].total, (verdict["saving_per_month"], 2e6 * verdict["baseline_cost"]))
        assert page.inner_text("#month") == f"That saves {saved} of {whole} a month, at 2,000,000 items."
        costs = [0.00123456, 0.1, 0.4567, 0.5, 7, 12.3456, 99.5, 123.456, 1234567.89]
        texts = page.evaluate("costs => costs.map((cost) => totalText(cost, { total_unit: 'US$' }))", costs)
        assert texts == list(map(RULES["money"].total, costs))

        retype(page, "#value", "0")
        retype(page, "#per-month", "1000")
        assert page.get_attribute("#advice", "data-pick") == BASELINE
        cost = RULES["money"].total(1000 * verdict["baseline_cost"])
        assert page.inner_text("#month").startswith(f"That costs {cost} a month, at 1,000 items. ")

    with opened(browser, folders["few"].report, "per_month=7") as page:  # a hosted model pays for whole machines
        assert page.is_disabled("#per-month")
        assert (page.input_value("#per-month"), page.inner_text("#month")) == ("5000000", "")
        assert not page.is_visible("#exhibit-table1")
        assert len(page.inner_text("main").split()) - len(page.inner_text("#item").split()) < 1000


def test_one_model_is_ranked_against_a_baseline_and_a_cascade_gets_a_row(browser, folders):
    with opened(browser, folders["run"].report, "on=small+on+b&goal=margin&rule=output") as page:
        assert page.locator("#rule option").evaluate_all("all => all.map((each) => each.value)") == ["money"]
        assert page.is_hidden("#cascades")
        assert page.locator("#ranking-table .name").first.inner_text() in page.inner_text("#headline")
    with opened(browser, folders["run"].report, "baseline=best&cascades=true") as page:
        for margin in range(1, 30):
            retype(page, "#value", str(margin))
            if ", else " in page.get_attribute("#advice", "data-pick"):
                break
        first_row = page.locator("#ranking-table tbody tr").first.inner_text()
        assert page.get_attribute("#advice", "data-pick") in first_row
        assert "the pick; a cascade" in first_row


def test_a_races_page_opens_on_its_own_goal_and_is_sure_of_no_other(browser, folders, cli):
    for name, flags in RACES.items():
        verdict = json.loads(cli("recommend", folders[name].root, "--json", *flags)[1].splitlines()[0])
        with opened(browser, folders[name].report) as page:
            assert (page.input_value("#goal"), page.input_value("#value")) == (name, flags[-1])
            assert page.inner_text("#headline") == verdict["headline"]
            assert page.inner_text("#ranking-table .pick .name") == verdict["strategy"]
            assert page.locator("#reasons li").all_inner_texts() == verdict["reasons"]
            assert "Dropped" in page.inner_text("#listings")
            page.select_option("#goal", "accuracy")
            assert "sure" not in page.inner_text("#recommendation")
            assert "Chance it is best" not in page.inner_text("#ranking-table")
            assert page.locator("#ranking-table .rank").count() == 0


def test_a_races_view_across_models_names_the_model_of_each_dropped_strategy(browser, folders):
    with opened(browser, folders["budget"].report, "on=all+models+on+b") as page:
        assert "big/guess" in page.inner_text("#headline")
        assert not re.search(r"(?<!/)guess[,.]", page.inner_text("#headline"))


def test_the_controls_the_ranking_and_the_chart(browser, folders):
    with opened(browser, folders["run"].report, "goal=target&target=70") as page:
        check_the_first_screen(page)
        check_the_labels(page)
        check_the_marks_of_the_ranking(page)
        check_that_a_share_is_refused_as_a_target(page)
    for width in (380, 1280):
        with opened(browser, folders["run"].report, "", width) as page:
            page.click("#tables")
            check_the_widths(page, width)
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
    assert page.locator("#ranking-table .pick, #ranking-table .rank").count() == 0


def check_the_widths(page, width):
    def right_edge(selector):
        box = page.locator(selector).first.bounding_box()
        return box["x"] + box["width"]

    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert right_edge("#ranking-table td:nth-child(3)") <= width
    if width > 380:
        assert right_edge("#ranking-table td:last-child") <= right_edge(".scroll:has(#ranking-table)")
    else:
        assert page.locator("#baseline").bounding_box()["width"] > 0.9 * width
    overflows = "box => [box.scrollWidth - box.clientWidth, box.scrollHeight - box.clientHeight]"
    assert page.locator("#listings .scroll").evaluate(overflows) == [0, 0]
    assert page.locator("#exhibit-by_model .scroll").evaluate(overflows)[1] == 0
    name = right_edge("#exhibit-by_model tbody th")
    page.evaluate("document.querySelector('#exhibit-by_model .scroll').scrollLeft = 1000")
    assert right_edge("#exhibit-by_model tbody th") == pytest.approx(name, abs=1)


def test_the_view_across_models_sets_any_two_cells_side_by_side(browser, folders):
    with opened(browser, folders["run"].report) as page:
        assert page.input_value("#right") == page.get_attribute("#advice", "data-pick")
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


def test_the_items_open_on_the_runner_up_and_a_long_reply_shows_its_end(browser, folders, cli):
    verdict = json.loads(cli("recommend", folders["few"].root, "--model=big", "--target=85", "--json")[1])
    with opened(browser, folders["few"].report, "on=big+on+b&goal=target&target=85&rule=total") as page:
        assert [page.input_value("#right"), page.input_value("#left")] == [f"big/{n}" for n in verdict["remaining"][:2]]
        page.select_option("#left", "big/careful")
        reply = page.locator(".side pre:visible").first.element_handle()
        page.wait_for_function("box => box.scrollTop + box.clientHeight > box.scrollHeight - 2", arg=reply)
        assert reply.evaluate("box => box.scrollTop") > 0


def test_with_repeats_the_replies_are_those_that_the_filter_names(browser, folders):
    cell = pd.read_parquet(folders["few"].cell("big/b/sampled_t0.7"))
    assert any(scores[0] == 1 and min(scores) == 0 for scores in cell.correct_by_repeat)
    each_item = """() => [...byId("item").options].map(() => {
        byId("next").click();
        const label = document.querySelector(".gold").textContent.split(" ").at(-1);
        return document.querySelector(".side details[open] pre").textContent.includes(label);
    })"""
    with opened(browser, folders["few"].report, "left=big/sampled_t0.7&right=big/careful&subtask=gold") as page:
        scores = cell[cell.subtask == "gold"].correct_by_repeat
        for outcome, score in (("wrong", 0), ("right", 1)):
            page.select_option("#outcome", outcome)
            assert page.evaluate(each_item) == [bool(score)] * sum(score in each for each in scores)

        row = page.locator("#confusion-table tbody tr").first
        pair, _, count = row.inner_text().split("\t")
        assert len(set(pair.split(" → "))) == 2
        row.locator("button").last.click()
        assert page.input_value("#left") == "big/careful"
        listed = page.locator("#item option").all_inner_texts()
        assert [text.partition(" · ")[0] for text in listed] == [
            f"wrong: gold {pair.replace(' → ', ', answer ')}"
        ] * int(count)
        page.click("#any-confusion")
        assert page.inner_text("#matches") == "100 of 100 items match."


def test_a_races_dropped_strategies_can_be_chosen(browser, folders):
    items = len(pd.read_parquet(folders["budget"].cell("big/b/guess")))
    with opened(browser, folders["budget"].report) as page:
        page.select_option("#left", label="big/guess (dropped)")
        assert page.inner_text("#matches") == f"{items} of {items} items match."
        assert "The answer is" in page.locator(".side").first.inner_text()


def test_search_finds_words_of_the_question_and_the_gold_and_no_hidden_id(browser, folders):
    with opened(browser, folders["few"].report) as page:
        hidden_id = page.input_value("#item")
        # "bug" is among every ticket's options, is the gold of 25, and is in the text of one more.
        for words, count in [("bug", 26), ("23", 1), ("off ", 1), ("can't", 1), ("shake bug", 1), (hidden_id, 0)]:
            page.fill("#search", words)
            assert page.inner_text("#matches") == f"{count} of 100 items match.", words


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
