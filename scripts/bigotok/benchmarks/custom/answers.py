"""What kind of answer a column holds, and each of its values in the form that scoring compares."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Literal, NamedTuple

from bigotok.benchmarks.dataset import Kind
from bigotok.errors import BigotokError
from bigotok.files.tabular.numbers import canonical_number, decimal_mark, readings

AnswerAs = Literal["text", "letter", "index0", "index1"]
Given = tuple[str, str]  # the place, and the answer as it is written
_TRUTH = {**dict.fromkeys(("yes", "y", "true"), True), **dict.fromkeys(("no", "n", "false"), False)}
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_LISTED = re.compile(r"(?m)^ *\(?[A-Z][).] +(.*)$")
_FRACTION = re.compile(r"-?\d{1,9}/[1-9]\d{0,8}")


class Answer(NamedTuple):
    kind: Kind
    gold: str
    choices: tuple[str, ...] | None = None
    listed: bool = False  # the options are not in the question, and must be added to it


def interpret(
    given: Sequence[Given],
    questions: Sequence[str],
    kind: Kind | None = None,
    decimal: str | None = None,
    semicolons: bool = False,
) -> list[Answer]:
    """Parse gold answers that have no column of options. Without `kind`, it is guessed from the values."""
    texts = [text for _, text in given]
    kind = kind or _guess(texts)
    if kind == "freeform":
        return [Answer("freeform", text) for text in texts]
    if kind == "number":
        cure = 'Set `decimal: "."` or `decimal: ","` on the benchmark.'
        return [_number(text, mark) for mark in [decimal or decimal_mark(given, semicolons, cure)] for text in texts]
    if kind == "yesno":
        return _yes_or_no(given)
    if _are_letters(texts):
        options = (tuple(_LISTED.findall(question.rpartition("Options:")[2])) for question in questions)
        return [
            Answer("choice", letter, own if ascii_uppercase.index(letter) < len(own) <= 26 else None)
            for letter, own in zip((text.strip("().").upper() for text in texts), options, strict=True)
        ]
    labels = _labels(texts)
    if len(labels) > len(ascii_uppercase):
        raise BigotokError(
            f"{given[0][0]}: {len(labels)} different answers are too many options. Set `kind: freeform`."
        )
    letters = dict(zip(labels, ascii_uppercase, strict=False))
    return [Answer("choice", letters[_folded(text)], tuple(labels.values()), listed=True) for text in texts]


def _guess(texts: Sequence[str]) -> Kind:
    """Guess the kind of answer. Codes such as 007 are not numbers; a few words among numbers are allowed."""
    numbers = sum(bool(readings(text) or _FRACTION.fullmatch(text)) for text in texts)
    if 2 * numbers > len(texts) and not any(re.fullmatch(r"0\d+", text) for text in texts):
        return "number"
    if all(_folded(text) in _TRUTH for text in texts):
        return "yesno"
    return "choice" if _are_letters(texts) or 2 <= len(_labels(texts)) <= min(26, len(texts) // 2) else "freeform"


def _are_letters(texts: Sequence[str]) -> bool:
    """Whether the answers are option letters. Labels such as M and F are not."""
    letters = {text.strip("().").upper() for text in texts}
    return all(_LETTER.fullmatch(text) for text in texts) and min(letters) <= "D"


def _number(text: str, mark: str) -> Answer:
    if mark in (found := readings(text)):
        return Answer("number", canonical_number(found[mark]))
    return Answer("number" if _FRACTION.fullmatch(text) else "freeform", text)


def _yes_or_no(given: Sequence[Given]) -> list[Answer]:
    folded = [_folded(text) for _, text in given]
    if all(text in _TRUTH for text in folded):
        pair = ("true", "false") if set(folded) <= {"true", "false"} else ("yes", "no")
        return [Answer("yesno", pair[not _TRUTH[text]], pair) for text in folded]
    if set(folded) <= {"0", "1"}:
        return [Answer("yesno", "yes" if text == "1" else "no", ("yes", "no")) for text in folded]
    if len(labels := [label for label, _ in Counter(folded).most_common()]) != 2:
        place, text = given[folded.index(labels[-1])]
        raise BigotokError(f"{place}: '{text}' does not make two different answers. Correct it, or set `kind: choice`.")
    return [Answer("yesno", text, tuple(sorted(labels))) for text in folded]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _labels(texts: Sequence[str]) -> dict[str, str]:
    """The different answers in alphabetical order, each in its commonest spelling."""
    spellings = {_folded(text): text for text, _ in Counter(texts).most_common()[::-1]}
    return dict(sorted(spellings.items()))


def among_options(given: Sequence[Given], options: Sequence[tuple[str, ...]], way: AnswerAs | None) -> list[Answer]:
    """Match each answer to its option by text, letter or index. All rows must use the same one of these."""
    ways: dict[AnswerAs, Callable[[str, tuple[str, ...]], int]] = {
        "letter": lambda text, _: ascii_uppercase.find(m[1].upper()) if (m := _LETTER.fullmatch(text)) else -1,
        "text": _by_text,
        "index0": lambda text, _: int(text) if text.isdecimal() and len(text) < 3 else -1,
        "index1": lambda text, _: int(text) - 1 if text.isdecimal() and len(text) < 3 else -1,
    }
    tried = {
        name: [
            i if 0 <= (i := find(text, own)) < len(own) else None for (_, text), own in zip(given, options, strict=True)
        ]
        for name, find in ways.items()
        if way in (None, name)
    }
    whole = {name: found for name, found in tried.items() if None not in found}
    if not whole:
        row = min(tried.values(), key=lambda found: found.count(None)).index(None)
        raise BigotokError(
            f"{given[row][0]}: the answer '{given[row][1]}' names none of its options in the way that the other rows "
            "do. Give each answer as its option's letter, or each as its text."
        )
    if len({tuple(found) for found in whole.values()}) > 1:
        raise BigotokError(
            f"{given[0][0]}: an answer such as '{given[0][1]}' could name its option in more than one way. Set "
            f"`answer_as` to {' or '.join(whole)} on the benchmark."
        )
    indexes = next(iter(whole.values()))
    return [
        Answer("choice", ascii_uppercase[i or 0], own, listed=True) for i, own in zip(indexes, options, strict=True)
    ]


def _by_text(text: str, options: tuple[str, ...]) -> int:
    for same in (str, _folded, lambda value: readings(value).get(".", value)):
        if same(text) in (listed := [same(option) for option in options]):
            return listed.index(same(text))
    return -1
