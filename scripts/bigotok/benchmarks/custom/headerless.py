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
    """Whether the first row of a table that was read without a header is like the rest, and so is no header."""
    first, *rest = numbered.rows
    if not rest or len(first.values) <= 1:
        return False
    return any(_is_no_heading(first.text(name), [row.text(name) for row in rest]) for name in numbered.columns)


def _is_no_heading(text: str, texts_below: Sequence[str]) -> bool:
    """Whether the text is too long for a heading, recurs below, or is a number or letter as all below it are."""
    if not text:
        return False
    all_numbers = bool(readings(text)) and all(map(readings, texts_below))
    all_letters = _are_letters([text, *texts_below])
    return all_numbers or all_letters or text in texts_below or len(text.split()) > MAX_HEADING_WORDS


def numbered_columns(numbered: Table) -> dict[str, tuple[str, ...]]:
    """Guess the columns for `question`, `answer` and `choices` in a table that has no header.

    Three shapes are recognised: a question and an answer; a question, its options and a letter; and texts with their
    label. Any other is refused, with an error that suggests the keys to set.
    """
    names = numbered.columns

    def total_chars(name: str) -> int:
        return sum(len(row.text(name)) for row in numbered.rows)

    if len(names) == 2:
        answer, question = sorted(names, key=total_chars)
        return {"question": (question,), "answer": (answer,)}

    last_texts = [row.text(names[-1]) for row in numbered.rows]
    texts = {name: [row.text(name) for row in numbered.rows] for name in names}
    longest = max(names, key=total_chars)
    first_is_prose = longest == names[0] or all(len(text.split()) > 1 for text in texts[names[0]])
    options = names[1:-1]
    if first_is_prose and 3 <= len(options) <= 5 and _are_option_letters(last_texts, len(options)):
        return {"question": (names[0],), "choices": tuple(options), "answer": (names[-1],)}

    prose = [name for name in names if statistics.median(len(text.split()) for text in texts[name]) > 2]
    possible_answers = [name for name in names if name not in prose and not _are_ids(texts[name])]
    if len(possible_answers) == 1 and prose:
        answers = texts[possible_answers[0]]
        are_labels = 2 <= len(set(answers)) <= len(answers) // 2
        if are_class_numbers(answers) or (are_labels and len(prose) == 1):
            return {"question": tuple(prose), "answer": (possible_answers[0],)}

    answer = next((name for name in reversed(possible_answers) if name != longest), names[-1])
    raise KeyNeededError(
        f"{numbered.source} has no header, so its columns are numbered from 1 to {len(names)}. Name the question's and "
        f"the answer's, as in `question: {longest}` and `answer: {answer}`, and any options' with `choices`.",
        keys=["question", "answer", "choices"],
    )


def _are_option_letters(texts: Sequence[str], option_count: int) -> bool:
    return _are_letters(texts) and ord(max(texts)) - ord("A") < option_count


def _are_ids(texts: Sequence[str]) -> bool:
    """Whether the values are all different, and are codes of one length or count the rows."""
    are_codes = len(set(map(len, texts))) == 1 and all(re.fullmatch(r"[\w-]{5,}", text) for text in texts)
    has_letters_and_digits = any(re.search(r"\d", text) and re.search(r"[A-Za-z]", text) for text in texts)
    count_rows = any(list(texts) == list(map(str, range(first, first + len(texts)))) for first in (0, 1))
    return len(set(texts)) == len(texts) and ((are_codes and has_letters_and_digits) or count_rows)


def _are_letters(texts: Sequence[str]) -> bool:
    return all(re.fullmatch("[A-Z]", text) for text in texts)
