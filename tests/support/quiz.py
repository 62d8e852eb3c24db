"""A study whose truth is known, run in this process: numbered questions, and models that reply as a test says."""

import json
import re
import shutil
from pathlib import Path

from bigotok.files.paths import Paths
from support import shop
from support.endpoint import response
from support.in_process import run_steps
from support.scripted import write_study

PATHS = Paths.of("t")
PRICES = {"big": 10, "mid": 3, "small": 1}
REFUSAL = 400, {"error": {"message": "Too long.", "code": "context_length_exceeded"}}, {}


def gold(number):
    return 101 + number


def reply(number, is_right=True, *, tokens=10, reason="stop", text="The answer is {}."):
    """The response to a question."""
    answer = gold(number) if is_right else 7 * gold(number) + 5000
    return response(text.format(answer), reason, {"prompt_tokens": 20, "completion_tokens": tokens})


class Quiz:
    """`replies` maps a model or a strategy to a function of a question's number. The others are always right.

    Each strategy's prompt begins with its name.
    """

    def __init__(self, server, cli):
        self.server = server
        self.cli = cli
        self.replies = {}
        self.seeded_replies = {}  # the same, for functions that also take the request's seed
        server.answer = self._answer

    def _answer(self, body):
        strategy, number = re.search(r"(?s)(\w+):.*Question (\d+)", body["messages"][-1]["content"]).groups()
        for name in (strategy, body["model"]):
            if name in self.seeded_replies:
                return self.seeded_replies[name](int(number), body.get("seed"))
            if name in self.replies:
                return self.replies[name](int(number))
        return reply(int(number))

    def write(self, items=60, *, models=("big",), strategies=("prod",), model=None, benchmark=None, **keys):
        """Write the study. `items` is a count, or the rows of its table. `model` has further keys of every model."""
        if isinstance(items, int):
            items = [{"question": f"Question {number}?", "answer": gold(number)} for number in range(items)]
        Path("t.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
        entries = shop.models(self.server, **{name: PRICES.get(name, 0) for name in models})
        for name, entry in entries.items():
            entry |= model or {}
            if name not in PRICES:
                del entry["price"]
        write_study(
            Path(),
            models=entries,
            benchmarks={"b": {"path": "t.jsonl", "exemplars": 0, **(benchmark or {})}},
            strategies=[prompt(each) if isinstance(each, str) else each for each in strategies],
            **keys,
        )

    def run(self, *arguments, **keys):
        self.write(*arguments, **keys)
        run_steps()

    def keep_baseline(self):
        shutil.copytree(PATHS.root, "baseline")

    def output(self, *arguments):
        code, output, error = self.cli(*arguments)
        assert not code, error
        return output

    def verdict(self, *arguments, command="recommend"):
        """The first verdict, which is the one across models if there are several."""
        return json.loads(self.output(command, *arguments, "--json").splitlines()[0])

    def check(self, *arguments):
        """The gate's exit code, and what it printed."""
        code, output, error = self.cli("check", *arguments)
        return code, output + error


def prompt(name, wording="", **settings):
    """A strategy's entry in the study."""
    return {name: {"prompt": f"{name}: {wording}{{question}}", **settings}}


def blocking(verdict):
    """The text of a verdict's cautions that block it."""
    return " ".join(caution["text"] for caution in verdict["cautions"] if caution["blocks"])
