"""The `exact` scorer: the extracted answer must equal a gold answer, once both are normalised."""

import math
import re
from collections.abc import Iterator

from bigotok.benchmarks.dataset import Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract import answer_to, normalise
from bigotok.scoring.extract.markup import plain_signs, without_latex
from bigotok.scoring.extract.reply import statements, visible
from bigotok.scoring.quantities import is_within
from bigotok.scoring.shapes import score_by_shape

# Spaces, emphasis and quotes at either end of a text, with a colon at its start or full stops at its end.
_SURROUNDING_MARKUP = re.compile(r"^(?:[\s*_`\"'$]|: )+|(?<![\s*_`\"'$.])[\s*_`\"'$.]+$")


def score(item: Item, reply: str) -> Score:
    """Score the reply's answer as 1 or 0.

    A number may differ from the gold as the item's `tolerance` and `unit` allow. Free text is compared as an option, a
    number or a date if its gold is one, as in "12 legs" for 12.
    """
    as_written = score_as_written(item, reply)
    if item.kind == "number" and as_written.answer is not None and item.rules and item.rules.relaxes_numbers:
        is_close = any(is_within(reply, gold, item.rules) for gold in item.golds)
        return as_written._replace(value=float(is_close))
    if item.kind == "freeform":
        return score_by_shape(item, reply, as_written)
    return as_written


def score_as_written(item: Item, reply: str) -> Score:
    """Score the whole answer, with no tolerance, and with no part picked out of free text."""
    if item.kind == "freeform":
        gold = _gold_stated_in_full(item, reply)
        if gold:
            return Score(1.0, gold, normalise(gold, item.kind))
    answer = answer_to(item, reply)
    return NO_ANSWER if answer is None else _score_answer(item, answer)


def ungraded(item: Item, text: str) -> Score:
    """Return a reply's answer and vote, with NaN for the value, which a judge or the user's function supplies.

    The whole text is the answer if the extractor finds none, or if it is free text that states none after a cue.
    """
    if item.kind != "freeform" or statements(visible(text)):
        answer = answer_to(item, text)
        if answer is not None:
            return Score(math.nan, answer, normalise(answer, item.kind))
    return Score(math.nan, text, normalise(text, "freeform"))


def _score_answer(item: Item, answer: str) -> Score:
    normal = normalise(answer, item.kind)
    normal_golds = [normalise(gold, item.kind) for gold in item.golds]
    return Score(float(normal in normal_golds), answer, normal)


def _gold_stated_in_full(item: Item, reply: str) -> str | None:
    """Return the gold answer that the reply gives in full, and with nothing else on its line.

    Free text can hold full stops, colons, quotes and cues, at any of which the extractor would cut it.
    """
    golds = {_comparable(gold): gold for gold in item.golds}
    for text in map(_comparable, _uncut_answers(visible(reply))):
        if text in golds:
            return golds[text]
    return None


def _uncut_answers(reply: str) -> Iterator[str]:
    """Yield each text that could be the answer in full: the reply, all that follows a cue, and the last statement."""
    yield reply
    stated = statements(reply)
    if not stated:
        return
    yield from (statement.text for statement in stated if not statement.enclosed)
    last = stated[-1]
    if last.enclosed:
        yield last.text
    elif not re.search(r"(?i)\b(?:wait|actually|correction)\b", last.text):
        # The answer may itself hold a cue, so each cue on the last statement's line is tried, up to that line's end.
        after_last_line = last.text.strip().partition("\n")[2]
        for statement in stated:
            line, _, rest = statement.text.strip().partition("\n")
            if rest == after_last_line:
                yield line


def _comparable(text: str) -> str:
    text = without_latex(plain_signs(text))
    bare = _SURROUNDING_MARKUP.sub("", text) or text.rstrip(".") or text  # a gold may be nothing but such signs
    return normalise(bare, "freeform")


SCORER = Scorer("exact", score)
