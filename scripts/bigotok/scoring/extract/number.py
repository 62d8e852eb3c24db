"""Answers that are numbers."""

import re
from itertools import pairwise

from bigotok.scoring.extract.numerals import Numeral, in_digits, in_words, is_in_expression, join_digits
from bigotok.scoring.extract.reply import (
    FILLER,
    HEDGE,
    NEGATION,
    NoAnswer,
    Reading,
    Statement,
    sentences,
    without_latex,
)

_LEAD = re.compile(rf"[\s*_`$(\[{{\"':~≈]*{FILLER}(?:between )?[\s*_`$(\[\"']*(?:[A-Z]{{1,3}}\$?|Rs\.?)? ?")
_CLAUSE_END = re.compile(r"[,;] | [-–—] (?=[a-z])| (?:because|since|as|which|where|when|if)\b")
_NEGATED = re.compile(rf"{NEGATION}(?: be| equal(?: to)?)?[ *$]*$", re.IGNORECASE)
_ALTERNATIVE = re.compile(
    rf"[*$`]*(?P<unit>%| [a-z]+)?[*$`]*,? \(?(?:{HEDGE}|maybe|perhaps) [*$`]*|(?P<range>[-–]| to )"
)
# A number after one of these words says when or for what, as in "she earns $96 in 4 weeks".
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|after|over|for|per|every|each|within|during|across|among|on|from|(?<=\d )of|out of"
    r"|all|end of|than|by day)"
    r"(?: the| all| those| these| his| her| their)*(?: first| last| next)? $",
    re.IGNORECASE,
)
# And after these it describes the sentence's subject, as in "the 8 painters finish in 6 days".
_SUBJECT = re.compile(
    r"\W*(?:(?:so|thus|therefore|hence|then|finally),? )?(?:all )?(?:an?|the|his|her|their|its|these|those|my|your) ",
    re.IGNORECASE,
)
_RANK = re.compile(r"\b(\d+)(?:st|nd|rd|th)(?=\** (?:place|position)\W*$)", re.MULTILINE)
_LIST_OR_SUM = re.compile(r"[*$]*(?:, (?:and )?| ?[+×÷] ?| [-x*] )[*$]*")
_NUMBERING = re.compile(r"^[#* ]*(\d{1,2})[.)](?: +(?=[*A-Za-z])|\Z)", re.MULTILINE)
_REMARK = re.compile(r"[(*]*(?:note|check|verif|to (?:check|verify)|let me know|i hope)", re.IGNORECASE)
_ABSTAINS = re.compile(
    r"\b(?:not enough|insufficient) information|\b(?:cannot|can't|impossible to|unable to) (?:be )?"
    r"(?:determine|tell|say|answer|know|calculate|solve)",
    re.IGNORECASE,
)
_PRONOUN = re.compile(
    r"\b(?:no|any|some|every|each|the|this|that|which) one\b|\bone (?:of|can|could|cannot|might)", re.I
)


class NumberReader:
    def stated(self, statement: Statement) -> Reading:
        text = _prepare(statement.text)
        text = re.sub(r"\A(\W*\d+)(?:st|nd|rd|th)\b", r"\1", text)  # elsewhere an ordinal is no candidate
        first = next((s for s in sentences(text) if re.search(r"\w", s)), "")
        numerals = sorted(in_digits(first) + _spelled(first), key=lambda numeral: numeral.start)
        if numerals and _LEAD.fullmatch(first[: numerals[0].start]):
            return _leading(first, numerals)
        if re.match(rf"\W*{NEGATION}", first) and not re.search(r"\d", first):
            return NoAnswer.SILENT
        if re.match(r"\W*(?:unknown|unclear|undetermined|undefined|n/a)\b", first, re.IGNORECASE):
            return NoAnswer.UNDECIDED
        # What follows the cue is prose: a sentence that holds the answer, or the whole working.
        return _conclusion(text)

    def implied(self, reply: str) -> Reading:
        text = _prepare(reply)
        opening, _, rest = text.partition("\n")
        if re.fullmatch(r"[*$ ]*-?\$?[\d,.]*\d[*$%. ]*", opening) and re.match(
            r"\W*(?:explanation|because|here)", rest, re.I
        ):
            return _conclusion(opening)
        return _conclusion(text)


