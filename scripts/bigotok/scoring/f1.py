"""The `f1` scorer: the overlap in words between a short answer and a gold, as in SQuAD (Rajpurkar et al., 2016)."""

import re
import unicodedata
from collections import Counter

from bigotok.benchmarks.dataset import Item
from bigotok.scoring import exact
from bigotok.scoring.base import Score, Scorer

_ARTICLES = ("a", "an", "the")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")  # Chinese and Japanese count by the character


def score(item: Item, reply: str) -> Score:
    found = exact.score(item if item.choices else item.model_copy(update={"kind": "freeform"}), reply)
    if found.answer is None or item.choices:
        return found
    words = _words(found.answer)
    overlap = max(_f1(words, _words(gold)) for gold in item.golds)
    return Score(max(found.value, overlap), found.answer, " ".join(words) or found.vote)


def _words(text: str) -> list[str]:
    """The words in lower case, without punctuation and articles."""
    bare = "".join(sign for sign in text.casefold() if unicodedata.category(sign)[0] not in "PS")
    return [word for word in _WORD.findall(bare) if word not in _ARTICLES]


def _f1(answer: list[str], gold: list[str]) -> float:
    shared = (Counter(answer) & Counter(gold)).total()
    return 2 * shared / (len(answer) + len(gold)) if shared else 0.0


SCORER = Scorer("f1", score, partial_credit=True)
