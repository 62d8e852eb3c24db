"""`max_spend` covers all that a store holds of one model at one address, whoever spends it."""

import json
import os
import random
import signal
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bigotok.errors import BigotokError
from bigotok.store import inventory
from support.checkout import BIN, wait_for
from support.endpoint import Server, response
from support.scripted import Pipeline, write_study
from support.served import USAGE, study

CAPPED = {"max_tokens": 50, "price": {"input": 0, "output": 1000}, "max_spend": 0.52}  # for 10 calls at 5 cents
CONCURRENCY = 3
RUN = ("run", "study.yaml", "results/t/tables/summary.csv")


def answer_seven(_):
    return response("7", usage=USAGE)


def spend_the_cap(folder, server, **model):
    pipeline = study(folder, server.url, limit=30, **CAPPED | model)
    with pytest.raises(BigotokError, match="spending cap"):
        pipeline.generate()
    return pipeline


@pytest.mark.parametrize("change", [{"revision": "2"}, {"extra_body": {"user": "me"}}, {"deployment": "mine"}])
def test_other_settings_do_not_renew_the_cap(tmp_path, change):
    with Server(answer_seven) as server:
        spend_the_cap(tmp_path, server)
        spend_the_cap(tmp_path, server, **change)
    assert len(server.bodies) == 10


def test_another_model_has_a_cap_of_its_own(tmp_path):
    with Server(answer_seven) as server:
        spend_the_cap(tmp_path, server)
        spend_the_cap(tmp_path, server, id="other/served")
    assert len(server.bodies) == 20


def test_unusable_replies_count_in_later_runs(tmp_path):
    with Server(lambda _: response("", usage=USAGE)) as server:
        spend_the_cap(tmp_path, server)
        spend_the_cap(tmp_path, server)
    assert len(server.bodies) == 10


@pytest.mark.parametrize(
    "reply",
    [
        (200, '{"choices": [{"mess', {"content-length": 999}),  # the connection closes early
        '{"choices": [{"mess',
    ],
)
def test_a_reply_that_breaks_off_counts_at_its_limit_also_in_later_runs(tmp_path, reply):
    with Server(lambda _: reply) as server:
        spend_the_cap(tmp_path, server)
        spend_the_cap(tmp_path, server)
    assert len(server.bodies) == 10


def test_a_call_that_times_out_counts_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("support.endpoint.FAULTS", ("timeout",))
    with Server(faulty=1) as server:
        spend_the_cap(tmp_path, server, timeout=0.3)
    assert len(server.bodies) <= 10


def test_a_call_that_found_no_server_costs_nothing(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        pipeline = study(tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}/v1", **CAPPED)
        with pytest.raises(BigotokError, match="cannot connect"):
            pipeline.generate()
    assert inventory.paid_calls([pipeline.job.location()]).completions == []


def test_a_bill_above_the_price_counts(tmp_path):
    with Server(lambda _: response("7", usage=USAGE | {"cost": 0.15})) as server:
        spend_the_cap(tmp_path, server, concurrency=1)
        spend_the_cap(tmp_path, server)
    assert len(server.bodies) == 3


def test_a_damaged_file_stops_a_capped_model_before_any_call(tmp_path):
    with Server(answer_seven) as server:
        file = Path(spend_the_cap(tmp_path, server).job.location().files()[0])
        file.write_bytes(file.read_bytes()[:-99])
        with pytest.raises(BigotokError, match=f"{file.name} is damaged, so what was spent"):
            study(tmp_path, server.url, limit=30, **CAPPED).generate()
    assert len(server.bodies) == 10


def test_a_judge_with_no_cap_takes_that_of_the_same_model(tmp_path):
    entry = {"id": "m", "base_url": "http://127.0.0.1:9/v1"}
    benchmarks = {"arithmetic": {"limit": 1, "scorer": {"judge": entry}}}
    (judge,) = Pipeline(tmp_path, models={"m": entry | CAPPED}, benchmarks=benchmarks).study.judges.values()
    assert (judge.max_spend, judge.price.output) == (0.52, 1000)


def test_two_jobs_take_turns_and_pay_for_each_call_once(tmp_path, caplog):
    caplog.set_level("INFO")

    def slow_until_one_waits(body):
        wait_for(lambda: "Waiting: another job is calling served" in caplog.text, "the other job", 30)
        return answer_seven(body)

    with Server(slow_until_one_waits) as server, ThreadPoolExecutor() as threads:
        jobs = [study(tmp_path, server.url, limit=8) for _ in range(2)]
        calls_made = sorted(receipt.calls for receipt in threads.map(Pipeline.generate, jobs))
    assert (calls_made, len(server.bodies)) == ([0, 8], 8)


def test_a_store_that_cannot_be_locked_gets_a_warning_and_is_still_used(tmp_path, caplog):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "locks").touch()
    with Server(answer_seven) as server:
        assert study(tmp_path, server.url).generate().calls == 1
    assert "cannot be locked" in caplog.text


