"""Telling a next question that a model has made up from one that it only restates.

Prompts are laid out as "Q: ... A: ...", and a model may carry that pattern on after its answer. But a reply may also
repeat its own question on the way to answering it. So a question is the next one only if the reply has answered.
"""

import re

from bigotok.calls.cues import CUE

ANSWER_LABELS = ("\nA:", "\nAnswer:")
_BARE_ANSWER_WORDS = 4  # at most, as in "It is 9."
_QUESTION = re.compile(r"(?:^|\n)(?:\*\*)?(?P<label>Q|Question):(?P<wording>[^?\n]*\??)")
_ANSWER_LABEL = re.compile("|".join(ANSWER_LABELS))
_ENCLOSED_ANSWER = re.compile(r"\\boxed|</answer>")
# Lines at the end of a text that are blank, or are entries of a list.
_CLOSING_LIST = re.compile(r"(?:\n[ \t]*(?:(?:[-*•]|\d+[.)]) .*)?){1,50}\Z")
# The start of a line that gives what is known, as in "Given: 10 and 3."
_PREMISE = re.compile(
    r"[#*_ ]*(?:given\b|we (?:are given|know)\b|(?:known|facts?|context|premises?|passage|problem|information)[*_]*:)",
    re.IGNORECASE,
)
# The start of a sentence that says what the reply is about to do.
_ANNOUNCEMENT = re.compile(r"[*_]*(?:let['’]s|let (?:me|us)|I['’]ll|I will|sure|okay|of course|certainly)\b", re.I)
_CONCLUSION = re.compile(r"[*_]*(?:so|therefore|thus|hence)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def is_next_question(before: str, onwards: str) -> bool:
    """Whether the question with which `onwards` begins is made up. `before` is the reply up to it, without thinking.

    A reply that is still being written gets the same decision, at the latest once it has one of `ANSWER_LABELS`.
    """
    attempt = _since_last_question(before).strip()
    if not attempt or attempt.endswith((":", ":**")):
        return False
    if CUE.search(attempt) or _ENCLOSED_ANSWER.search(attempt):
        return True
    last_sentence = _SENTENCE_END.split(attempt)[-1]
    if _ANNOUNCEMENT.match(last_sentence) or _ends_in_premises(attempt):
        return False
    is_heading = attempt.startswith("#")
    is_bare_answer = len(attempt.split()) <= _BARE_ANSWER_WORDS and not is_heading
    if is_bare_answer or _CONCLUSION.match(last_sentence):
        return True
    return _is_another_exemplar(onwards)


def _since_last_question(text: str) -> str:
    """Return what follows the last question that the text restates, or all of it if it restates none."""
    end = max((question.end() for question in _QUESTION.finditer(text)), default=0)
    return text[end:]


def _ends_in_premises(text: str) -> bool:
    """Whether the text's last line, or the line that heads its closing list, gives what is known."""
    last_line = _CLOSING_LIST.sub("", text).rpartition("\n")[2]
    return bool(_PREMISE.match(last_line))


def _is_another_exemplar(onwards: str) -> bool:
    """Whether a question and its answer follow as in a prompt: under its short labels, or with figures of their own."""
    question = _QUESTION.match(onwards)
    answer_label = _ANSWER_LABEL.search(onwards)
    if not (question and answer_label):
        return False
    if _QUESTION.search(onwards, question.end(), answer_label.start()):  # the answer is to a later question
        return False
    return question["label"] == "Q" or any(map(str.isdigit, question["wording"]))
