"""`bigotok check` through the workflow, against an endpoint on loopback."""

import re
import shutil
import subprocess

from support.checkout import BIN
from support.endpoint import Server, response

ITEMS = 100


class Gate:
    """A study to check, whose server gets the first `wrong_below` items wrong and refuses the first `refused_below`."""

    def __init__(self, checkout, server):
        self.checkout = checkout
        self.server = server
        self.wrong_below = 0
        self.refused_below = 0
        server.answer = self.answer
        (checkout.folder / "t.csv").write_text("question,answer\n" + "".join(f"Sum {n}?,7\n" for n in range(ITEMS)))

    def answer(self, body):
        number = int(re.findall(r"Sum (\d+)", body["messages"][-1]["content"])[-1])
        if number < self.refused_below:
            return 400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}}, {}
        text = "8" if number < self.wrong_below or body["model"] == "weak" else "7"
        return response(text, usage={"prompt_tokens": 9, "completion_tokens": 1})

    def study(self, prompt="{question}", models=("m",)):
        self.checkout.study(
            models={name: {"id": name, "base_url": self.server.url, "concurrency": 32} for name in models},
            benchmarks={"b": {"path": "t.csv", "exemplars": 0, "k": 0}},
            strategies=[{"mine": {"prompt": prompt}}],
        )

    def check(self, *arguments):
        command = [BIN / "bigotok", "check", "study.yaml", *arguments]
        done = subprocess.run(
            command, cwd=self.checkout.folder, env=self.checkout.environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    def make_baseline(self):
        self.study()
        assert self.check("--min-accuracy", "50")[0] == 0
        shutil.copytree(self.checkout.folder / "results/t", self.checkout.folder / "base")


def test_check_counts_new_calls_and_asks_afresh_also_where_only_the_store_was_kept(checkout):
    with Server() as server:
        gate = Gate(checkout, server)
        gate.make_baseline()
        code, output = gate.check("--baseline", "base", "--fresh")
        assert code == 0
        assert "made 100 new calls" in output
        gate.wrong_below = 15
        code, output = gate.check("--baseline", "base")
        assert code == 0
        assert "made 0 new calls" in output
        assert "--fresh" in output
        shutil.rmtree(checkout.folder / "results")
        code, output = gate.check("--baseline", "base", "--fresh")
        assert code == 3
        assert "made 100 new calls" in output


def test_check_says_why_a_changed_prompt_and_new_refusals_do_not_pass(checkout):
    with Server() as server:
        gate = Gate(checkout, server)
        gate.make_baseline()
        assert gate.check("--baseline", "base", "--margin", "0.1")[0] == 0
        gate.study("Now: {question}")
        code, output = gate.check("--baseline", "base", "--margin", "0.1")
        assert code == 4
        assert "the calls differ" in output
        gate.refused_below = 49
        gate.study("At length: {question}")
        code, output = gate.check("--baseline", "base")
        assert code == 3
        assert "49 of 100 items are newly refused" in output


def test_check_compares_cells_of_different_names(checkout):
    with Server() as server:
        gate = Gate(checkout, server)
        gate.make_baseline()
        gate.study(models=("m", "good", "weak"))
        assert gate.check("--against", "m/mine", "--cells", "good/*")[0] == 0
        assert "weak" not in {body["model"] for body in server.bodies}
        code, output = gate.check("--against", "m/mine", "--baseline", "base", "--cells", "weak/*")
        assert code == 3
        assert "m/b/mine 100.0" in output
        code, output = gate.check("--against", "m/min")
        assert code == 1
        assert "Did you mean 'm/b/mine'" in output
