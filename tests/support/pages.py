"""Studies of support tickets and their races, run in this process as far as their pages."""

import re
import shutil
from contextlib import chdir, contextmanager
from pathlib import Path
from string import ascii_lowercase
from unittest import mock

import pytest

from bigotok.cli import main
from bigotok.files.paths import Paths
from support import in_process, shop
from support.endpoint import Server, response
from support.scripted import write_study

NAMES = [f"careful_support_expert_prompt_with_all_the_rules_{letter}" for letter in ascii_lowercase[:20]]
BASELINE = f"big/{NAMES[-1]}"
RACES = {"budget": ["--budget", "900"], "margin": ["--as-good-as", "big/careful", "--margin", "20"]}
TICKETS = {"path": "t.csv", "exemplars": 0}
HOSTED = {"per_hour": 2.5, "input_per_second": 20000, "output_per_second": 1500}


def sorter(body):
    """Later styles write more, and are mostly more accurate. The first is no better than guessing."""
    prompt = body["messages"][-1]["content"]
    number = int(re.findall(r"Ticket (\d+)", prompt)[-1])
    style = int(re.findall(r"style (\d+)", prompt)[0])
    accuracy = {"big": 60, "small": 48}[body["model"]] + 1.5 * style + 9 * shop.uniform(style) if style else 28
    call = (number, style, body["model"])
    difficulty = shop.uniform(number) if shop.uniform("shared", call) < 0.8 else shop.uniform(call)
    if body.get("temperature"):
        difficulty = shop.uniform(call, body["seed"])
    label = shop.LABELS[(number + (difficulty > accuracy / 100)) % 4]
    thoughts = "Let me think.\n" * 40 if style == 18 else ""
    text = "No idea." if number == 77 and style == 5 else f"{thoughts}The answer is {label}."
    usage = {"prompt_tokens": 40 + number % 9, "completion_tokens": int(5 + style**2 * (1 + shop.uniform(call)))}
    return response(text, "length" if number < 2 and style == 9 else "stop", usage)


def write_pages(folder):
    """Return the results of each study and race, by name."""
    return write_large_study(folder / "large") | write_small_study(folder / "small")


def write_large_study(folder):
    """`run` has 40 cells with long names."""
    with _ticket_shop(folder) as models:
        goal = {"as_good_as": BASELINE, "margin": 17, "per_month": 2_000_000}
        strategies = [_strategy(name, style) for style, name in enumerate(NAMES)]
        write_study(Path(), models=models, benchmarks={"b": TICKETS}, strategies=strategies, goal=goal)
        return {"run": _finished("run")}


def write_small_study(folder):
    """`few` has six cells with repeats, subtasks and a hosted model. The others are its races."""
    with _ticket_shop(folder) as models:
        models["small"]["price"] = HOSTED
        goal = {"as_good_as": "big/careful", "margin": 30, "per_month": 5_000_000}
        strategies = [_strategy("guess", 0), _strategy("sampled", 12, temperature=0.7), _strategy("careful", 18)]
        benchmarks = {"b": TICKETS | {"subtask": "tier"}}
        write_study(Path(), models=models, benchmarks=benchmarks, strategies=strategies, goal=goal, repeats=3)
        return {"few": _finished("few")} | {name: _finished(name, *flags) for name, flags in RACES.items()}


@contextmanager
def _ticket_shop(folder):
    """Work in the folder, with its tickets and without drawing figures. Yields the models' entries."""
    folder.mkdir()
    tickets = shop.tickets(100).replace("Ticket 3: help", "Ticket 3: a bug that I can’t shake off")
    (folder / "t.csv").write_text(tickets, "utf-8")
    with chdir(folder), Server(sorter) as server, mock.patch("bigotok.report.figures.render", lambda _: {"png": b""}):
        models = shop.models(server, big=5, small=0.6)
        models["big"]["parameters"] = 70
        yield models


def _strategy(name, style, **settings):
    return {name: {"prompt": f"Use style {style}. {{question}}", **settings}}


def _finished(name, *race_flags):
    """Run the study or its race, and write the page. Return a copy of its results."""
    if not race_flags:
        paths = in_process.run_steps().paths
    else:
        paths = Paths.of("t").race
        with (
            mock.patch("bigotok.cli.run.run_workflow", lambda *_, race, **__: in_process.run_steps(race=race)),
            mock.patch("sys.argv", ["bigotok", "race", "study.yaml", *race_flags]),
            pytest.raises(SystemExit),
        ):
            main()
    in_process.write_report(paths)
    return Paths(shutil.copytree(paths.root, Path(name).absolute()))
