"""Finding numbers in text, however they are written."""

import re
import unicodedata
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {w: n for n, w in enumerate(_SMALL.split())} | {w: 20 + 10 * n for n, w in enumerate(_TENS.split())}
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_WORD, _SCALE = "|".join(_WORDS), "|".join(_SCALES)
_SPELLED = re.compile(
    rf"\b(?P<minus>(?:minus|negative) )?(?:{_WORD}|an? (?={_SCALE}))"
    rf"(?:(?:[ -]?|(?:(?<=hundred)|(?<=thousand)) and )(?:{_WORD}|{_SCALE})){{0,20}}\b",
    re.IGNORECASE,
)
_DIGITS = re.compile(
    rf"""(?P<minus>(?<![\w)%])(?<!\d\ )[-–](?=[$€£¥₹.\d])|(?<=[$€£¥₹])-|\bnegative\ )?[$€£¥₹]?
         (?<![A-Za-z^\d])(?<![A-Za-z]_)(?<!\^\{{)(?<!\^-)
         (?: (?:(?P<whole>\d{{1,9}})\ (?=\d\d?/))?(?P<over>\d{{1,30}})\ ?/\ ?(?P<under>\d{{1,30}})(?![.,]?\d)
           | (?P<count>\d{{0,9}})\ ?(?P<glyph>[¼-¾⅐-⅞])
           | (?P<decimal>(?:\d{{1,3}}(?:,\d\d(?=,))*(?:,\d\d\d(?!\d))+|\d{{1,100}})(?:\.\d{{1,100}})?
                       | (?<![.\w])\.\d{{1,100}})
             (?:(?:e|\ ?[x×*]\ ?10\^\{{?)(?P<power>[-+]?\d\d?)\}}?)? )
         (?!\d|(?:st|nd|rd|th)\b)
         (?:\ (?P<scale>{_SCALE})\b)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac ?(?:\{ ?(-?[\d.]+) ?\}\{ ?([\d.]+) ?\}|(\d)(\d))")


class Numeral(NamedTuple):
    value: str  # canonical
    start: int
    end: int


def join_digits(text: str) -> str:
    """Rewrite LaTeX's and typographers' ways with digits as plain ones."""
    text = re.sub(r"(?<=\d)(?:\{,\}|,\\[!,]|\\,|\\ |[\u2009\u202f\u00a0'])(?=\d{3}(?!\d))", ",", text)
    text = re.sub(r"(?<![\d.,/])\d{1,3}(?: \d{3})+(?![\d/])", lambda m: m[0].replace(" ", ","), text)
    text = _FRACTION.sub(lambda m: f"{m[1] + ' ' if m[1] else ''}{m[2] or m[4]}/{m[3] or m[5]}", text)
    return text.replace(r"\times", "×").replace(r"\cdot", "×").replace(r"\approx", "≈")


def in_digits(text: str) -> list[Numeral]:
    numerals = []
    for match in _DIGITS.finditer(text):
        if match["under"]:
            if not int(match["under"]):
                continue
            value = int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))
        elif match["glyph"]:
            value = int(match["count"] or 0) + Fraction(unicodedata.numeric(match["glyph"])).limit_denominator(10)
        else:
            value = Fraction(match["decimal"].replace(",", "")) * Fraction(10) ** int(match["power"] or 0)
        value *= _SCALES.get((match["scale"] or "").lower(), 1)
        numerals.append(Numeral(_canonical(-value if match["minus"] else value), *match.span()))
    return numerals


def in_words(text: str) -> list[Numeral]:
    numerals = []
    for match in _SPELLED.finditer(text):
        total = group = 0
        for word in re.findall(r"[a-z]+", match[0].lower()):
            if word == "hundred":
                group = (group or 1) * 100
            elif word in _SCALES:
                total, group = total + (group or 1) * _SCALES[word], 0
            else:
                group += _WORDS.get(word, 0)
        numerals.append(Numeral(str((total + group) * (-1 if match["minus"] else 1)), *match.span()))
    return numerals


def _canonical(value: Fraction) -> str:
    """The value as a plain decimal. A fraction that never ends gets 16 significant digits."""
    if value.denominator == 1:
        return str(value.numerator)
    context = Context(prec=16)
    return f"{context.normalize(context.divide(value.numerator, value.denominator)):f}"
