"""The `exact` scorer: the extracted answer must equal a gold answer, once both are normalised."""

import math
import re
from collections.abc import Iterator

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import extract_answer, normalise
from bigotok.scoring.extract.reply import plain_signs, statements, visible, without_latex

_AROUND = re.compile(r"^(?:[\s*_`\"'$]|: )+|(?<![\s*_`\"'$.])[\s*_`\"'$.]+$")


def score(item: Item, reply: str) -> Score:
    if item.kind == "freeform" and (stated := stated_gold(item, reply)):
        return Score(1.0, stated, normalise(stated, item.kind))
    if (answer := extract_answer(reply, item.kind, item.choices)) is None:
        return NO_ANSWER
    normal = normalise(answer, item.kind)
    return Score(float(normal in [normalise(gold, item.kind) for gold in item.golds]), answer, normal)


def any_answer(item: Item, text: str) -> Score:
    """The answer and vote of a reply that something else grades: what it states after a cue, or else all of it."""
    if item.kind != "freeform" or statements(visible(text)):
        answer = extract_answer(text, item.kind, item.choices)
        if answer is not None:
            return Score(math.nan, answer, normalise(answer, item.kind))
    return Score(math.nan, text, normalise(text, "freeform"))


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
