"""The manual's commands, from a built wheel, outside the checkout and with no torch."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from support import shop
from support.endpoint import Server
from support.needs import ROOT

KEY = "sk-test-0123456789abcdef"
NO_TORCH = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
"""


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")], check=True)
    (folder / "site" / "sitecustomize.py").write_text(NO_TORCH)
    return folder / "site"


@pytest.fixture
def shell(installed, tmp_path):
    """Runs a command line with the installed package, in a folder that holds tickets.csv, and returns its output."""

    def run(command, fails=False):
        environment = os.environ | {"PYTHONPATH": str(installed), "OPENAI_API_KEY": KEY}
        arguments = [sys.executable, "-m", *shlex.split(command, comments=True)]
        done = subprocess.run(arguments, cwd=tmp_path, env=environment, text=True, capture_output=True)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    (tmp_path / "tickets.csv").write_text(
        blocks("docs/own-task.md", "csv")[0] + "".join(f"Ticket {n},{('bug', 'billing')[n % 2]}\n" for n in range(30))
    )
    return run


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("bigotok")]


def test_the_manuals_commands_lead_from_a_csv_and_an_endpoint_to_a_recommendation(shell, tmp_path):
    with Server() as server:
        init, *rest = commands("docs/own-task.md")
        shell(re.sub(r"https?://\S+", server.url, init) + " --api-key-env OPENAI_API_KEY")
        (tmp_path / "debate.py").write_text(blocks("docs/strategies.md", "python")[0] + "import pandas")
        more_strategies = blocks("docs/strategies.md", "yaml")[0].removeprefix("strategies:\n")
        study = tmp_path / "study.yaml"
        priced = study.read_text().replace("# price:", "price:")  # the maker's, which init only suggests here
        study.write_text(priced + more_strategies, encoding="utf-16")
        output = "".join(shell(command) for command in rest)
    assert "Report: results/tickets/report.html" in output
    summary = pd.read_csv(tmp_path / "results/tickets/tables/summary.csv").set_index("strategy")
    assert list(summary.calls[["expert", "debate_rounds1", "debate_rounds2"]]) == [1, 6, 9]
    assert summary.cost_usd.notna().all()
    assert set(summary.n_items) == {26}
    assert len(server.bodies) == 26 * (5 + 5 + 1 + 9)  # the pilot's calls and shared ones were made once
    deciding = commands("docs/deciding.md") + commands("docs/race.md")
    against_baseline, _, _, against_thresholds = commands("docs/gate.md")
    assert "The data cannot tell any strategy from guessing" in "".join(map(shell, deciding))
    shutil.copytree(tmp_path / "results/tickets", tmp_path / "baseline")
    shell(against_baseline)
    assert "check of `tickets`: passed" in (tmp_path / "summary.md").read_text()
    assert "check of `tickets`: worse" in shell(against_thresholds, fails=True)
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert KEY not in output
    assert not any(KEY.encode() in content for content in written)


def test_the_manuals_commands_lead_from_a_production_prompt_to_a_saving_and_a_gate(shell, tmp_path):
    page = "docs/replace-a-prompt.md"
    prompt, study = blocks(page, "yaml")
    with Server(shop.sorter({"big-model": 90, "mid-model": 90, "small-model": 70})) as server:
        (tmp_path / "tickets.csv").write_text(shop.tickets(400))
        (tmp_path / "prod.yaml").write_text(prompt)
        (tmp_path / "study.yaml").write_text(study.replace("https://api.example.com/v1", server.url))
        *until_the_switch, check = commands(page)
        _, _, verdict, exported = map(shell, until_the_switch)
        shutil.copytree(tmp_path / "results/study", tmp_path / "baseline")
        checked = shell(check)
    assert blocks(page, "text")[0] in verdict, verdict
    assert "A {{ tier }} customer writes: {{ text }}" in exported
    assert "check of `study`: passed" in checked


def test_the_shipped_studies_and_profiles_are_found_by_name(shell, installed):
    assert str(installed / "bigotok" / "data" / "table6.csv") in shell("bigotok run published -n")
    assert "gpu=2" in shell("bigotok run paper -n --profile slurm")


def test_a_local_model_without_torch_is_refused_before_its_weights_are_fetched(shell, tiny_model):
    assert "needs torch" in shell(f"bigotok init tickets.csv --model {tiny_model}")
    assert "Run `pip install torch`" in shell("bigotok run", fails=True)


def test_the_manuals_import_of_lm_eval_logs_writes_a_report(shell, tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "lm-eval", tmp_path / "lm-eval-output")
    assert "Report: results/imported/report.html" in shell(commands("docs/importing.md")[0])