def write_studies(root, url, cap):
    """Write three studies that share a store: a plain one, its twin, and one that has the model as its judge."""
    entry = {"id": "m", "base_url": url, "concurrency": CONCURRENCY, **CAPPED, "max_spend": cap}
    entry["api_key_env"] = "OPENAI_API_KEY"
    rows = "".join(f"Town {number}?,Port Anne\n" for number in range(6))
    judged = {"path": "t.csv", "exemplars": 0, "k": 0, "kind": "freeform", "scorer": {"judge": "m"}}
    grids = {
        "plain": {"benchmarks": {"arithmetic": {"limit": 24}}, "strategies": ["vanilla_io", "zeroshot_cot"]},
        "judged": {"benchmarks": {"a": judged, "b": judged | {"instruction": "Name it."}}},
    }
    grids["twin"] = grids["plain"]
    for name, grid in grids.items():
        (root / name).mkdir(exist_ok=True)
        (root / name / "t.csv").write_text(f"question,answer\n{rows}")
        write_study(root / name, store="../store", models={"m": entry}, **grid)


def start(root, name, folder, *command):
    """Start `bigotok COMMAND` in the folder. Its API key is `name`, so that the server can tell the processes apart."""
    with (root / f"{name}.log").open("w") as log:
        return subprocess.Popen(
            [BIN / "bigotok", *command], cwd=root / folder, env=os.environ | {"OPENAI_API_KEY": name},
            stdout=log, stderr=log, start_new_session=True,
        )  # fmt: skip


def count_prompts(requests):
    return Counter(json.dumps(request["messages"], sort_keys=True) for request in requests)


def stored_prompts(root):
    sections = (location.beside("completions") for location in inventory.locations(str(root / "store")))
    rows = [row for section in sections for batch in inventory.batches(section) for row in batch.rows]
    return count_prompts(json.loads(row["request"]) for row in rows)


def random_plans(rng):
    """Return three (folder, *command) tuples in random order: the judged study's run, and two of the others."""
    others = [("plain", *RUN), ("plain", "race", "--worth", "5"), ("twin", *RUN)]
    plans = [("judged", *RUN), *rng.sample(others, 2)]
    rng.shuffle(plans)
    return plans


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "cap_calls"), [(0, 40), (1, 55), (2, 200)])
def test_processes_that_start_and_die_at_random_keep_the_cap_and_pay_twice_only_for_calls_in_flight(
    tmp_path, seed, cap_calls
):
    rng = random.Random(seed)
    plans = random_plans(rng)
    processes = {}
    kill_at = set(rng.sample(range(1, 36), 2))  # numbers of calls
    killed = set()

    def answer(body):
        number, key = next((number, key) for number, (key, sent) in enumerate(server.calls) if sent is body)
        name = key.removeprefix("Bearer ")
        if number in kill_at and name not in killed:
            killed.add(name)
            os.killpg(processes[name].pid, signal.SIGKILL)
        time.sleep(0.05)
        return response("Port Orr, or 7.\nGRADE: incorrect", usage=USAGE)

    with Server(answer) as server:
        write_studies(tmp_path, server.url, 0.05 * cap_calls + 0.01)
        try:
            for number, plan in enumerate(plans):
                time.sleep(rng.uniform(0, 1))
                processes[f"p{number}"] = start(tmp_path, f"p{number}", *plan)
            for process in list(processes.values()):
                process.wait(400)
            for folder in ("judged", "plain"):
                processes[folder] = start(tmp_path, folder, folder, *RUN)
            exit_codes = {name: process.wait(400) for name, process in processes.items()}
        finally:
            for process in processes.values():
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    paid = count_prompts(server.bodies)
    stored = stored_prompts(tmp_path)
    lost = paid - stored
    in_flight = Counter()
    for name in killed:
        its_calls = [body for key, body in server.calls if key == f"Bearer {name}"]
        in_flight += count_prompts(its_calls[-4 * CONCURRENCY :])
    last_runs_finished = exit_codes["judged"] == exit_codes["plain"] == 0

    assert killed
    assert max(stored.values()) == 1
    assert lost <= in_flight
    assert lost.total() <= CONCURRENCY * len(killed)
    assert stored.total() <= cap_calls
    assert last_runs_finished == (cap_calls == 200)
    assert stored.total() == cap_calls or last_runs_finished
