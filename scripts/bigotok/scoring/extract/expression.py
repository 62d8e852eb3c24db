"""Answers that are mathematics, in LaTeX or plain text. They are found here, and compared by `scoring/math.py`."""

import re

from bigotok.scoring.extract.markup import without_latex, without_markup
from bigotok.scoring.extract.number import NumberReader
from bigotok.scoring.extract.numerals import in_digits, join_digits
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, last_sentence
from bigotok.scoring.extract.words import FILLER

# What stands between two boxes that hold the parts of one answer, as in "x = [2] and x = [3]".
BOX_JOINT = r"(?:(?:\\text\{ ?)?(?:and|or|,)(?: ?\})?[$\\()\s]*(?:[a-z] ?=)?)"
# A formula in $$...$$, $...$, \(...\) or \[...\]. The dollar sign of a price, as in "$5 for", opens none.
_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|(?<!\\)\$(?!\d[\d,.]* [a-z]{2})((?:\\\$|[^$\n])+?)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL
)
_FORMULA_JOINT = re.compile(r"[*\s]*(?:,|,? ?and|,? ?or)[*\s]*")
_LEAD = re.compile(rf"[\s:*_`]*{FILLER}[\s*`]*")
# Letters that belong to mathematics: LaTeX's commands with any text in them, the names of functions, and "and".
_NOT_PROSE = re.compile(
    r"\\(?:text\w*|mbox|mathrm|begin|end)\{[^{}]*\}|\\[A-Za-z]+|sqrt|sin|cos|tan|cot|sec|log|inf\w*|and"
)
# A unit after the value: 90^\circ, 5^{th}, 35\% or 48\text{ cm}^2. A word of scale such as "million" is no unit.
_TRAILING_UNIT = re.compile(
    r"(?<=[\d})])\s*(?:\^\{?\\circ\}?|\^\{(?:\\\w+\{)?(?:st|nd|rd|th)\}+|°|\\?%"
    r"|\\(?:text|mbox|mathrm)\{(?! ?(?:hundred|thousand|[mb]illion|trillion)\b)[^{}\d]*\}(?:\^\{?\d\}?)?)$"
)
_END_OF_CLAUSE = re.compile(r"\n|(?<=\.) +(?=[A-Z])|,? (?:because|since|which|as)\b")
# Sizing and spacing commands, and a text command, whose content is the group.
_LAYOUT = re.compile(r"\\(?:left|right)(?![a-z])|\\[!,;: ]|\\(?:text\w*|mbox)\{([^{}]*)\}")


class ExpressionReader:
    """Reads a mathematical answer as it is written, without its delimiters."""

    keeps_markup = True

    def stated(self, statement: Statement) -> Reading:
        """Read the content of a box, the formulas that follow the cue, or else the first clause after it."""
        if statement.enclosed:
            return bare_formula(statement.text) or NoAnswer.SILENT
        lead = _LEAD.match(statement.text)
        text = statement.text[lead.end() :] if lead else statement.text
        if formulas := _leading_formulas(text):
            return ", ".join(map(bare_formula, formulas)) or NoAnswer.SILENT
        first_clause = _END_OF_CLAUSE.split(text)[0]
        if _is_prose(first_clause):
            return self.implied(text)
        return bare_formula(first_clause) or NoAnswer.SILENT

    def implied(self, reply: str) -> Reading:
        """Read the last formula or number of the last sentence that has one."""
        if "\n" not in reply and not _is_prose(reply):
            return bare_formula(reply) or NoAnswer.SILENT
        formulas = list(_FORMULA.finditer(reply))
        rest = reply[formulas[-1].end() :] if formulas else reply
        if formulas and not in_digits(rest):
            return _result_of(bare_formula(formulas[-1][0])) or NoAnswer.SILENT
        predicate = re.split(r"=|\b(?:is|are|equals)\b", last_sentence(rest))[-1]
        if _is_prose(predicate) or not re.search(r"\d", predicate):
            return NumberReader().implied(without_markup(rest))
        return bare_formula(predicate)


def _leading_formulas(text: str) -> list[str]:
    """Return the formulas with which the text begins, as in "$1$, $2$ and $3$"."""
    formulas = []
    start = 0
    while formula := _FORMULA.match(text, start):
        formulas.append(formula[0])
        joint = _FORMULA_JOINT.match(text, formula.end())
        if not joint:
            break
        start = joint.end()
    return formulas


def _result_of(formula: str) -> str:
    """Return an equation's last side. One that ends in "= 0" is itself the answer."""
    last_side = formula.rpartition("=")[2].strip()
    return formula if last_side == "0" else last_side


def normal_form(answer: str) -> str:
    """Return the answer without its layout and its unit. A plain number becomes its canonical decimal."""
    text = bare_formula(answer).replace(",\\!", "").removeprefix("\\$")
    text = _TRAILING_UNIT.sub("", text)
    text = re.sub(r"\\[dt]frac", r"\\frac", text)
    if number := _as_plain_number(text):
        return number
    text = "".join(_LAYOUT.sub(r"\1", text).split())
    is_word = text.isalpha() and len(text) > 2
    return text.lower() if is_word else text


def _as_plain_number(text: str) -> str | None:
    """Return the canonical decimal of a text that is one number and nothing else."""
    is_list = re.search(r",(?!\d{3}\b)", text)  # it has a comma that does not mark thousands
    if is_list:
        return None
    plain = " ".join(join_digits(without_latex(text)).split())
    numerals = in_digits(plain)
    if numerals and numerals[0].start == 0 and numerals[0].end == len(plain):
        return numerals[0].value
    return None


def _is_prose(text: str) -> bool:
    """Whether the text has words beside its mathematics. A name or two with no mathematics are an answer."""
    words = re.findall(r"[^\W\d]{3,}", _NOT_PROSE.sub(" ", text))
    if len(words) > 2:
        return True
    if not words:
        return False
    has_mathematics = re.search(r"\d|\$|\\\(", text)
    has_separate_word = re.search(r"(?:^|\s)[^\W\d]{3}", _NOT_PROSE.sub("0", text))  # unlike the letters of 2abc
    return bool(has_mathematics and has_separate_word)


def bare_formula(text: str) -> str:
    """Strip the emphasis, math delimiters and full stop from around the text, however they are nested."""
    previous = None
    while text != previous:
        previous = text
        text = text.strip().strip("`")
        text = re.sub(r"(?<!\\right)\.$", "", text)
        text = text.removeprefix("**").removesuffix("**")
        if formula := _FORMULA.fullmatch(text):
            text = "".join(formula.groups(""))
        elif text.endswith(("\\)", "\\]", "$")) and not _FORMULA.search(text):  # the formula began before the cue
            text = re.sub(r"(?:\\[)\]]|(?<!\\)\$+)$", "", text)
    return text
