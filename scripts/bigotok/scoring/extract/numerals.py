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
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}  # after an amount of money
_ALL_SCALES = _SCALES | _SHORT_SCALES
_WORD = "|".join(_WORDS)
_SCALE = "|".join(_SCALES)
_SPELLED = re.compile(
    rf"\b(?P<minus>(?:minus|negative) )?(?:{_WORD}|an? (?={_SCALE}))"
    rf"(?:(?:[ -]?|(?:(?<=hundred)|(?<=thousand)) and )(?:{_WORD}|{_SCALE})){{0,20}}\b",
    re.IGNORECASE,
)
_DIGITS = re.compile(
    rf"""(?P<minus>(?<![\w)%])(?<!\d\ )[-–](?=[$€£¥₹.\d])|(?<=[$€£¥₹])-|\bnegative\ )?
         (?P<currency>[$€£¥₹])?
         (?<![A-Za-z^\d])(?<![A-Za-z]_)(?<!\^\{{)(?<!\^-)
         (?: (?:(?P<whole>\d{{1,9}})\ (?=\d\d?/))?(?P<over>\d{{1,30}})\ ?/\ ?(?P<under>\d{{1,30}})(?![.,]?\d)
           | (?P<count>\d{{0,9}})\ ?(?P<glyph>[¼-¾⅐-⅞])
           | (?P<decimal>(?:\d{{1,3}}(?:,\d\d(?=,))*(?:,\d\d\d(?!\d))+|\d{{1,100}})(?:\.\d{{1,100}})?
                       | (?<![.\w])\.\d{{1,100}})
             (?:(?:e|\ ?[x×*]\ ?10\^\{{?)(?P<power>[-+]?\d{{1,3}})\}}?)? )
         (?!\d|\.\d{{101}}|(?:st|nd|rd|th)\b)
         (?:\ (?P<scale>{_SCALE})\b | (?(currency)(?P<short_scale>k|mn?|bn?)\b) )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac ?(?:\{ ?(-?[\d.]+) ?\}\{ ?([\d.]+) ?\}|(\d)(\d))")

# A comma that cannot mark thousands, outside a list and a pair such as (2,5).
_DECIMAL_COMMA = re.compile(
    r"(?<![\d,.])(?![(\[]-?\d+,\d+[)\]])((?:[(\[]-?|(?<![(\[]))(?:\d{1,3}(?:,\d{3})+|0(?=,\d{3})|\d+)),"
    r"((?<=\b0,)\d+|\d\d?|\d{4,})(?![,.]?\d)"
)
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?(?![.,]?\d)")
_ARABIC_MARKS = str.maketrans("٫٬", ".,")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SYMBOL = r"(?:\\(?:sqrt|pi|ln|log|sin|cos|tan)(?![a-z])|[π√]|sqrt\b|pi\b|i\b(?![. ']\w))"
_GOES_ON = re.compile(
    rf"(?! i\b) ?(?:[-+×*/÷] ?[\d.]* ?)?{_SYMBOL}|\^(?! ?\{{?(?:\\circ|\\?o\b|°|st|nd|rd|th|\\prime))|[²³]"
    r"|(?:[eE]| ?[x×*] ?10\^\{?)[-+]?\d"
)
_BEGUN = re.compile(
    rf"(?:(?:\\sqrt(?:\[\d\])?|√|\bsqrt|\\(?:ln|log|sin|cos|tan))[ {{(]*|{_SYMBOL}(?:[{{(]?\d+[}})]?)? ?[-+/] ?"
    r"|\\[dt]?frac\{(?:(?:[^{}]|\{[^{}]*\})*\}\{)?(?:[^{}]|\{[^{}]*\})*)$"
)


class Numeral(NamedTuple):
    value: str  # canonical
    start: int
    end: int
    scale: int = 1  # of a word such as million, which the value includes


def join_digits(text: str) -> str:
    """Rewrite the ways of LaTeX, typographers and other languages with digits as plain English ones."""
    if not text.isascii():
        text = re.sub(r"(?![0-9])\d", lambda m: str(unicodedata.decimal(m[0])), text).translate(_ARABIC_MARKS)
        text = re.sub(r"(?<=\b10)[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda m: f"^{{{m[0].translate(_SUPERSCRIPTS)}}}", text)
    text = re.sub(r"(?<=\d)(?:\{,\}|,\\[!,]|\\,|\\ |[\u2009\u202f\u00a0'])(?=\d{3}(?!\d))", ",", text)
    text = re.sub(r"(?<![\d.,/])\d{1,3}(?: \d{3})+(?![\d/])", lambda m: m[0].replace(" ", ","), text)
    text = without_dotted_thousands(_DECIMAL_COMMA.sub(r"\1.\2", text.replace("{,}", ",")), certain=False)
    text = _FRACTION.sub(lambda m: f"{m[1] + ' ' if m[1] else ''}{m[2] or m[4]}/{m[3] or m[5]}", text)
    return text.replace(r"\times", "×").replace(r"\cdot", "×").replace(r"\approx", "≈")


def without_dotted_thousands(text: str, *, certain: bool) -> str:
    """Rewrite 2.400.000 and 1.200,50; and 2.400 too, if it is `certain` that dots mark thousands."""

    def rewritten(match: re.Match[str]) -> str:
        if not (certain or match[2] or match[1].count(".") > 1):
            return match[0]
        return match[1].replace(".", "") + (f".{match[2]}" if match[2] else "")

    return _DOTTED_THOUSANDS.sub(rewritten, text)


def is_in_expression(text: str, numeral: Numeral) -> bool:
    """Whether the number is only a part of a value, as in a root, a power or a multiple of pi."""
    return bool(_GOES_ON.match(text, numeral.end) or _BEGUN.search(text[max(0, numeral.start - 60) : numeral.start]))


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
        scale = _ALL_SCALES.get((match["scale"] or match["short_scale"] or "").lower(), 1)
        value *= -scale if match["minus"] else scale
        numerals.append(Numeral(canonical_decimal(value), *match.span(), scale))
    return numerals


def in_words(text: str) -> list[Numeral]:
    numerals = []
    for match in _SPELLED.finditer(text):
        total = group = 0
        for word in re.findall(r"[a-z]+", match[0].lower()):
            if word == "hundred":
                group = (group or 1) * 100
            elif word in _SCALES:
                total = total + (group or 1) * _SCALES[word]
                group = 0
            else:
                group += _WORDS.get(word, 0)
        numerals.append(Numeral(str((total + group) * (-1 if match["minus"] else 1)), *match.span()))
    return numerals


def canonical_decimal(value: Fraction) -> str:
    """The value as a plain decimal. A fraction that never ends gets enough digits to tell it from any other."""
    if value.denominator == 1:
        return str(value.numerator)
    digits = max(len(str(value.numerator)), len(str(value.denominator)))
    ends = 10 ** value.denominator.bit_length() % value.denominator == 0
    context = Context(prec=5 * digits if ends else max(16, 2 * digits + 2))
    return f"{context.normalize(context.divide(value.numerator, value.denominator)):f}"
