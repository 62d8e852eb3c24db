"""The paper's scoring, quirks included (docs/reproducing-the-paper.md).

The strict and the flexible extractor are independent: neither falls back on the other. Tasks that the
paper did not have follow GSM8K when their answers are numbers and BBH otherwise.
"""

import re
import string
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

from bigotok.benchmarks.dataset import Item, Style
from bigotok.scoring.base import Score
from bigotok.scoring.extract.numerals import in_words

INVALID = "[invalid]"
_ASCII_PUNCTUATION = bytes(code for code in range(128) if unicodedata.category(chr(code)).startswith("P"))
_NUMBER = re.compile(r"-?[$0-9.,]{2,}|-?[0-9]+")
_LETTER = re.compile(r"\([A-Z]\)")
_WORDS = {
    "boolean_expressions": r"\b(?:True|False)\b",
    "causal_judgement": r"\b(?:Yes|No|yes|no)\b",
    "navigate": r"\b(?:Yes|No|yes|no)\b",
    "formal_fallacies": r"\b(?:valid|invalid)\b",
    "dyck_languages": r"[\" ()\[\]{}<>]+",
}
_PHRASES = {
    "sports_understanding": r"\b(?:(?P<no>no|not plausible)|yes|plausible)\b",
    "web_of_lies": (
        r"\b(?:(?P<no>no|does not tell the truth|is not telling the truth)|yes|tells the truth|is telling the truth)\b"
    ),
}


@dataclass(frozen=True)
class PaperScorer:
    task: str
    style: Style
    strict: bool

    def __call__(self, item: Item, reply: str) -> Score:
        """Score one reply. Votes are raw strings, so 18 and $18 count apart, and INVALID can win."""
        rules = self._rules(item)
        gold = f"({item.gold})" if item.kind == "choice" and len(item.gold) == 1 else item.gold
        return _score(rules, self.style, self.extract(item, reply), gold)

    def extract(self, item: Item, reply: str) -> str:
        rules = self._rules(item)
        if self.strict:
            found = _strict(rules, self.style, reply)
        elif rules == "gsm8k":
            found = _last_number(reply)
        else:
            found = _flexible(item, reply)
            found = found[:1] if rules == "bbh" and self.style == "direct" else found[-1:]
        return found[0].strip() if found else INVALID

    def _rules(self, item: Item) -> str:
        if self.task in ("bbh", "gsm8k", "mmlu"):
            return self.task
        return "gsm8k" if item.kind == "number" else "bbh"


@lru_cache(maxsize=1024)
def _score(rules: str, style: Style, answer: str, gold: str) -> Score:
    if answer == INVALID:
        return Score(0.0, None, INVALID)
    return Score(float(_normalise(rules, style, answer) == _normalise(rules, style, gold)), answer, answer)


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


def _strict(rules: str, style: Style, reply: str) -> list[str]:
    """The first match of the paper's strict pattern, in a list; an empty list if there is none."""
    if style == "direct" and rules != "gsm8k":
        return [reply]
    # Every cue but GSM8K's `####` has this word, and a plain search finds it many times quicker.
    start = 0 if style == "direct" else reply.find("answer") - len("The final ")
    match = _strict_pattern(rules, style).search(reply, max(0, start))
    return [match[1]] if match else []


@cache
def _strict_pattern(rules: str, style: Style) -> re.Pattern[str]:
    if rules == "gsm8k":
        return re.compile(
            r"#### (-?[0-9.,]+)" if style == "direct" else r"[Tt]he answer is [^0-9\n]*?(-?[0-9][0-9.,]*)"
        )
    cues = ["answer is " if rules == "mmlu" else "the answer is "]
    if style == "zeroshot_cot":
        cues += ["The answer is ", "The answer: ", "The final answer: "]
    return re.compile(f"(?:{'|'.join(cues)})(.*).")  # the line less its last character


def _last_number(reply: str) -> list[str]:
    """The reply's last number, in a list; an empty list if it has none."""
    near_end = reply.rfind(" ", 0, max(0, len(reply) - 40)) + 1
    return (_NUMBER.findall(reply, near_end) or _NUMBER.findall(reply))[-1:]


def _flexible(item: Item, reply: str) -> list[str]:
    """The matches of the paper's flexible pattern for the item, in order. Only the first and the last ever count."""
    if item.subtask in _WORDS:
        return re.findall(_WORDS[item.subtask], reply)
    if item.subtask in _PHRASES:
        return ["no" if match["no"] else "yes" for match in re.finditer(_PHRASES[item.subtask], reply.lower())]
    if item.subtask == "word_sorting":
        listed = item.question.partition("List:")[2].split()
        found = re.findall("|".join(rf"\b{re.escape(word)}\b" for word in listed), reply)
        return [" ".join(reversed(dict.fromkeys(reversed(found))))]
    if item.kind == "number":
        return re.findall(r"[-0-9]+", reply) or [numeral.value for numeral in in_words(reply)]
    if item.kind == "choice":
        return _letter_cascade(item, reply)
    return re.findall(rf"(?i)\b(?:{'|'.join(map(re.escape, item.choices))})\b", reply) if item.choices else [reply]


def _letter_cascade(item: Item, reply: str) -> list[str]:
    if "(" in reply and (found := _LETTER.findall(reply, reply.find("("))):
        return found
    choices = item.choices or ()
    letters, pattern = _option_texts(choices, "Options:" in item.question)
    if letters and (found := pattern.findall(_bare(reply))):
        return [f"({letters[text]})" for text in (found[0], found[-1])]
    valid = string.ascii_uppercase[: len(choices)]
    return [f"({letter})" for letter in re.findall(r":\s*([A-Z])", reply) if letter in valid]


@lru_cache(maxsize=256)
def _option_texts(choices: tuple[str, ...], is_bbh: bool) -> tuple[dict[str, str], re.Pattern[str]]:
    """Each option's letter by its text, and a pattern for those texts."""
    if is_bbh:  # whose options are read up to a bracket or a caret
        choices = tuple(re.split(r"[(^]", choice)[0] for choice in choices)
    letters = {_bare(choice.strip()): letter for letter, choice in zip(string.ascii_uppercase, choices, strict=False)}
    return letters, re.compile("|".join(map(re.escape, letters)))


def _bare(text: str) -> str:
    if text.isascii():
        return text.lower().encode().translate(None, _ASCII_PUNCTUATION).decode()
    return "".join(c for c in text.lower() if not unicodedata.category(c).startswith("P"))
