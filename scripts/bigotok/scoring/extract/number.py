"""Answers that are numbers."""

import re
from itertools import pairwise

from bigotok.scoring.extract.numerals import Numeral, in_digits, in_words, is_in_expression, join_digits
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, sentences, text_before
from bigotok.scoring.extract.words import ABSTAINS, CONCLUDES, FILLER, HEDGE, NEGATION, REMARK

# What may come before the number at the opening of an answer: signs, filler, and a currency such as "US$" or "Rs.".
_LEAD = re.compile(rf"[\s$(\[{{\"':~≈]*{FILLER}(?:between )?[\s$(\[\"']*(?:[A-Z]{{1,3}}\$?|Rs\.?)? ?")
_CLAUSE_END = re.compile(r"[,;] | [-–—] (?=[a-z])| (?:because|since|as|which|where|when|if)\b")
_COMPARED = r"\b(?:instead of|rather than|(?:compared|opposed) (?:to|with)|versus|vs\.?)(?: (?:the|an?|last) [a-z']+)?"
_NEGATED = re.compile(rf"(?:{NEGATION}(?: be| equal(?: to)?)?|{_COMPARED}) *$", re.IGNORECASE)
# What stands between two numbers that are alternatives ("14 apples or 15") or a range ("14 to 15").
_ALTERNATIVE = re.compile(rf"(?P<unit>%| [a-z]+)?,? \(?(?:{HEDGE}|maybe|perhaps) |(?P<range>[-–]| to )")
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
# An ordinal that is itself the answer, as in "she finishes in 3rd place".
_RANK = re.compile(r"\b(\d+)(?:st|nd|rd|th)(?= (?:place|position)\W*$)", re.MULTILINE)
# What stands between the numbers of a list or a sum: "3, 4, and 5" or "4 + 5".
_LIST_OR_SUM = re.compile(r", (?:and )?| ?[+×÷] ?| [-x*] | (?:plus|minus|times|divided by) ")
# The number of a list's entry, as in "2. Add the rest".
_NUMBERING = re.compile(r"^[# ]*(\d{1,2})[.)](?: +(?=[A-Za-z])|\Z)", re.MULTILINE)
# "One" where it is no number, as in "no one" and "one of them".
_PRONOUN = re.compile(
    r"\b(?:no|any|some|every|each|the|this|that|which) one\b|\bone (?:of|can|could|cannot|might)", re.I
)
_UNKNOWN = re.compile(r"\W*(?:unknown|unclear|undetermined|undefined|n/a)\b", re.IGNORECASE)
# A remark in brackets and all that follows it, as in "21 (that is, 7 x 3)". Brackets before "=" are part of a sum.
_BRACKETED_REMARK = re.compile(r"(?<=[\w%]) \((?![^()]*\) ?[=≈]).*")
_SUM_GOES_ON = re.compile(r" *(?:[-+*/×÷x]|plus|minus|times|divided by) ?[$(\d]")
# The equals sign of a sum, in words.
_EQUALS = re.compile(
    r"((?:[-+*/×÷x]|plus|minus|times|divided by) \$?[\d.,]*\d\)?)"
    r",? (?:which |that )?(?:equals|is equal to|is|gives|makes|comes to)(?= \W?\W?\d)"
)
# A verb or sign that leads to a sentence's result: in "3 boxes of pens cost $12", the 3 only describes the subject.
_LEADS_TO_RESULT = re.compile(
    rf"{CONCLUDES.pattern}|:|\b(?:is|are|was|were|be|being|ha[sd]|have|"
    r"(?:equal|cost|take|get|need)s?|mak(?:es?|ing))\b"
)


class NumberReader:
    """Reads the number that a reply gives as its answer, as a canonical decimal."""

    keeps_markup = False

    def stated(self, statement: Statement) -> Reading:
        """Read the number with which the statement opens, or else the conclusion of the prose that follows the cue."""
        text = _cleaned(statement.text)
        text = re.sub(r"\A(\W*\d+)(?:st|nd|rd|th)\b", r"\1", text)  # an ordinal counts only here, as in "Answer: 5th"
        opening = next((sentence for sentence in sentences(text) if re.search(r"\w", sentence)), "")
        numerals = sorted(in_digits(opening) + _spelled_numerals(opening), key=lambda numeral: numeral.start)
        if numerals and _LEAD.fullmatch(opening[: numerals[0].start]):
            return _read_opening(opening, numerals)
        only_denies = re.match(rf"\W*{NEGATION}", opening) and not re.search(r"\d", opening)
        if only_denies:
            return NoAnswer.SILENT
        if _UNKNOWN.match(opening):
            return NoAnswer.UNDECIDED
        # What follows the cue is prose: a sentence that holds the answer, or the whole working.
        return _read_conclusion(text)

    def implied(self, reply: str) -> Reading:
        """Read the reply's conclusion."""
        return _read_conclusion(_cleaned(reply))


def _cleaned(text: str) -> str:
    """Return the text with plain numbers and equals signs, and without the numbers of steps and list entries."""
    text = _EQUALS.sub(r"\1 =", join_digits(text))
    text = re.sub(r"\b[Ss]tep \d+", "Step", text)
    if "place" in text or "position" in text:
        text = _RANK.sub(r"\1", text)
    has_numbered_list = {"1", "2"} <= set(_NUMBERING.findall(text))
    return _NUMBERING.sub("", text) if has_numbered_list else text


