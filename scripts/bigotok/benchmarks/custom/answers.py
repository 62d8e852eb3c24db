"""What kind of answer a column holds, and each of its values in the form that scoring compares."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import NamedTuple

from bigotok.benchmarks.custom.options import LETTER, MAX_LETTERS, Given, folded
from bigotok.benchmarks.dataset import Kind
from bigotok.errors import BigotokError
from bigotok.files.tabular.numbers import canonical_number, decimal_mark, readings

MAX_LABELS = 300  # that are guessed to be labels
_TRUTH = {**dict.fromkeys(("yes", "y", "true"), True), **dict.fromkeys(("no", "n", "false"), False)}
_LISTED = re.compile(r"(?m)^ *\(?[A-Z][).] +(.*)$")
_FRACTION = re.compile(r"-?\d{1,30}/[1-9]\d{0,29}")
_SCALED = re.compile(r"(?i)-?[$€£¥₹]?-?\d[\d,]*(?:\.\d+)? (?:thousand|million|billion|trillion)")
_UNIT = re.compile(r"(?<=\d) \([^\W\d][^()]*\)$")  # as in "9 (apples)"
_MATHS = re.compile(
    r"\\(?:[dt]?frac|sqrt|pi|circ|left|text|mbox|cdot|times|infty|begin|pm|cup|log|ln|sin|cos|tan|theta|alpha|leq?|geq?)"
    r"(?![a-z])|[\w)}]\^[-\w{(\\]|√|\bsqrt\(|^\$.+\$$|^[(\[]-?\d[^,]*,[^,]*\d[)\]]$"
)


class Answer(NamedTuple):
    kind: Kind
    gold: str
    choices: tuple[str, ...] | None = None
    listed: bool = False  # the options are not in the question, and must be shown to the model
    lettered: bool = False  # a set of options, and not of labels


def interpret(
    given: Sequence[Given],
    questions: Sequence[str],
    kind: Kind | None = None,
    decimal: str | None = None,
    semicolons: bool = False,
) -> list[Answer]:
    """Parse gold answers that have no column of options. Without `kind`, it is guessed from the values."""
    texts = [text for _, text in given]
    kind = kind or guess_kind(texts, questions)
    if kind == "json" and (wrong := [place for place, text in given if not _is_json(text)]):
        raise BigotokError(f"{wrong[0]}: the answer is no JSON object or list. Correct it, or remove `kind`.")
    if kind in ("freeform", "math", "json"):
        return [Answer(kind, text) for text in texts]
    if kind == "number":
        cure = 'Set `decimal: "."` or `decimal: ","` on the benchmark.'
        return [_number(text, mark) for mark in [decimal or decimal_mark(given, semicolons, cure)] for text in texts]
    if kind == "yesno":
        return _yes_or_no(given)
    if kind == "choice" and _are_letters(texts):
        options = (tuple(_LISTED.findall(question.rpartition("Options:")[2])) for question in questions)
        return [
            Answer("choice", letter, own if max(1, ascii_uppercase.index(letter)) < len(own) <= MAX_LETTERS else None)
            for letter, own in zip((text.strip("().").upper() for text in texts), options, strict=True)
        ]
    labels = labels_in(texts)
    indexes = {label: index for index, label in enumerate(labels)}
    options_shown = tuple(labels.values())
    return [offered(options_shown, indexes[folded(text)], by_name=kind == "label") for text in texts]


def offered(options: tuple[str, ...], index: int, *, by_name: bool = False) -> Answer:
    """The answer among options that the model is to be shown: lettered, unless letters run out or would mislead."""
    if (
        by_name
        or len(options) > MAX_LETTERS
        or any(len(text) == 1 and text.isupper() and text != "I" for text in options)
    ):
        return Answer("label", options[index], options, listed=True)
    return Answer("choice", ascii_uppercase[index], options, listed=True)


def guess_kind(texts: Sequence[str], questions: Sequence[str], *, named_as_labels: bool = False) -> Kind:
    """Guess the kind of answer. A few words among numbers are allowed, and a little LaTeX makes them all maths."""
    numbers = list(map(is_number, texts))
    maths = [
        not number and bool(_MATHS.search(text)) and len(text) < 300
        for text, number in zip(texts, numbers, strict=True)
    ]
    if all(_is_json(text) and "{" in text for text in texts):
        return "json"
    if any(maths) and 2 * (sum(numbers) + sum(maths)) > len(texts):
        return "math"
    if 2 * sum(numbers) > len(texts):
        return "number"
    if all(folded(text) in _TRUTH for text in texts):
        return "yesno"
    if _are_letters(texts):
        repeats = 2 <= len(set(texts)) <= len(texts) // 2
        return (
            "label"
            if repeats and not any(re.search(r"(?is)\bA[).:\]].*\bB[).:\]]", q) for q in questions)
            else "choice"
        )
    counts = Counter(map(folded, texts))
    singles = sum(count == 1 for count in counts.values())
    repeated = len(counts) <= len(texts) // 2 and (len(counts) <= MAX_LETTERS or 5 * singles <= len(counts))
    are_labels = repeated or (named_as_labels and len(counts) < len(texts) and max(map(len, counts)) < 80)
    return "choice" if are_labels and 2 <= len(counts) <= MAX_LABELS else "freeform"


def is_number(text: str) -> bool:
    return bool(readings(_UNIT.sub("", text)) or _FRACTION.fullmatch(text) or _SCALED.fullmatch(text))


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return text.startswith(("{", "[")) and json.loads(text) is not None
    return False


def _are_letters(texts: Sequence[str]) -> bool:
    """Whether the answers are option letters. Labels such as M and F are not."""
    letters = {text.strip("().").upper() for text in texts}
    return all(LETTER.fullmatch(text) for text in texts) and min(letters) <= "D"


def _number(text: str, mark: str) -> Answer:
    """The number as a canonical decimal. A fraction, 007 and 3 million stay as they are written."""
    if _FRACTION.fullmatch(text) or _SCALED.fullmatch(text) or re.fullmatch(r"0\d+", text):
        return Answer("number", text)
    found = readings(_UNIT.sub("", text))
    return Answer("number", canonical_number(found[mark])) if mark in found else Answer("freeform", text)


def _yes_or_no(given: Sequence[Given]) -> list[Answer]:
    texts = [folded(text) for _, text in given]
    if all(text in _TRUTH for text in texts):
        pair = ("true", "false") if set(texts) <= {"true", "false"} else ("yes", "no")
        return [Answer("yesno", pair[not _TRUTH[text]], pair) for text in texts]
    if set(texts) <= {"0", "1"}:
        return [Answer("yesno", "yes" if text == "1" else "no", ("yes", "no")) for text in texts]
    if len(labels := [label for label, _ in Counter(texts).most_common()]) != 2:
        place, text = given[texts.index(labels[-1])]
        raise BigotokError(f"{place}: '{text}' does not make two different answers. Correct it, or set `kind: choice`.")
    return [Answer("yesno", text, tuple(sorted(labels))) for text in texts]


def labels_in(texts: Sequence[str]) -> dict[str, str]:
    """The different answers in alphabetical order, each in its commonest spelling."""
    spellings = {folded(text): text for text, _ in Counter(texts).most_common()[::-1]}
    return dict(sorted(spellings.items()))
