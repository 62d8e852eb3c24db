"""Answers that no cue announces, but that a reply sets apart: in bold type, or on an opening line of their own."""

import re

from bigotok.scoring.extract.markup import BOLD
from bigotok.scoring.extract.reply import AnswerReader, NoAnswer, Statement, prepared, sentences
from bigotok.scoring.extract.words import CONCLUDES, CORRECTION, DECIDES, HEDGE, NEGATION, REMARK

# A heading, a bold label before a colon, or the bold term with which an entry of a list begins.
_HEADING = re.compile(
    r"""^(?: \#+\ (?!\W*\d[\d,.]*\W*$).* | (?:\ *[-*•]\ |\ *\d+\.\ )\*\*.*?\*\* | \*\*[^*\n]*(?::\*\*|\*\*:)
           | \*\*(?:\d+[.)]\ |Step|Solution|Explanation|Reasoning|Analysis|Case|Part|Method|Find|Calculate|\w+ing\ )
             [^*\n]*\*\*$ )""",
    re.MULTILINE | re.VERBOSE,
)
# A line that begins in bold and goes on. Where there are several, they are entries too.
_BOLD_TERM = re.compile(r"^\*\*[^*\n]*\*\*(?=.*\w)", re.MULTILINE)
# An opening line that is only a value, with any label such as "Result:"; or a sentence above its explanation.
_BARE_OPENING = re.compile(
    r"""\W*(?i:result|classification|label|sentiment|category|intent|verdict|tl;dr)\**:\**\ (.{1,40})\n
      | ([$-]{0,2}\d[\d,./]*%?(?:\ [a-z]+)?\.?)\n(?!\s*[$-]?\d[\d,./]*$)
      | (?!Sure|Okay|Certainly|Done)([A-Z]\w*(?:\ [A-Z]\w*)?)\.\n\n
      | ([^\n*]{1,150}\.)\n+(?=\W*(?:Here(?:'s|\ is)\ (?:why|how)|Explanation|Why|Reason|This\ is\ because))""",
    re.MULTILINE | re.VERBOSE,
)
# A sentence that sets the problem out, and so gives no answer yet.
_SETS_OUT = re.compile(
    r"\W*(?:let|first|given|we|to|i'll|look|consider|start)\b|.*(?:\d ?=|= ?\*\*|\?$)", re.IGNORECASE
)
# Around bold type, these deny it, make it one of several, or go on to calculate with it.
_DOUBT_BEFORE = re.compile(rf"(?:{NEGATION}|\b{HEDGE})(?: be| the| an?)? \W*$")
_DOUBT_AFTER = re.compile(
    rf"\W* {HEDGE} \W*(?:\d|[A-Z]\b)| ?[+×*/^=]| - \d| (?:is|are|does)(?: not|n't| wrong| incorrect)|[^,]*, but "
)
# Where any text could be the answer, bold type marks it only as a sentence's subject or predicate, or as all of it.
_WHOLE_PHRASE = re.compile(r"(?:^|(?:\b(?:is|are|was|were|be|by|in|called)|[:=]) (?:the |an? )?)\*\*[^*]+\*\*(?!\w|:)")


def highlighted(reader: AnswerReader, reply: str) -> str | None:
    """Read the answer that the reply's opening sets apart; or else its last one, if no working comes after that."""
    if "\n" in reply and (opening := _BARE_OPENING.match(reply)):
        reply = f"**{''.join(opening.groups('')).strip('* ')}**\n{reply[opening.end() :]}"
    if not ("**" in reply or "bf{" in reply or "</" in reply):
        return None
    reply = _HEADING.sub("", reply)
    without_terms, term_count = _BOLD_TERM.subn("", reply)
    parts = sentences(without_terms if term_count > 1 else reply)
    if reader.keeps_markup and len(parts) > 1 and not parts[-1].endswith((".", "!", "?", "**")):
        return None  # the answer is the bare line at the end
    parts = parts[:1] + [part for part in parts[1:] if not REMARK.match(part)]
    marked = [(index, answers) for index, part in enumerate(parts) if (answers := _bold_answers(reader, part))]
    if not marked:
        return None
    first_index, (first, *first_rivals) = marked[0]
    last_index, (last, *last_rivals) = marked[-1]
    plain_parts = [prepared(reader, part) for part in parts]
    closes_in_bold = last_index == len(parts) - 1 and "=" not in parts[-1]
    is_superseded = closes_in_bold and last != first and not BOLD.fullmatch(parts[0].rstrip("."))
    opens_in_bold = first_index == 0 and not first_rivals and not _SETS_OUT.match(parts[0])
    if opens_in_bold and not is_superseded and _is_explained_by(reader, first, plain_parts[1:]):
        return first
    later = plain_parts[last_index + 1 :]
    goes_on = any(sign.search(part) for part in later for sign in (CONCLUDES, DECIDES, CORRECTION))
    only_comments_follow = not later or (last_index > 0 and len(later) <= 2 and not goes_on and last == first)
    is_after_verdict = any(map(DECIDES.search, plain_parts[:last_index])) and not CONCLUDES.search(parts[last_index])
    return last if only_comments_follow and not last_rivals and not is_after_verdict else None


def _bold_answers(reader: AnswerReader, sentence: str) -> set[str]:
    if reader.keeps_markup and not _WHOLE_PHRASE.search(sentence):
        return set()
    readings = [
        reader.stated(Statement(prepared(reader, "".join(bold.groups(""))), enclosed=False))
        for bold in BOLD.finditer(sentence)
        if not (_DOUBT_BEFORE.search(sentence[: bold.start()]) or _DOUBT_AFTER.match(sentence, bold.end()))
    ]
    return {reading for reading in readings if isinstance(reading, str)}


def _is_explained_by(reader: AnswerReader, answer: str, later: list[str]) -> bool:
    """Whether the sentences after an opening answer arrive at it or leave it alone, and do not work on from it."""
    if any(map(CORRECTION.search, later)):
        return False
    value = rf"(?<![\w.]){re.escape(answer)}(?:\.0+|(?<=\.\d)0)?(?!\w|\.\d)"
    uses = list(re.finditer(rf"(?P<result>[=≈] ?\W?){value}|{value}(?=[^=\n]*=)", "\n".join(later).replace(",", "")))
    if uses:
        return bool(uses[-1]["result"])
    if reader.keeps_markup and not re.search(r"\d", answer) and re.search(r"[=$\\]", "".join(later)):
        return False  # it is a word on the way to a formula
    verdicts = [sentence for sentence in later[-1:] if CONCLUDES.match(sentence) or DECIDES.search(sentence)]
    return all(reader.implied(verdict) in (answer, NoAnswer.SILENT) for verdict in verdicts)
