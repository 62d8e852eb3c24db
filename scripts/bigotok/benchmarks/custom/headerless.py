"""Tables whose first row is an item, and not a header."""

import re
import statistics
from collections.abc import Sequence

from bigotok.benchmarks.custom.doubts import are_class_numbers
from bigotok.errors import KeyNeededError
from bigotok.files.tabular.numbers import readings
from bigotok.files.tabular.table import Table

MAX_HEADING_WORDS = 4


def starts_with_an_item(numbered: Table) -> bool:
    """Whether the first row is like the rest: it asks something, or has a number or value where they do."""
    first, *rest = numbered.rows
    for name in numbered.columns if rest and len(first.values) > 1 else ():
        text = first.text(name)
        others = [row.text(name) for row in rest]
        numbers = bool(readings(text)) and all(map(readings, others))
        letters = _are_letters([text, *others])
        if text and (numbers or letters or text in others or len(text.split()) > MAX_HEADING_WORDS):
            return True
    return False


def numbered_columns(numbered: Table) -> dict[str, tuple[str, ...]]:
    """The roles of a question and an answer; of a question, options and a letter; or of texts and their label.

    Any other shape is refused.
    """
    names = numbered.columns
    if len(names) == 2:
        answer, question = sorted(names, key=lambda name: sum(len(row.text(name)) for row in numbered.rows))
        return {"question": (question,), "answer": (answer,)}
    last = [row.text(names[-1]) for row in numbered.rows]
    longest = max(names, key=lambda name: sum(len(row.text(name)) for row in numbered.rows))
    first_is_prose = longest == names[0] or all(len(row.text(names[0]).split()) > 1 for row in numbered.rows)
    if len(names) in (5, 6, 7) and first_is_prose and _are_letters(last) and ord(max(last)) - ord("A") < len(names) - 2:
        return {"question": (names[0],), "choices": tuple(names[1:-1]), "answer": (names[-1],)}
    texts = {name: [row.text(name) for row in numbered.rows] for name in names}
    prose = [name for name in names if statistics.median(len(text.split()) for text in texts[name]) > 2]
    others = [name for name in names if name not in prose and not _are_ids(texts[name])]
    if len(others) == 1 and prose:
        answers = texts[others[0]]
        are_labels = 2 <= len(set(answers)) <= len(answers) // 2
        if are_class_numbers(answers) or (are_labels and len(prose) == 1):
            return {"question": tuple(prose), "answer": (others[0],)}
    answer = next((name for name in reversed(others) if name != longest), names[-1])
    raise KeyNeededError(
        f"{numbered.source} has no header, so its columns are numbered from 1 to {len(names)}. Name the question's and "
        f"the answer's, as in `question: {longest}` and `answer: {answer}`, and any options' with `choices`.",
        keys=["question", "answer", "choices"],
    )


def _are_ids(texts: Sequence[str]) -> bool:
    """Whether the values are all different, and are codes of one length or count the rows."""
    are_codes = len(set(map(len, texts))) == 1 and all(re.fullmatch(r"[\w-]{5,}", text) for text in texts)
    has_letters_and_digits = any(re.search(r"\d", text) and re.search(r"[A-Za-z]", text) for text in texts)
    count_rows = any(list(texts) == list(map(str, range(first, first + len(texts)))) for first in (0, 1))
    return len(set(texts)) == len(texts) and ((are_codes and has_letters_and_digits) or count_rows)


def _are_letters(texts: Sequence[str]) -> bool:
    return all(re.fullmatch("[A-Z]", text) for text in texts)
