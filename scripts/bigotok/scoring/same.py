"""The scorer of a log: a reply agrees with production's if a program would take the two for the same."""

import json

from bigotok.benchmarks.dataset import Item
from bigotok.files.hashing import canonical
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.replies import json_in


def score(item: Item, reply: str) -> Score:
    """Compare the whole replies. No answer is dug out of one, since production's program may not dig."""
    text = final_text(reply)
    if not text:
        return NO_ANSWER
    answer = form_of(text)
    return Score(float(answer == form_of(item.gold)), text, answer)


def form_of(text: str) -> str:
    """Return tool calls or JSON with sorted keys, and other text without the space and full stop at its end.

    Case is ignored in a label, which is a single word.
    """
    try:
        return canonical(json.loads(json_in(text)))
    except (ValueError, RecursionError):
        bare = text.strip().removesuffix(".")
        return bare.casefold() if bare.isalpha() else bare


SCORER = Scorer("same", score)
