"""The `f1` scorer: the overlap in words between a short answer and a gold, as in SQuAD (Rajpurkar et al., 2016)."""

import re
import unicodedata
from collections import Counter

from bigotok.benchmarks.dataset import Item
from bigotok.scoring import exact
from bigotok.scoring.base import Score, Scorer
from bigotok.scoring.extract.markup import plain_signs

_ARTICLES = ("a", "an", "the")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")  # Chinese and Japanese count by the character


def score(item: Item, reply: str) -> Score:
    """Score the answer by its best F1 against any gold. An item with choices, or a set, is scored as by `exact`."""
    if item.choices or item.kind == "set":
        return exact.score_as_written(item, reply)
    as_written = exact.score_as_written(item.model_copy(update={"kind": "freeform"}), reply)
    if as_written.answer is None:
        return as_written
    words = _words(as_written.answer)
    overlap = max(_f1(words, _words(gold)) for gold in item.golds)
    vote = " ".join(words) or as_written.vote
    return Score(max(as_written.value, overlap), as_written.answer, vote)


def _words(text: str) -> list[str]:
    """Return the words in lower case, without articles, and without punctuation that is no part of a number."""
    words = map(_bare_word, _WORD.findall(plain_signs(text).casefold()))
    return [word for word in words if word and word not in _ARTICLES]


def _bare_word(token: str) -> str:
    """Strip punctuation and symbols. A word with digits keeps its minus sign, and signs between digits, as in 2.5."""
    if not re.search(r"\d", token):
        return _without_categories(token, "P", "S")
    token = _without_categories(token, "Sc")  # currencies
    sign = "-" if re.match(r"\W*[-–]", token) else ""
    token = re.sub(r"^\W*?(?=\w|\.\d)|\W+$|(?<=\d),(?=\d{3}(?!\d))", "", token)  # at its ends, and in thousands
    token = re.sub(r"(?<=[^\W\d])(?<!\de)[-'.]|\W+(?=[^\W\d])", "", token)  # beside letters: covid-19, but not 1e-3
    return sign + token


def _without_categories(token: str, *categories: str) -> str:
    """Drop the characters that are in these Unicode categories."""
    return "".join(character for character in token if not unicodedata.category(character).startswith(categories))


def _f1(answer: list[str], gold: list[str]) -> float:
    """Return the harmonic mean of the precision and the recall of the answer's words."""
    shared = (Counter(answer) & Counter(gold)).total()
    return 2 * shared / (len(answer) + len(gold)) if shared else 0.0


SCORER = Scorer("f1", score, partial_credit=True)
