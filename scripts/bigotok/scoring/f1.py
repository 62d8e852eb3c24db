"""The `f1` scorer: the overlap in words between a short answer and a gold, as in SQuAD (Rajpurkar et al., 2016)."""

import re
import unicodedata
from collections import Counter

from bigotok.benchmarks.dataset import Item
from bigotok.scoring import exact
from bigotok.scoring.base import Score, Scorer
from bigotok.scoring.extract.reply import plain_signs

_ARTICLES = ("a", "an", "the")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")  # Chinese and Japanese count by the character


def score(item: Item, reply: str) -> Score:
    is_text = not item.choices and item.kind != "set"
    found = exact.score_as_written(item.model_copy(update={"kind": "freeform"}) if is_text else item, reply)
    if found.answer is None or not is_text:
        return found
    words = _words(found.answer)
    overlap = max(_f1(words, _words(gold)) for gold in item.golds)
    return Score(max(found.value, overlap), found.answer, " ".join(words) or found.vote)


def _words(text: str) -> list[str]:
    """The words in lower case, without articles, and without punctuation that is no part of a number."""
    tokens = _WORD.findall(plain_signs(text).casefold())
    words = (_numeric(token) if re.search(r"\d", token) else _without(token, "P", "S") for token in tokens)
    return [word for word in words if word and word not in _ARTICLES]


def _without(token: str, *categories: str) -> str:
    return "".join(sign for sign in token if not unicodedata.category(sign).startswith(categories))


def _numeric(token: str) -> str:
    """A word with digits. It keeps its minus sign, and what stands between its digits but for commas in thousands."""
    token = _without(token, "Sc")
    sign = "-" if re.match(r"\W*[-–]", token) else ""
    token = re.sub(r"^\W*?(?=\w|\.\d)|\W+$|(?<=\d),(?=\d{3}(?!\d))", "", token)
    return sign + re.sub(r"(?<=[^\W\d])(?<!\de)[-'.]|\W+(?=[^\W\d])", "", token)


def _f1(answer: list[str], gold: list[str]) -> float:
    shared = (Counter(answer) & Counter(gold)).total()
    return 2 * shared / (len(answer) + len(gold)) if shared else 0.0


SCORER = Scorer("f1", score, partial_credit=True)
