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
import pytest
import yaml

from support.checkout import BIN, SUMMARY, Checkout, wait_for
from support.endpoint import Server, response, steady

SECRET = "hunter2-hunter2"
STRATEGY = """from pathlib import Path
from bigotok import strategy

@strategy(formula="1")
async def mine(task, generate):
    return [await generate(task.prompt(Path(__file__).with_name("prompt.txt").read_text() + task.question))]
"""


def endpoint(server, **keys):
    return {"m": {"id": "m", "base_url": server.url, "concurrency": 4, **keys}}


def rows(checkout):
    cells = pd.concat(
        map(pd.read_parquet, (checkout.folder / f"results/t/cells/m/{cell}.parquet" for cell in cell_names(checkout)))
    )
    return cells.drop(columns=["completion_ids", "latency"]).reset_index(drop=True)


def numbers(checkout):
    return checkout.summary().drop(columns=["latency_p50", "latency_p95"])


def cell_names(checkout):
    return [f"{cell.benchmark}/{cell.strategy}" for cell in checkout.summary().itertuples()]


def test_a_run_that_is_interrupted_in_any_way_pays_again_only_for_calls_in_flight(checkout):
    rng = random.Random(0)
    endings = [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
    with Server(lambda body: time.sleep(0.15) or steady(body)) as server:
        checkout.study(models=endpoint(server), benchmarks={"arithmetic": {"limit": 250}}, strategies=["cot_sc2"])
        for ending, kill in rng.sample([(ending, kill) for ending in endings for kill in (os.kill, os.killpg)], 8):
            goal = len(server.bodies) + rng.randint(3, 20)
            twice = paid_twice(server)
            run = subprocess.Popen(
                [BIN / "bigotok", "run", "study.yaml", SUMMARY],
                cwd=checkout.folder,
                env=checkout.environment,
                start_new_session=True,
                preexec_fn=heed_signals,
            )
            wait_for(lambda goal=goal, run=run: len(server.bodies) >= goal or run.poll() is not None, "some calls")
            assert run.poll() is None and paid_twice(server) - twice <= 2 * 4
            kill(run.pid, ending)
            run.wait()
        twice = paid_twice(server)
        checkout.run("bigotok", "run", "study.yaml", SUMMARY)
        assert paid_twice(server) - twice <= 2 * 4
        replies = {json.dumps([body["messages"], body["seed"]]): steady(body) for body in server.bodies}
    calls = checkout.cell("m/arithmetic/cot_sc2", "calls")
    asked = [json.dumps([json.loads(call.messages), call.seed % 2**31]) for call in calls.itertuples()]
    assert list(calls.text) == [replies[key]["choices"][0]["message"]["content"] for key in asked] and len(calls) == 500


def heed_signals():
    """Undo what nohup or a shell's `&` did, which a child would inherit."""
    for ending in (signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, signal.SIG_DFL)


def paid_twice(server):
    return len(server.bodies) - len({json.dumps(body) for body in server.bodies})


def test_after_any_edit_the_results_are_those_of_a_fresh_folder_and_the_old_verdict_is_refused(
    checkout, tmp_path_factory
):
    rng = random.Random(0)
    folder = checkout.folder
    with Server() as server:
        study = {
            "name": "t",
            "models": endpoint(server, price={"input": 1, "output": 1}),
            "benchmarks": {"b": {"path": "t.csv", "k": 1}},
        }
        study["strategies"] = ["cot_sc2_k0", {"mine": {"file": "mine.py"}}]
        files = {
            "t.csv": "question,answer\n" + "".join(f"Q{n}?,{n}\n" for n in range(15)),
            "prompt.txt": "Think. ",
            "mine.py": STRATEGY,
        }
        edits = [
            lambda: files.update({"t.csv": files["t.csv"].replace("?,", "?,1")}),
            lambda: files.update({"prompt.txt": "Think hard about it. "}),
            lambda: study["models"]["m"]["price"].update(input=7),
            lambda: (
                study.update(seed=rng.randint(2, 9))
                or files.update({"mine.py": STRATEGY.replace("+ task", '+ "Now: " + task')})
            ),
        ]

        source_edits = [
            ("calls/prices.py", "premium) / 1e6", "premium) / 1e3"),
            ("workflow/steps/score.py", "dataset.weight(style, k) or k,", "dataset.weight(style, k) or k + 1,"),
            ("scoring/outliers.py", "_DEVIATIONS = 4", "_DEVIATIONS = 1"),
        ]
        made = []  # the source edits so far
        checkout.environment["PYTHONPATH"] = str(folder / "scripts")

        def save(to):
            for name, text in (files | {"study.yaml": yaml.safe_dump(study)}).items():
                (to / name).write_text(text)

        save(folder)
        checkout.snakemake(SUMMARY)
        for edit in rng.sample(edits + source_edits, len(edits + source_edits)):
            before = numbers(checkout)
            if edit in source_edits:
                checkout.edit(*edit)
                made.append(edit)
                assert "code has changed" in checkout.run("bigotok", "recommend")
            else:
                edit()
                save(folder)
                assert "is out of date" in checkout.run("bigotok", "recommend", fails=True)
            if rng.random() < 0.7:
                shutil.rmtree(folder / ".snakemake")
            save((fresh := Checkout(tmp_path_factory.mktemp("fresh"))).folder)
            for source_edit in made:
                fresh.edit(*source_edit)
            for each in (checkout, fresh):
                each.snakemake(SUMMARY)
            pd.testing.assert_frame_equal(rows(checkout), rows(fresh))
            pd.testing.assert_frame_equal(numbers(checkout), numbers(fresh))
            assert edit not in source_edits or not numbers(checkout).equals(before)
        assert "m on b" in checkout.run("bigotok", "recommend")


def test_a_store_is_found_from_any_folder_also_one_that_was_left_in_the_working_folder(checkout, cli, monkeypatch):
    (project := checkout.folder / "p").mkdir()
    (other := checkout.folder / "other").mkdir()
    with Server() as server:
        checkout.study(models=endpoint(server), store=None)
        checkout.snakemake(SUMMARY)  # as the first release did from here for p/study.yaml
        shutil.move(checkout.folder / "study.yaml", project)
        checkout.run("bigotok", "run", "p/study.yaml", SUMMARY)
        subprocess.run(
            [BIN / "bigotok", "run", "../p/study.yaml", SUMMARY], cwd=other, env=checkout.environment, check=True
        )
    assert len(server.bodies) == 3 and not (other / "store").exists()


def test_refusals_secrets_and_dropped_parameters_from_the_run_to_the_report(checkout):
    refusing = [True]

    def answer(body):
        if "temperature" in body:
            return (
                400,
                {"error": {"message": f"`temperature` is deprecated for this model, user {body['api_key']}."}},
                {},
            )
        if refusing and "Q3?" in (prompt := body["messages"][-1]["content"]) and "step" in prompt:
            return 400, {"error": {"message": "This model's maximum context length is 8 tokens."}}, {}
        return response("The answer is 1.", usage={"prompt_tokens": 9, "completion_tokens": 2})

    (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Q{n}?,1\n" for n in range(6)))
    with Server(answer) as server:
        models = endpoint(server, extra_body={"api_key": SECRET}, headers={"x-team": SECRET[::-1]}, price="GPT-4o")
        strategies = ["answer_only", "vanilla_io", "zeroshot_cot", "self_refine"]
        checkout.study(models=models, benchmarks={"b": {"path": "t.csv", "exemplars": 0}}, strategies=strategies)
        output = checkout.run("bigotok", "run", "study.yaml")
        assert len(output.splitlines()) <= 50 and output.count("report.html") == 1
        assert checkout.summary()[["n_items", "accuracy"]].drop_duplicates().to_numpy().tolist() == [[5, 100]]
        for text in (output, (checkout.folder / "results/t/report.html").read_text()):
            assert "refused as too long: This model" in text and "ran with its own: temperature" in text
        manifest = json.loads((checkout.folder / "results/t/manifest.json").read_text())
        assert manifest["cells"]["m/b/vanilla_io"]["dropped_parameters"] == "temperature"
        assert server.bodies[0]["api_key"] == SECRET and server.headers[0]["x-team"] == SECRET[::-1]
        for file in (
            f for name in ("store", "results", ".snakemake") for f in (checkout.folder / name).rglob("*") if f.is_file()
        ):
            text = file.read_text(errors="replace")
            if file.suffix == ".parquet":
                text += pd.read_parquet(file).to_json()
            assert SECRET not in text and SECRET[::-1] not in text, file
        refusing.clear()
        checkout.run("bigotok", "store", "delete", "m", "--refusals")
        checkout.snakemake(SUMMARY)
        assert set(checkout.summary().n_items) == {6}


@pytest.mark.parametrize("fails", [False, True])
def test_a_terminal_shows_live_progress_and_a_failure_is_said_once(checkout, fails):
    with Server(
        lambda body: (401, {"error": {"message": "Bad key"}}, {}) if fails else time.sleep(0.3) or steady(body)
    ) as server:
        models = endpoint(server, price="GPT-4o")
        if not fails:
            models["later"] = models["m"] | {"id": "later"}
        checkout.study(models=models, benchmarks={"arithmetic": {"limit": 20}})
        ours, theirs = pty.openpty()
        environment = checkout.environment | {"TERM": "xterm", "COLUMNS": "200"}
        shown = b""
        run = subprocess.Popen(
            [BIN / "bigotok", "run", "study.yaml", SUMMARY, "--cores", "1"],
            cwd=checkout.folder,
            env=environment,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        with suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    assert run.wait() == fails and b"localrule" not in shown and b"/20 items" not in shown
    assert (
        shown.count(b"Check the key in OPENAI_API_KEY") == 1
        if fails
        else shown.count(b"/40 items, ") > 2 and b"tokens, $0." in shown
    )
