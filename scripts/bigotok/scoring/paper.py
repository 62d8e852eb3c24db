"""The paper's scoring, quirks included (docs/reproducing-the-paper.md).

The strict and the flexible extractor are independent: neither falls back on the other. Tasks that the
paper did not have follow GSM8K when their answers are numbers and BBH otherwise.

The flexible one takes the last number on GSM8K. For options it tries a letter in brackets, then an option's text, then
a letter after a colon. Ten BBH tasks have patterns of their own. The strict one takes what follows a fixed phrase, or
the whole reply.
"""

import re
import string
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

from bigotok.benchmarks.dataset import Item, Style
from bigotok.scoring.base import Score
from bigotok.scoring.extract.number_words import RUN_OF_WORDS, value_of_words

INVALID = "[invalid]"
_ASCII_PUNCTUATION = bytes(code for code in range(128) if unicodedata.category(chr(code)).startswith("P"))
_NUMBER = re.compile(r"-?[$0-9.,]{2,}|-?[0-9]+")
_LETTER = re.compile(r"\([A-Z]\)")
# What the flexible extractor looks for in some subtasks of BBH. A phrase in the group `no` means no, any other yes.
_WORDS_BY_SUBTASK = {
    "boolean_expressions": r"\b(?:True|False)\b",
    "causal_judgement": r"\b(?:Yes|No|yes|no)\b",
    "navigate": r"\b(?:Yes|No|yes|no)\b",
    "formal_fallacies": r"\b(?:valid|invalid)\b",
    "dyck_languages": r"[\" ()\[\]{}<>]+",
}
_PHRASES_BY_SUBTASK = {
    "sports_understanding": r"\b(?:(?P<no>no|not plausible)|yes|plausible)\b",
    "web_of_lies": (
        r"\b(?:(?P<no>no|does not tell the truth|is not telling the truth)|yes|tells the truth|is telling the truth)\b"
    ),
}


@dataclass(frozen=True)
class PaperScorer:
    """One of the paper's two scorers, for one benchmark and style of prompt.

    The strict one reads what follows a fixed cue. The flexible one takes the last text that looks like an answer.
    """

    task: str
    style: Style
    strict: bool

    def __call__(self, item: Item, reply: str) -> Score:
        """Score one reply. Votes are raw strings, so 18 and $18 count apart, and INVALID can win."""
        rules = self._rules(item)
        gold = f"({item.gold})" if item.kind == "choice" and len(item.gold) == 1 else item.gold
        return _score(rules, self.style, self.extract(item, reply), gold)

    def extract(self, item: Item, reply: str) -> str:
        """Return the answer in the reply, or INVALID."""
        rules = self._rules(item)
        if self.strict:
            matches = _strict_match(rules, self.style, reply)
        elif rules == "gsm8k":
            matches = _last_number(reply)
        else:
            matches = _flexible_matches(item, reply)
        if not matches:
            return INVALID
        takes_first = rules == "bbh" and self.style == "direct"
        answer = matches[0] if takes_first else matches[-1]
        return answer.strip()

    def _rules(self, item: Item) -> str:
        """Name the paper's benchmark whose rules apply to the item."""
        if self.task in ("bbh", "gsm8k", "mmlu"):
            return self.task
        return "gsm8k" if item.kind == "number" else "bbh"


@lru_cache(maxsize=1024)
def _score(rules: str, style: Style, answer: str, gold: str) -> Score:
    if answer == INVALID:
        return Score(0.0, None, INVALID)
    is_right = _normalise(rules, style, answer) == _normalise(rules, style, gold)
    return Score(float(is_right), answer, answer)


def _normalise(rules: str, style: Style, text: str) -> str:
    match rules, style:
        case "gsm8k", _:
            return re.sub(r"[,$]", "", text).rpartition("#### ")[2].removesuffix(".")
        case "mmlu", "direct":
            return text
        case "mmlu", _:
            return text.lower().translate(str.maketrans("", "", string.punctuation))
        case _, "chains":
            return text.lower()
    return re.sub(r'[,\\\n"]', "", text.removesuffix(".")).lower()


def _strict_match(rules: str, style: Style, reply: str) -> list[str]:
    """Return the first match of the paper's strict pattern, in a list; an empty list if there is none."""
    if style == "direct" and rules != "gsm8k":
        return [reply]
    # Every cue but GSM8K's `####` has this word, and a plain search finds it many times quicker.
    start = 0 if style == "direct" else reply.find("answer") - len("The final ")
    match = _strict_pattern(rules, style).search(reply, max(0, start))
    return [match[1]] if match else []


