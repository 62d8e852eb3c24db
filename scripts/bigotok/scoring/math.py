"""The `math` scorer: the answer must be mathematically equal to a gold answer."""

import atexit
import json
import os
import re
import select
import subprocess
import sys
import threading
from functools import lru_cache
from typing import Any

from bigotok.benchmarks.dataset import Item
from bigotok.errors import BigotokError
from bigotok.files.paths import PACKAGE
from bigotok.scoring import exact
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import extract_answer
from bigotok.scoring.extract.expression import normal_form

TIME_LIMIT_SECONDS = 5  # for each reply
MAX_CHARS = 1000  # of an answer that is parsed; a longer one is compared as text
_INTEGER = re.compile(r"-?\d+")


def score(item: Item, reply: str) -> Score:
    if item.kind in ("choice", "label", "yesno"):
        return exact.score(item, reply)
    if (answer := extract_answer(reply, "math")) is None:
        return NO_ANSWER
    equal, vote = _compared(answer, item.golds)
    return Score(float(equal), answer, vote)


@lru_cache(maxsize=4096)
def _compared(answer: str, golds: tuple[str, ...]) -> tuple[bool, str]:
    """Whether the answer equals a gold, and its form in a vote. With no value in time, both go by its text."""
    normal, wanted = normal_form(answer), list(map(normal_form, golds))
    by_text = len(answer) > MAX_CHARS or all(map(_INTEGER.fullmatch, [normal, *wanted]))
    equal, vote = (not by_text and _WORKER.ask([answer, golds])) or (False, normal)
    return equal or normal in wanted, vote


class _Worker:
    """The process that works out values. Math-Verify catches its own alarms, so only a kill is a sure time limit."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def ask(self, question: object) -> Any:
        """The process's answer, or None if it takes too long."""
        with self._lock:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            line = b""
            try:
                process.stdin.write(f"{json.dumps(question)}\n".encode())
                process.stdin.flush()
                if select.select([process.stdout], [], [], TIME_LIMIT_SECONDS)[0]:
                    line = process.stdout.readline()
            finally:
                if not line:
                    self._stop()
            return json.loads(line or "null")

    @staticmethod
    def _start() -> subprocess.Popen[bytes]:
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", "bigotok.scoring.math_values"]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": path}
        )
        if not (process.stdout and process.stdout.readline()):
            raise BigotokError("Math-Verify did not start. Install it: pip install 'math-verify[antlr4_13_2]'.")
        return process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


_WORKER = _Worker()
SCORER = Scorer("math", score)