def _spelled_numerals(sentence: str) -> list[Numeral]:
    without_pronouns = _PRONOUN.sub(lambda match: " " * len(match[0]), sentence)  # blanks keep the positions
    return in_words(without_pronouns)


def _read_opening(sentence: str, numerals: list[Numeral]) -> Reading:
    """Read a sentence that opens with a number. That number is the answer, unless it starts a sum or a hedge."""
    if len(numerals) > 1 and _is_hedge(sentence, *numerals[:2]):
        return NoAnswer.UNDECIDED
    first_clause = _CLAUSE_END.split(_BRACKETED_REMARK.sub("", sentence))[0]
    if result := _result_of_equation(first_clause):
        return _value_if_whole(first_clause, result)
    if _is_bare_list_or_sum(sentence, numerals):
        return NoAnswer.UNDECIDED
    return _value_if_whole(sentence, numerals[0])


def _is_bare_list_or_sum(sentence: str, numerals: list[Numeral]) -> bool:
    """Whether the sentence ends without having made one value of its numbers, as in "4 + 5"."""
    gaps = [sentence[first.end : second.start] for first, second in pairwise(numerals)]
    if not gaps or not all(map(_LIST_OR_SUM.fullmatch, gaps)):
        return False
    return not re.search(r"\w", sentence[numerals[-1].end :])


def _value_if_whole(text: str, numeral: Numeral) -> Reading:
    """Return the numeral's value, unless it is only a part of one, as the 3 of 3√2 is."""
    return NoAnswer.UNDECIDED if is_in_expression(text, numeral) else numeral.value


def _is_hedge(sentence: str, first: Numeral, second: Numeral) -> bool:
    """Whether two numbers are alternatives, as in "14 or 15", and not one value twice, as in "1/2 or 0.5"."""
    gap = sentence[first.end : second.start]
    after = sentence[second.end :]
    if gap == " and " and sentence[: first.start].rstrip("$ ").endswith("between"):
        return True
    joint = _ALTERNATIVE.fullmatch(gap)
    if not joint or first.value == second.value:
        return False
    if joint["range"]:
        return "=" not in after  # "14-5 = 9" is a subtraction
    if joint["unit"]:
        return after.startswith(joint["unit"])  # "3 hours, or 180 minutes" is a conversion
    return not after.startswith(("%", " cents"))


def _result_of_equation(text: str) -> Numeral | None:
    """Return the last side of an equation that is not itself a sum: 21, in both "12 + 9 = 21" and "21 = 12 + 9"."""
    after_signs = [sign.end() for sign in re.finditer(r"[=≈]", text)]
    if not after_signs:
        return None
    numerals = in_digits(text)
    for side_start in reversed([0, *after_signs]):
        first = next((numeral for numeral in numerals if numeral.start >= side_start), None)
        if first and not _SUM_GOES_ON.match(text[first.end :]):
            return first
    return None


def _read_conclusion(text: str) -> Reading:
    """Read the last sentence that has a number. Numbers in words count only if there is none in digits."""
    parts = sentences(text)
    for find_numerals in (in_digits, _spelled_numerals):
        for index in reversed(range(len(parts))):
            sentence = parts[index]
            if ABSTAINS.search(sentence):
                return NoAnswer.UNDECIDED
            remarks_on_earlier_number = REMARK.match(sentence) and in_digits(" ".join(parts[:index]))
            if remarks_on_earlier_number:
                continue
            reading = _read_sentence(sentence, find_numerals(sentence))
            if reading is not NoAnswer.SILENT:
                return reading
    return NoAnswer.SILENT


def _read_sentence(sentence: str, numerals: list[Numeral]) -> Reading:
    """Pick the number that a sentence concludes with, if anything in it shows which that is."""
    numerals = [numeral for numeral in numerals if not _NEGATED.search(text_before(sentence, numeral.start, 40))]
    if not numerals:
        return NoAnswer.SILENT
    if len(numerals) > 1 and _is_hedge(sentence, *numerals[-2:]):
        return NoAnswer.UNDECIDED
    # Each preference narrows the candidates, unless it would leave none.
    numerals = [numeral for numeral in numerals if not _is_in_brackets(sentence, numeral)] or numerals
    if result := _after_last_equals(sentence, numerals):
        return _value_if_whole(sentence, result)
    numerals = [numeral for numeral in numerals if not _SUBJECT.fullmatch(sentence, 0, numeral.start)] or numerals
    numerals = [numeral for numeral in numerals if not _is_circumstance(sentence, numeral)] or numerals
    last = numerals[-1]
    rivals = [numeral for numeral in numerals if numeral.value != last.value]
    if rivals and not _LEADS_TO_RESULT.search(sentence, rivals[-1].end, last.start):
        return NoAnswer.UNDECIDED
    return _value_if_whole(sentence, last)


def _after_last_equals(sentence: str, numerals: list[Numeral]) -> Numeral | None:
    """Return the number after the last equals sign, unless the sentence goes on from it, with a word such as "so"."""
    last = numerals[-1]
    equals = max(sentence.rfind(sign, 0, last.start) for sign in "=≈")
    if equals < 0 or CONCLUDES.search(sentence, equals + 1, last.start):
        return None
    return next(numeral for numeral in numerals if numeral.start > equals)


def _is_in_brackets(sentence: str, numeral: Numeral) -> bool:
    return sentence.count("(", 0, numeral.start) > sentence.count(")", 0, numeral.start)


def _is_circumstance(sentence: str, numeral: Numeral) -> bool:
    return bool(_CIRCUMSTANCE.search(text_before(sentence, numeral.start, 40)))
