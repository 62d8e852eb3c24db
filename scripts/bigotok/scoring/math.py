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
from bigotok.scoring.extract.expression import bare_formula, normal_form
from bigotok.scoring.extract.markup import plain_signs
from bigotok.scoring.extract.numerals import with_carets
from bigotok.scoring.quantities import is_within
from bigotok.scoring.units import units_conflict

TIME_LIMIT_SECONDS = 5  # for each reply
MAX_CHARS = 1000  # of an answer that is parsed; a longer one is compared as text
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
# Times, and ratios of three parts. Math-Verify would read them as divisions, by which 3:10 equals 6:20.
_CLOCK = re.compile(r"(?<!\d)\d\d?:[0-5]\d(?!\d)|\d ?: ?\d+ ?: ?\d")
_WORDS = re.compile(r"[^\W\d_]+(?:[ ,'’-]+[^\W\d_]+)+\.?")  # such as "the graph has no cycle"
_INTEGER = re.compile(r"-?\d+")


def score(item: Item, reply: str) -> Score:
    """Score 1 if the answer has a gold's value, and their units do not conflict. `exact` takes choices and words."""
    if item.kind in ("choice", "label", "yesno", "set"):
        return exact.score(item, reply)
    if all(_WORDS.fullmatch(gold) and extract_answer(gold, "math") is None for gold in item.golds):
        return exact.score(item.model_copy(update={"kind": "freeform"}), reply)
    answer = extract_answer(reply, "math")
    if answer is None:
        return NO_ANSWER
    formula = _in_latex(answer)
    golds = tuple(gold for gold in map(_in_latex, item.golds) if not units_conflict(formula, gold))
    equal, vote = _compare(formula, golds)
    if item.rules and item.rules.relaxes_numbers:
        number = _as_number_text(formula)
        if number:
            # The reply itself has any word of scale, which an answer that was found in prose has lost.
            stated = reply if extract_answer(reply, "number") == normal_form(answer) else number
            equal = any(is_within(stated, _as_number_text(gold), item.rules) for gold in golds)
    return Score(float(equal), answer, vote)


def _in_latex(text: str) -> str:
    """Return an answer or a gold without its delimiters, and with one spelling for each sign."""
    formula = with_carets(bare_formula(plain_signs(text))).replace("∞", r"\infty ")
    formula = re.sub(r"^[a-z] ?(?:\\in\b|∈) ?", "", formula)  # "x is in" an interval
    return re.sub(r"(^|[,(\[=<>])\s*\+\s*(?=\\infty)", r"\1", formula)


def _as_number_text(text: str) -> str:
    """Return a text from which the number extractor reads this formula's value. It is empty if that is not real."""
    if _DECIMAL.fullmatch(normal_form(text)):
        return f"\\boxed{{{text}}}"
    _, value = _compare(text, ())
    return value if _DECIMAL.fullmatch(value) else ""


@lru_cache(maxsize=4096)
def _compare(answer: str, golds: tuple[str, ...]) -> tuple[bool, str]:
    """Return whether the answer equals a gold, and its form in a vote.

    If Math-Verify is not needed, or finds no value in time, both go by the answer's text.
    """
    if _CLOCK.search(answer) or any(map(_CLOCK.search, golds)):
        clock = _as_clock(answer)
        return clock in map(_as_clock, golds), clock
    normal = normal_form(answer)
    normal_golds = list(map(normal_form, golds))
    equal_as_text = normal in normal_golds
    all_integers = all(map(_INTEGER.fullmatch, [normal, *normal_golds]))
    if all_integers or len(answer) > MAX_CHARS:
        return equal_as_text, normal
    by_value = _WORKER.ask([answer, golds])
    if not by_value:
        return equal_as_text, normal
    equal_in_value, vote = by_value
    return equal_in_value or equal_as_text, vote


def _as_clock(text: str) -> str:
    """Return a time, or a ratio of several parts, without a leading zero, a.m. or p.m."""
    return re.sub(r"(?i)^0(?=\d:)|[ap]\.?m\.?$", "", normal_form(text))


class _Worker:
    """The process that works out values. Math-Verify catches its own alarms, so only a kill is a sure time limit."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def ask(self, question: object) -> Any:
        """Send one line of JSON to the process, and return its answer, or None if that takes too long."""
        with self._lock:
            if self._process is None:
                self._process = self._start()
            process = self._process
            assert process.stdin and process.stdout
            line = b""
            try:
                process.stdin.write(f"{json.dumps(question)}\n".encode())
                process.stdin.flush()
                readable, _, _ = select.select([process.stdout], [], [], TIME_LIMIT_SECONDS)
                if readable:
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
