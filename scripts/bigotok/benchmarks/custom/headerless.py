"""Tables whose first row is an item, and not a header."""

import re
from collections.abc import Sequence

from bigotok.benchmarks.custom.settings import KeyNeededError
from bigotok.files.tabular.numbers import readings
from bigotok.files.tabular.table import Table

MAX_HEADING_WORDS = 4


def starts_with_an_item(numbered: Table) -> bool:
    """Whether the first row is like the rest: it asks something, or has a number or value where they do."""
    first, *rest = numbered.rows
    for name in numbered.columns if rest and len(first.values) > 1 else ():
        text, others = first.text(name), [row.text(name) for row in rest]
        numbers = bool(readings(text)) and all(map(readings, others))
        letters = _are_letters([text, *others])
        if text and (numbers or letters or text in others or len(text.split()) > MAX_HEADING_WORDS):
            return True
    return False


def numbered_columns(numbered: Table) -> dict[str, tuple[str, ...]]:
    """The roles of a question and an answer; or of a question, options and a letter. Any other shape is refused."""
    names = numbered.columns
    if len(names) == 2:
        answer, question = sorted(names, key=lambda name: sum(len(row.text(name)) for row in numbered.rows))
        return {"question": (question,), "answer": (answer,)}
    last = [row.text(names[-1]) for row in numbered.rows]
    longest = max(names, key=lambda name: sum(len(row.text(name)) for row in numbered.rows))
    first_is_prose = longest == names[0] or all(len(row.text(names[0]).split()) > 1 for row in numbered.rows)
    if len(names) in (5, 6, 7) and first_is_prose and _are_letters(last) and ord(max(last)) - ord("A") < len(names) - 2:
        return {"question": (names[0],), "choices": tuple(names[1:-1]), "answer": (names[-1],)}
    raise KeyNeededError(
        f"{numbered.source} has no header, so its columns are numbered from 1 to {len(names)}. Name the question's and "
        f"the answer's, as in `question: {longest}` and `answer: {names[-1]}`, and any options' with `choices`.",
        keys=["question", "answer", "choices"],
    )


def _are_letters(texts: Sequence[str]) -> bool:
    return all(re.fullmatch("[A-Z]", text) for text in texts)
