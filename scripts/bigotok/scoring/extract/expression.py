"""Answers that are mathematics, in LaTeX or plain text. They are found here, and compared by `scoring/math.py`."""

import re

from bigotok.scoring.extract.number import NumberReader
from bigotok.scoring.extract.numerals import in_digits, join_digits
from bigotok.scoring.extract.reply import FILLER, NoAnswer, Reading, Statement, sentences, without_latex

# What stands between two boxes that hold the parts of one answer, as in "x = [2] and x = [3]".
BOX_JOINT = r"(?:(?:\\text\{ ?)?(?:and|or|,)(?: ?\})?[$\\()\s]*(?:[a-z] ?=)?)"
_SPAN = re.compile(
    r"\$\$(.+?)\$\$|(?<!\\)\$(?!\d[\d,.]* [a-z]{2})((?:\\\$|[^$\n])+?)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL
)
_SPAN_JOINT = re.compile(r"[*\s]*(?:,|,? ?and|,? ?or)[*\s]*")
_LEAD = re.compile(rf"[\s:*_`]*{FILLER}[\s*`]*")
_TEXT = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end)\{[^{}]*\}|\\[A-Za-z]+|sqrt|sin|cos|tan|cot|sec|log|inf\w*|and")
_UNIT = re.compile(
    r"(?<=[\d})])\s*(?:\^\{?\\circ\}?|\^\{(?:\\\w+\{)?(?:st|nd|rd|th)\}+|°|\\?%"
    r"|\\(?:text|mbox|mathrm)\{(?! ?(?:hundred|thousand|[mb]illion|trillion)\b)[^{}\d]*\}(?:\^\{?\d\}?)?)$"
)


class ExpressionReader:
    def stated(self, statement: Statement) -> Reading:
        if statement.enclosed:
            return _bare(statement.text) or NoAnswer.SILENT
        lead = _LEAD.match(statement.text)
        text = statement.text[lead.end() if lead else 0 :]
        if span := _SPAN.match(text):
            parts = [span]
            while (joint := _SPAN_JOINT.match(text, span.end())) and (span := _SPAN.match(text, joint.end())):
                parts.append(span)
            return ", ".join(_bare(part[0]) for part in parts) or NoAnswer.SILENT
        first = re.split(r"\n|(?<=\.) +(?=[A-Z])|,? (?:because|since|which|as)\b", text)[0]
        return self.implied(text) if _is_prose(first) else _bare(first) or NoAnswer.SILENT

    def implied(self, reply: str) -> Reading:
        """The last formula or number of the last sentence that has one."""
        if "\n" not in reply and not _is_prose(reply):
            return _bare(reply) or NoAnswer.SILENT
        spans = list(_SPAN.finditer(reply))
        rest = reply[spans[-1].end() :] if spans else reply
        if spans and not in_digits(rest):
            formula = _bare(spans[-1][0])
            result = formula.rpartition("=")[2].strip()
            return (formula if result == "0" else result) or NoAnswer.SILENT
        last = "".join(sentences(rest)[-1:])
        tail = re.split(r"=|\b(?:is|are|equals)\b", last)[-1]
        return NumberReader().implied(rest) if _is_prose(tail) or not re.search(r"\d", tail) else _bare(tail)


def normal_form(answer: str) -> str:
    """The answer without what is only layout or a unit, and a plain number as its canonical decimal."""
    text = _UNIT.sub("", _bare(answer).replace(",\\!", "").removeprefix("\\$"))
    text = re.sub(r"\\[dt]frac", r"\\frac", text)
    plain = " ".join(without_latex(join_digits(text)).split())
    if not re.search(r",(?!\d{3}\b)", text) and (numerals := in_digits(plain)) and numerals[0][1:3] == (0, len(plain)):
        return numerals[0].value
    text = re.sub(r"\\(?:left|right)(?![a-z])|\\[!,;: ]|\\(?:text\w*|mbox)\{([^{}]*)\}", r"\1", text)
    text = "".join(text.split())
    return text.lower() if text.isalpha() and len(text) > 2 else text


def _is_prose(text: str) -> bool:
    """Whether the text has words beside its mathematics. A name or two on their own are an answer."""
    words = re.findall(r"[^\W\d]{3,}", _TEXT.sub(" ", text))
    return len(words) > 2 or bool(
        words and re.search(r"\d|\$|\\\(", text) and re.search(r"(?:^|\s)[^\W\d]{3}", _TEXT.sub("0", text))
    )


def _bare(text: str) -> str:
    """The text without the emphasis, math delimiters and full stop around it."""
    previous = None
    while text != previous:
        previous = text
        text = re.sub(r"(?<!\\right)\.$", "", text.strip().strip("`")).removeprefix("**").removesuffix("**")
        if span := _SPAN.fullmatch(text):
            text = "".join(span.groups(""))
    return text
