"""The `exact` scorer: the extracted answer must equal a gold answer, once both are normalised."""

import math
import re
from collections.abc import Iterator

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import answer_to, extract_answer, normalise
from bigotok.scoring.extract.reply import HEDGE, NEGATION, plain_signs, statements, visible, without_latex
from bigotok.scoring.quantities import is_within

_AROUND = re.compile(r"^(?:[\s*_`\"'$]|: )+|(?<![\s*_`\"'$.])[\s*_`\"'$.]+$")
_OPTION = re.compile(r"\([A-Z]\)")
_DOUBT = re.compile(rf"{NEGATION}|\b{HEDGE}\b", re.IGNORECASE)
_MAX_SHAPED_CHARS = 30


def score(item: Item, reply: str) -> Score:
    found = score_as_written(item, reply)
    if item.kind == "number" and found.answer is not None and item.rules and item.rules.relaxes_numbers:
        return found._replace(value=float(any(is_within(reply, gold, item.rules) for gold in item.golds)))
    if item.kind == "freeform" and not found.value and (shaped := _shaped_like(item.gold, reply, found.answer)):
        return _compared(item, shaped)
    return found


def score_as_written(item: Item, reply: str) -> Score:
    """The score of the whole answer, with no tolerance, and with no part picked out of free text."""
    if item.kind == "freeform" and (stated := stated_gold(item, reply)):
        return Score(1.0, stated, normalise(stated, item.kind))
    answer = answer_to(item, reply)
    return NO_ANSWER if answer is None else _compared(item, answer)


def any_answer(item: Item, text: str) -> Score:
    """The answer and vote of a reply that something else grades: what it states after a cue, or else all of it."""
    if item.kind != "freeform" or statements(visible(text)):
        answer = answer_to(item, text)
        if answer is not None:
            return Score(math.nan, answer, normalise(answer, item.kind))
    return Score(math.nan, text, normalise(text, "freeform"))


def _compared(item: Item, answer: str) -> Score:
    normal = normalise(answer, item.kind)
    return Score(float(normal in [normalise(gold, item.kind) for gold in item.golds]), answer, normal)


def _shaped_like(gold: str, reply: str, answer: str | None) -> str | None:
    """The one part of a free-text answer that has the gold's shape, if that is an option, a number or a date.

    A shape is the gold's pattern of digits, words and signs, so the right value is not favoured over a wrong one.
    """
    if _OPTION.fullmatch(gold):
        letter = extract_answer(reply, "choice")
        return letter and f"({letter})"
    if not answer or len(gold) > _MAX_SHAPED_CHARS or not re.search(r"\d", gold) or _DOUBT.search(answer):
        return None
    runs = re.findall(r"\d+|[^\W\d]+|.", gold)
    shape = "".join(r"\d+" if run.isdecimal() else r"[^\W\d]+" if run.isalpha() else re.escape(run) for run in runs)
    parts = set(re.findall(rf"(?<![\w.,:/^–-]){shape}(?![\w^]|[-.,:/]\d)", answer))
    if len(parts) != 1:
        return None
    part: str = parts.pop()
    has_one_number = len(re.findall(r"\d[\d,.]*", part)) == 1
    if has_one_number and (
        extract_answer(answer, "number") != extract_answer(part, "number") or re.search(r"\d", answer.replace(part, ""))
    ):
        return None  # it is only a piece of the value, as in "14 million"
    return part


def stated_gold(item: Item, reply: str) -> str | None:
    """The gold answer that the reply gives in full, and with nothing else on its line.

    Free text can hold full stops, colons, quotes and cues, at any of which the extractor would cut it.
    """
    golds = {_comparable(gold): gold for gold in item.golds}
    return next((golds[text] for text in map(_comparable, _whole_answers(visible(reply))) if text in golds), None)


def _whole_answers(reply: str) -> Iterator[str]:
    yield reply
    found = statements(reply)
    yield from (statement.text for statement in found if not statement.enclosed)
    if found and found[-1].enclosed:
        yield found[-1].text
    elif found and not re.search(r"(?i)\b(?:wait|actually|correction)\b", found[-1].text):
        lines = [statement.text.strip().partition("\n") for statement in found]
        yield from (line for line, _, rest in lines if rest == lines[-1][2])  # after each cue on the last one's line


def _comparable(text: str) -> str:
    text = without_latex(plain_signs(text))
    return normalise(_AROUND.sub("", text) or text.rstrip(".") or text, "freeform")


SCORER = Scorer("exact", score)
