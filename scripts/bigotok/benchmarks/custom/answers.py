"""What kind of answer a column holds, and each of its values in the form that scoring compares."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import NamedTuple

from bigotok.benchmarks.custom.labels import labels_in
from bigotok.benchmarks.custom.options import LETTER, MAX_LETTERS, WrittenAnswer, label_form
from bigotok.benchmarks.dataset import Kind
from bigotok.errors import BigotokError
from bigotok.files.tabular.numbers import canonical_number, decimal_mark, readings

MAX_LABELS = 300  # with more different answers than this, they are not guessed to be labels
_TRUTH = {**dict.fromkeys(("yes", "y", "true"), True), **dict.fromkeys(("no", "n", "false"), False)}
_OPTION_LINE = re.compile(r"(?m)^ *\(?[A-Z][).] +(.*)$")  # "(A) red" or "A. red"
_OPTION_A_THEN_B = re.compile(r"(?is)\bA[).:\]].*\bB[).:\]]")
_FRACTION = re.compile(r"-?\d{1,30}/[1-9]\d{0,29}")
_SCALED = re.compile(r"(?i)-?[$€£¥₹]?-?\d[\d,]*(?:\.\d+)? (?:thousand|million|billion|trillion)")  # $1.5 million
_UNIT = re.compile(r"(?<=\d) \([^\W\d][^()]*\)$")  # as in "9 (apples)"
_MATHS = re.compile(
    r"\\(?:[dt]?frac|sqrt|pi|circ|left|text|mbox|cdot|times|infty|begin|pm|cup|log|ln|sin|cos|tan|theta|alpha|leq?|geq?)"
    r"(?![a-z])"  # a LaTeX command
    r"|[\w)}]\^[-\w{(\\]"  # a power: x^2
    r"|√|\bsqrt\("  # a root
    r"|^\$.+\$$"  # $x + 1$
    r"|^[(\[]-?\d[^,]*,[^,]*\d[)\]]$"  # a point or an interval: (1, 2]
)


class Answer(NamedTuple):
    """A gold answer in the form that scoring compares, with the options that it is one of."""

    kind: Kind
    gold: str
    choices: tuple[str, ...] | None = None
    listed: bool = False  # the options are not in the question, and must be shown to the model
    lettered: bool = False  # for a set: its entries are options' letters, and not labels


def parse_golds(
    written: Sequence[WrittenAnswer],
    questions: Sequence[str],
    kind: Kind | None = None,
    decimal: str | None = None,
    semicolons: bool = False,
) -> list[Answer]:
    """Parse gold answers that have no column of options. Without `kind`, it is guessed from the values."""
    texts = [text for _, text in written]
    kind = kind or guess_kind(texts, questions)
    if kind == "json":
        _check_json(written)
    if kind in ("freeform", "math", "json"):
        return [Answer(kind, text) for text in texts]
    if kind == "number":
        cure = 'Set `decimal: "."` or `decimal: ","` on the benchmark.'
        mark = decimal or decimal_mark(written, semicolons, cure)
        return [_number_answer(text, mark) for text in texts]
    if kind == "yesno":
        return _yes_or_no_answers(written)
    if kind == "choice" and _are_letters(texts):
        return [_letter_answer(text, question) for text, question in zip(texts, questions, strict=True)]
    labels = labels_in(written)
    indexes = {label: index for index, label in enumerate(labels)}
    options = tuple(labels.values())
    return [offered_answer(options, indexes[label_form(text)], by_name=kind == "label") for text in texts]


def _check_json(written: Sequence[WrittenAnswer]) -> None:
    for place, text in written:
        if not _is_json(text):
            raise BigotokError(f"{place}: the answer is no JSON object or list. Correct it, or remove `kind`.")


def _letter_answer(text: str, question: str) -> Answer:
    """Return a letter as the answer, with the options that the question lists, if they reach that letter."""
    letter = text.strip("().").upper()
    options = tuple(_OPTION_LINE.findall(question.rpartition("Options:")[2]))
    fewest_options = max(2, ascii_uppercase.index(letter) + 1)
    return Answer("choice", letter, options if fewest_options <= len(options) <= MAX_LETTERS else None)


def offered_answer(options: tuple[str, ...], index: int, *, by_name: bool = False) -> Answer:
    """Return the option at `index` as an answer whose options are to be shown to the model.

    The gold is the option's letter. It is the option's text if `by_name` is set, if there are too few letters, or if
    some option is itself a letter, which would be confusing.
    """
    if by_name or len(options) > MAX_LETTERS or _has_letter_as_option(options):
        return Answer("label", options[index], options, listed=True)
    return Answer("choice", ascii_uppercase[index], options, listed=True)


def _has_letter_as_option(options: Sequence[str]) -> bool:
    return any(len(text) == 1 and text.isupper() and text != "I" for text in options)


def guess_kind(texts: Sequence[str], questions: Sequence[str], *, named_as_labels: bool = False) -> Kind:
    """Guess the kind of answer. A few words among numbers are allowed, and a little LaTeX makes them all maths."""
    if all(_is_json(text) and "{" in text for text in texts):
        return "json"
    non_numbers = [text for text in texts if not is_number(text)]
    number_count = len(texts) - len(non_numbers)
    maths_count = sum(1 for text in non_numbers if len(text) < 300 and _MATHS.search(text))
    if maths_count and 2 * (number_count + maths_count) > len(texts):
        return "math"
    if 2 * number_count > len(texts):
        return "number"
    if all(label_form(text) in _TRUTH for text in texts):
        return "yesno"
    if _are_letters(texts):  # they are labels, such as grades, if they recur and no question has lettered options
        recur = 2 <= len(set(texts)) <= len(texts) // 2
        lack_options = any(questions) and not any(map(_OPTION_A_THEN_B.search, questions))  # an import may have none
        return "label" if recur and lack_options else "choice"
    return "choice" if _are_labels(texts, named_as_labels) else "freeform"


def _are_labels(texts: Sequence[str], named_as_labels: bool) -> bool:
    """Whether the answers recur enough to be classes. Any repeat will do in a column with a name such as `label`."""
    counts = Counter(map(label_form, texts))
    if not 2 <= len(counts) <= MAX_LABELS:
        return False
    used_once = sum(count == 1 for count in counts.values())
    are_few_or_mostly_reused = len(counts) <= MAX_LETTERS or 5 * used_once <= len(counts)
    if len(counts) <= len(texts) // 2 and are_few_or_mostly_reused:
        return True
    return named_as_labels and len(counts) < len(texts) and max(map(len, counts)) < 80


def is_number(text: str) -> bool:
    """Whether the text is a number, such as 1,200.5, 3/4, $2 million or 9 (apples)."""
    return bool(readings(_UNIT.sub("", text)) or _FRACTION.fullmatch(text) or _SCALED.fullmatch(text))


def gold_form(text: str) -> str:
    """Return a form in which ways of writing one gold are equal, such as (B) and b, or 1,200 and 1200.0."""
    form = label_form(text)
    if form in _TRUTH:
        return str(_TRUTH[form])
    if letter := LETTER.fullmatch(form):
        return str(_TRUTH.get(letter[1], letter[1]))
    if _is_json(text):
        return json.dumps(json.loads(text), sort_keys=True)
    value = readings(_UNIT.sub("", form)).get(".")
    return "".join(form.strip("$").split()) if value is None else canonical_number(value)


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return text.startswith(("{", "[")) and json.loads(text) is not None
    return False


def _are_letters(texts: Sequence[str]) -> bool:
    """Whether the answers are option letters. Labels such as M and F are not."""
    letters = {text.strip("().").upper() for text in texts}
    return all(LETTER.fullmatch(text) for text in texts) and min(letters) <= "D"


def _number_answer(text: str, mark: str) -> Answer:
    """Return the number as a canonical decimal. A fraction, 007 and 3 million stay as they are written."""
    if _FRACTION.fullmatch(text) or _SCALED.fullmatch(text) or re.fullmatch(r"0\d+", text):
        return Answer("number", text)
    value_by_mark = readings(_UNIT.sub("", text))
    if mark not in value_by_mark:
        return Answer("freeform", text)
    return Answer("number", canonical_number(value_by_mark[mark]))


def _yes_or_no_answers(written: Sequence[WrittenAnswer]) -> list[Answer]:
    """Parse answers that take two values: yes and no, true and false, 1 and 0, or any two words."""
    texts = [label_form(text) for _, text in written]
    if all(text in _TRUTH for text in texts):
        yes, no = ("true", "false") if set(texts) <= {"true", "false"} else ("yes", "no")
        return [Answer("yesno", yes if _TRUTH[text] else no, (yes, no)) for text in texts]
    if set(texts) <= {"0", "1"}:
        return [Answer("yesno", "yes" if text == "1" else "no", ("yes", "no")) for text in texts]
    labels = [label for label, _ in Counter(texts).most_common()]
    if len(labels) != 2:
        rarest = labels[-1]
        place, text = written[texts.index(rarest)]
        raise BigotokError(f"{place}: '{text}' does not make two different answers. Correct it, or set `kind: choice`.")
    return [Answer("yesno", text, tuple(sorted(labels))) for text in texts]
