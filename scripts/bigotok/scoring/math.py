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
from bigotok.scoring.quantities import is_within
from bigotok.scoring.units import units_conflict

TIME_LIMIT_SECONDS = 5  # for each reply
MAX_CHARS = 1000  # of an answer that is parsed; a longer one is compared as text
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
# These would be read as divisions, by which 3:10 is 6:20.
_CLOCK = re.compile(r"(?<!\d)\d\d?:[0-5]\d(?!\d)|\d ?: ?\d+ ?: ?\d")
_INTEGER = re.compile(r"-?\d+")


def score(item: Item, reply: str) -> Score:
    if item.kind in ("choice", "label", "yesno", "set"):
        return exact.score(item, reply)
    if (answer := extract_answer(reply, "math")) is None:
        return NO_ANSWER
    golds = tuple(gold for gold in item.golds if not units_conflict(answer, gold))
    equal, vote = _compared(answer, golds)
    if item.rules and item.rules.relaxes_numbers and (number := _as_decimal(answer)):
        # The reply itself has any word of scale, which an answer that was found in prose has lost.
        stated = reply if extract_answer(reply, "number") == normal_form(answer) else number
        equal = any(is_within(stated, _as_decimal(gold), item.rules) for gold in golds)
    return Score(float(equal), answer, vote)


def _as_decimal(text: str) -> str:
    """A text from which the answer can be read as one number. Empty if it has no real value."""
    if _DECIMAL.fullmatch(normal_form(text)):
        return f"\\boxed{{{text}}}"
    _, value = _compared(text, ())
    return value if _DECIMAL.fullmatch(value) else ""


@lru_cache(maxsize=4096)
def _compared(answer: str, golds: tuple[str, ...]) -> tuple[bool, str]:
    """Whether the answer equals a gold, and its form in a vote. With no value in time, both go by its text."""
    normal = normal_form(answer)
    wanted = list(map(normal_form, golds))
    by_text = len(answer) > MAX_CHARS or all(map(_INTEGER.fullmatch, [normal, *wanted]))
    if _CLOCK.search(answer) or any(map(_CLOCK.search, golds)):
        return _as_clock(answer) in map(_as_clock, golds), _as_clock(answer)
    equal, vote = (not by_text and _WORKER.ask([answer, golds])) or (False, normal)
    return equal or normal in wanted, vote


def _as_clock(text: str) -> str:
    """A time or a ratio of several parts, without a leading zero, a.m. or p.m."""
    return re.sub(r"(?i)^0(?=\d:)|[ap]\.?m\.?$", "", normal_form(text))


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
