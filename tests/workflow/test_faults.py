"""The faults of a working day, against an endpoint on loopback that counts its calls."""

import json
import os
import pty
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import yaml

from support.checkout import BIN, SUMMARY, Checkout, wait_for
from support.endpoint import Server, response, steady

CONCURRENCY = 4
SECRET = "hunter2-hunter2"
STRATEGY = """from pathlib import Path
from bigotok import strategy

@strategy(formula="1")
async def mine(task, generate):
    return [await generate(task.prompt(Path(__file__).with_name("prompt.txt").read_text() + task.question))]
"""
# Edits of the package that change a number in the summary: the file, its old text and its new text.
SOURCE_EDITS = [
    ("calls/prices.py", "premium) / 1e6", "premium) / 1e3"),
    ("workflow/steps/score.py", "cell.variant.draws) or k,", "cell.variant.draws) or k + 1,"),
    ("scoring/outliers.py", "_DEVIATIONS = 4", "_DEVIATIONS = 1"),
]


def endpoint(server, **keys):
    return {"m": {"id": "m", "base_url": server.url, "concurrency": CONCURRENCY, **keys}}


def slowly(seconds):
    """A server's answer that is `steady`, and takes this long."""

    def answer(body):
        time.sleep(seconds)
        return steady(body)

    return answer


def paid_twice(server):
    distinct = {json.dumps(body) for body in server.bodies}
    return len(server.bodies) - len(distinct)


def wait_for_calls(server, run, count):
    """Wait until the server has had this many calls in all, or the run has ended."""
    wait_for(lambda: len(server.bodies) >= count or run.poll() is not None, "some calls")