@cache
def _strict_pattern(rules: str, style: Style) -> re.Pattern[str]:
    if rules == "gsm8k" and style == "direct":
        return re.compile(r"#### (-?[0-9.,]+)")
    if rules == "gsm8k":
        return re.compile(r"[Tt]he answer is [^0-9\n]*?(-?[0-9][0-9.,]*)")
    cues = ["answer is " if rules == "mmlu" else "the answer is "]
    if style == "zeroshot_cot":
        cues += ["The answer is ", "The answer: ", "The final answer: "]
    return re.compile(f"(?:{'|'.join(cues)})(.*).")  # the line less its last character


def _last_number(reply: str) -> list[str]:
    """Return the reply's last number, in a list; an empty list if it has none."""
    near_end = reply.rfind(" ", 0, max(0, len(reply) - 40)) + 1  # the last few words are tried first, for speed
    numbers = _NUMBER.findall(reply, near_end) or _NUMBER.findall(reply)
    return numbers[-1:]


def _flexible_matches(item: Item, reply: str) -> list[str]:
    """Return the matches of the paper's flexible pattern for the item, in order. Only the first or the last counts."""
    if item.subtask in _WORDS_BY_SUBTASK:
        return re.findall(_WORDS_BY_SUBTASK[item.subtask], reply)
    if item.subtask in _PHRASES_BY_SUBTASK:
        phrases = re.finditer(_PHRASES_BY_SUBTASK[item.subtask], reply.lower())
        return ["no" if phrase["no"] else "yes" for phrase in phrases]
    if item.subtask == "word_sorting":
        return [_sorted_words(item, reply)]
    if item.kind == "number":
        return re.findall(r"[-0-9]+", reply) or [str(value_of_words(run)) for run in RUN_OF_WORDS.findall(reply)]
    if item.kind == "choice":
        return _option_matches(item, reply)
    if item.choices:
        any_choice = "|".join(map(re.escape, item.choices))
        return re.findall(rf"(?i)\b(?:{any_choice})\b", reply)
    return [reply]


def _sorted_words(item: Item, reply: str) -> str:
    """Return the words of the question's list, in the order of their last mentions in the reply."""
    listed = item.question.partition("List:")[2].split()
    any_listed = "|".join(rf"\b{re.escape(word)}\b" for word in listed)
    mentions = re.findall(any_listed, reply)
    latest_first = dict.fromkeys(reversed(mentions))
    return " ".join(reversed(latest_first))


def _option_matches(item: Item, reply: str) -> list[str]:
    """Find options by their letters in brackets; or else by their texts; or else by a capital after a colon."""
    if "(" in reply:
        bracketed = _LETTER.findall(reply, reply.find("("))
        if bracketed:
            return bracketed
    choices = item.choices or ()
    letter_by_text, any_text = _option_texts(choices, "Options:" in item.question)
    texts = any_text.findall(_without_punctuation(reply)) if letter_by_text else []
    if texts:
        return [f"({letter_by_text[text]})" for text in (texts[0], texts[-1])]
    valid = string.ascii_uppercase[: len(choices)]
    return [f"({letter})" for letter in re.findall(r":\s*([A-Z])", reply) if letter in valid]


@lru_cache(maxsize=256)
def _option_texts(choices: tuple[str, ...], is_bbh: bool) -> tuple[dict[str, str], re.Pattern[str]]:
    """Return each option's letter by its text, and a pattern for any of those texts."""
    if is_bbh:  # whose options are read up to a bracket or a caret
        choices = tuple(re.split(r"[(^]", choice)[0] for choice in choices)
    texts = [_without_punctuation(choice.strip()) for choice in choices]
    letter_by_text = dict(zip(texts, string.ascii_uppercase, strict=False))
    return letter_by_text, re.compile("|".join(map(re.escape, letter_by_text)))


def _without_punctuation(text: str) -> str:
    """Return the text in lower case, without punctuation."""
    if text.isascii():  # a quicker way to the same result
        return text.lower().encode().translate(None, _ASCII_PUNCTUATION).decode()
    return "".join(character for character in text.lower() if not unicodedata.category(character).startswith("P"))