def _prepare(text: str) -> str:
    """The text without markup, and without the numbers of steps and list entries."""
    text = re.sub(r"\b[Ss]tep \d+", "Step", without_latex(join_digits(text)))
    text = _RANK.sub(r"\1", text) if "place" in text or "position" in text else text
    return _NUMBERING.sub("", text) if {"1", "2"} <= set(_NUMBERING.findall(text)) else text


def _spelled(sentence: str) -> list[Numeral]:
    return in_words(_PRONOUN.sub(lambda match: " " * len(match[0]), sentence))


def _leading(sentence: str, numerals: list[Numeral]) -> Reading:
    """The answer of a sentence that opens with a number: that number, unless it starts a sum or a hedge."""
    if len(numerals) > 1 and _hedged(sentence, *numerals[:2]):
        return NoAnswer.UNDECIDED
    clause = _CLAUSE_END.split(re.sub(r"(?<=[\w%*]) \((?![^()]*\) ?[=≈]).*", "", sentence))[0]
    if result := _result(clause):
        return _whole(clause, result)
    gaps = [sentence[first.end : second.start] for first, second in pairwise(numerals)]
    unfinished = gaps and all(map(_LIST_OR_SUM.fullmatch, gaps)) and not re.search(r"\w", sentence[numerals[-1].end :])
    return NoAnswer.UNDECIDED if unfinished else _whole(sentence, numerals[0])


def _whole(text: str, numeral: Numeral) -> Reading:
    return NoAnswer.UNDECIDED if is_in_expression(text, numeral) else numeral.value


def _hedged(sentence: str, first: Numeral, second: Numeral) -> bool:
    """Whether two numbers are alternatives, as in "14 or 15", and not one value twice, as in "1/2 or 0.5"."""
    gap = sentence[first.end : second.start]
    after = sentence[second.end :]
    if gap == " and " and sentence[: first.start].rstrip("$ ").endswith("between"):
        return True
    if not (joint := _ALTERNATIVE.fullmatch(gap)) or first.value == second.value:
        return False
    if joint["range"]:
        return "=" not in after
    return after.startswith(joint["unit"]) if joint["unit"] else not after.startswith(("%", " cents"))


def _result(text: str) -> Numeral | None:
    """The value of an equation: its last side that is not itself a sum."""
    numerals = in_digits(text)
    for sign in [None, *re.finditer(r"[=≈]", text)][::-1] if re.search(r"[=≈]", text) else ():
        first = next((numeral for numeral in numerals if numeral.start >= (sign.end() if sign else 0)), None)
        if first and not re.match(r"[*$ ]*[-+*/×÷x] ?[$(\d]", text[first.end :]):
            return first
    return None


def _conclusion(text: str) -> Reading:
    """The number in the last sentence that has one. Digits come before words."""
    parts = sentences(text)
    for find in (in_digits, _spelled):
        for place in reversed(range(len(parts))):
            if _ABSTAINS.search(parts[place]):
                return NoAnswer.UNDECIDED
            aside = place > 0 and _REMARK.match(parts[place]) and in_digits(" ".join(parts[:place]))
            if not aside and (reading := _main_number(parts[place], find(parts[place]))) is not NoAnswer.SILENT:
                return reading
    return NoAnswer.SILENT


def _main_number(sentence: str, numerals: list[Numeral]) -> Reading:
    numerals = [n for n in numerals if not _NEGATED.search(sentence[max(0, n.start - 30) : n.start])]
    if not numerals:
        return NoAnswer.SILENT
    if len(numerals) > 1 and _hedged(sentence, *numerals[-2:]):
        return NoAnswer.UNDECIDED
    if bold := [n for n in numerals if sentence.count("**", 0, n.start) % 2 and "**" in sentence[n.end :]]:
        numerals = bold
    outside = [n for n in numerals if sentence.count("(", 0, n.start) <= sentence.count(")", 0, n.start)]
    numerals = outside or numerals
    if (equals := max(sentence.rfind(sign, 0, numerals[-1].start) for sign in "=≈")) >= 0:
        results = [n for n in numerals if n.start > equals]
        if not re.search(
            r"\b(?:so|thus|therefore|leaving|leaves|giving|gives)\b", sentence[equals : results[-1].start]
        ):
            return _whole(sentence, results[0])
    central = [n for n in numerals if not _CIRCUMSTANCE.search(sentence[max(0, n.start - 40) : n.start])]
    central = [n for n in central if not _SUBJECT.fullmatch(sentence, 0, n.start)]
    return _whole(sentence, (central or numerals)[-1])