def test_a_run_that_is_interrupted_in_any_way_pays_again_only_for_calls_in_flight(checkout):
    rng = random.Random(0)
    endings = [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
    interruptions = [(ending, kill) for ending in endings for kill in (os.kill, os.killpg)]
    most_paid_twice = 2 * CONCURRENCY
    with Server(slowly(0.15)) as server:
        checkout.study(models=endpoint(server), benchmarks={"arithmetic": {"limit": 250}}, strategies=["cot_sc2"])
        for ending, kill in rng.sample(interruptions, len(interruptions)):
            calls_before_the_signal = len(server.bodies) + rng.randint(3, 20)
            paid_before = paid_twice(server)
            run = checkout.start("bigotok", "run", "study.yaml", SUMMARY)
            wait_for_calls(server, run, calls_before_the_signal)
            assert run.poll() is None
            assert paid_twice(server) - paid_before <= most_paid_twice
            kill(run.pid, ending)
            run.wait()
        paid_before = paid_twice(server)
        checkout.run("bigotok", "run", "study.yaml", SUMMARY)
        assert paid_twice(server) - paid_before <= most_paid_twice
        replies = {json.dumps([body["messages"], body["seed"]]): steady(body) for body in server.bodies}
    calls = checkout.cell("m/arithmetic/cot_sc2", "calls")
    asked = [json.dumps([json.loads(call.messages), call.seed % 2**31]) for call in calls.itertuples()]
    assert list(calls.text) == [replies[key]["choices"][0]["message"]["content"] for key in asked]
    assert len(calls) == 500


def item_rows(checkout):
    """Every cell's rows, without the columns that differ from run to run."""
    cells = [checkout.cell(f"m/{cell.benchmark}/{cell.strategy}") for cell in checkout.summary().itertuples()]
    return pd.concat(cells).drop(columns=["completion_ids", "latency"]).reset_index(drop=True)


def numbers(checkout):
    return checkout.summary().drop(columns=["latency_p50", "latency_p95"])


class Project:
    """A study with its data, its prompt and its strategy, and the edits that a user makes to them."""

    def __init__(self, server, rng):
        self.rng = rng
        self.study = {
            "name": "t",
            "models": endpoint(server, price={"input": 1, "output": 1}),
            "benchmarks": {"b": {"path": "t.csv", "k": 1}},
            "strategies": ["cot_sc2_k0", {"mine": {"file": "mine.py"}}],
        }
        self.files = {
            "t.csv": "question,answer\n" + "".join(f"Q{n}?,{n}\n" for n in range(15)),
            "prompt.txt": "Think. ",
            "mine.py": STRATEGY,
        }

    def save(self, folder):
        for name, text in self.files.items():
            (folder / name).write_text(text)
        (folder / "study.yaml").write_text(yaml.safe_dump(self.study))

    def edit_golds(self):
        self.files["t.csv"] = self.files["t.csv"].replace("?,", "?,1")

    def edit_prompt(self):
        self.files["prompt.txt"] = "Think hard about it. "

    def edit_price(self):
        self.study["models"]["m"]["price"]["input"] = 7

    def edit_seed_and_strategy(self):
        self.study["seed"] = self.rng.randint(2, 9)
        self.files["mine.py"] = STRATEGY.replace("+ task", '+ "Now: " + task')


def test_after_any_edit_the_results_are_those_of_a_fresh_folder_and_the_old_verdict_is_refused(
    checkout, tmp_path_factory
):
    rng = random.Random(0)
    checkout.environment["PYTHONPATH"] = str(checkout.folder / "scripts")
    with Server() as server:
        project = Project(server, rng)
        project.save(checkout.folder)
        checkout.snakemake(SUMMARY)
        edits = [project.edit_golds, project.edit_prompt, project.edit_price, project.edit_seed_and_strategy]
        edits += SOURCE_EDITS
        source_edits_so_far = []
        for edit in rng.sample(edits, len(edits)):
            before = numbers(checkout)
            if edit in SOURCE_EDITS:
                checkout.edit(*edit)
                source_edits_so_far.append(edit)
                assert "code has changed" in checkout.run("bigotok", "recommend")
            else:
                edit()
                project.save(checkout.folder)
                assert "is out of date" in checkout.run("bigotok", "recommend", fails=True)
            if rng.random() < 0.7:
                shutil.rmtree(checkout.folder / ".snakemake")

            fresh = Checkout(tmp_path_factory.mktemp("fresh"))
            project.save(fresh.folder)
            for source_edit in source_edits_so_far:
                fresh.edit(*source_edit)
            checkout.snakemake(SUMMARY)
            fresh.snakemake(SUMMARY)
            pd.testing.assert_frame_equal(item_rows(checkout), item_rows(fresh))
            pd.testing.assert_frame_equal(numbers(checkout), numbers(fresh))
            if edit in SOURCE_EDITS:
                assert not numbers(checkout).equals(before)
        assert "m on b" in checkout.run("bigotok", "recommend")


def test_the_store_beside_a_study_is_found_from_any_folder(checkout):
    project = checkout.folder / "p"
    project.mkdir()
    other = checkout.folder / "other"
    other.mkdir()
    with Server() as server:
        checkout.study(models=endpoint(server), store=None)
        shutil.move(checkout.folder / "study.yaml", project)
        checkout.run("bigotok", "run", "p/study.yaml", SUMMARY)
        subprocess.run(
            [BIN / "bigotok", "run", "../p/study.yaml", SUMMARY], cwd=other, env=checkout.environment, check=True
        )
    assert len(server.bodies) == 3
    assert not (other / "store").exists()


def written_texts(checkout):
    """Yield each file that a run has written, with its text. That of a Parquet file includes its values."""
    for folder in ("store", "results", ".snakemake"):
        for file in (checkout.folder / folder).rglob("*"):
            if not file.is_file():
                continue
            text = file.read_text(errors="replace")
            if file.suffix == ".parquet":
                text += pd.read_parquet(file).to_json()
            yield file, text


def test_a_run_reports_refusals_and_dropped_parameters_and_writes_no_secret(checkout):
    refuses = True

    def answer(body):
        if "temperature" in body:
            message = f"`temperature` is deprecated for this model, user {body['api_key']}."
            return 400, {"error": {"message": message}}, {}
        prompt = body["messages"][-1]["content"]
        if refuses and "Q3?" in prompt and "step" in prompt:
            return 400, {"error": {"message": "This model's maximum context length is 8 tokens."}}, {}
        return response("The answer is 1.", usage={"prompt_tokens": 9, "completion_tokens": 2})

    (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Q{n}?,1\n" for n in range(6)))
    with Server(answer) as server:
        models = endpoint(server, extra_body={"api_key": SECRET}, headers={"x-team": SECRET[::-1]}, price="GPT-4o")
        strategies = ["answer_only", "vanilla_io", "zeroshot_cot", "self_refine"]
        checkout.study(models=models, benchmarks={"b": {"path": "t.csv", "exemplars": 0}}, strategies=strategies)
        output = checkout.run("bigotok", "run", "study.yaml")
        assert len(output.splitlines()) <= 50
        assert output.count("report.html") == 1
        assert list(checkout.summary().accuracy.round()) == [100, 100, 83, 83]
        for text in (output, (checkout.folder / "results/t/report.html").read_text()):
            assert "refused as too long: This model" in text
            assert "ran with its own: temperature" in text
        manifest = json.loads((checkout.folder / "results/t/manifest.json").read_text())
        assert manifest["cells"]["m/b/vanilla_io"]["dropped_parameters"] == "temperature"
        assert server.bodies[0]["api_key"] == SECRET
        assert server.headers[0]["x-team"] == SECRET[::-1]
        for file, text in written_texts(checkout):
            assert SECRET not in text, file
            assert SECRET[::-1] not in text, file

        refuses = False
        checkout.run("bigotok", "store", "delete", "m", "--refusals")
        checkout.snakemake(SUMMARY)
        assert set(checkout.summary().accuracy) == {100}


def run_in_a_terminal(checkout):
    """Return the exit code of `bigotok run`, and all that it showed on a pseudo-terminal."""
    screen, terminal = pty.openpty()
    run = subprocess.Popen(
        [BIN / "bigotok", "run", "study.yaml", SUMMARY, "--cores", "1"],
        cwd=checkout.folder,
        env=checkout.environment | {"TERM": "xterm", "COLUMNS": "200"},
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    output = b""
    with suppress(OSError):  # which is how the end of the run shows
        while part := os.read(screen, 4096):
            output += part
    return run.wait(), output


def test_a_terminal_shows_the_live_progress_of_all_models_together(checkout):
    with Server(slowly(0.3)) as server:
        models = endpoint(server, price="GPT-4o")
        models["later"] = models["m"] | {"id": "later"}
        checkout.study(models=models, benchmarks={"arithmetic": {"limit": 20}})
        code, output = run_in_a_terminal(checkout)
    assert code == 0
    assert b"localrule" not in output
    assert b"/20 items" not in output
    assert output.count(b"/40 items, ") > 2
    assert b"tokens, $0." in output


def test_a_terminal_shows_a_failure_once(checkout):
    with Server(lambda body: (401, {"error": {"message": "Bad key"}}, {})) as server:
        checkout.study(models=endpoint(server, price="GPT-4o"), benchmarks={"arithmetic": {"limit": 20}})
        code, output = run_in_a_terminal(checkout)
    assert code == 1
    assert b"localrule" not in output
    assert output.count(b"It was sent no key") == 1
