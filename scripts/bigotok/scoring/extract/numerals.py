"""Finding numbers in text, however they are written."""

import re
import unicodedata
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from bigotok.scoring.extract.number_words import GOES_ON_AS_FRACTION, SCALE_WORD, SCALES, SPELLED, WORD, value_of_words
from bigotok.scoring.extract.reply import text_before

_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}  # after an amount of money
_ALL_SCALES = SCALES | _SHORT_SCALES
# A number in digits. Its parts, in order:
# - a minus sign that is no hyphen or subtraction, and a currency;
# - no letter, subscript or exponent mark before it, as in x2, x_2 and x^2;
# - a fraction (2 1/2), a fraction's glyph (2½), or a decimal (1,234.5) with any power of ten (1.2e3, 3 x 10^4);
# - no further digit or ordinal ending after it, nor the rest of a code such as 4B7;
# - a scale (1.5 million), which after a currency may be short ($1.5m).
_DIGITS = re.compile(
    rf"""(?P<minus>(?<![\w)%])(?<!\d\ )[-–](?=[$€£¥₹.\d])|(?<=[$€£¥₹])-|\bnegative\ )?
         (?P<currency>[$€£¥₹])?
         (?<![A-Za-z^\d])(?<![A-Za-z]_)(?<!\^\{{)(?<!\^-)(?<!\^\{{-)
         (?: (?:(?P<whole>\d{{1,9}})\ (?=\d\d?/))?
             (?P<numerator>\d{{1,30}})\ ?/\ ?(?P<denominator>\d{{1,30}})(?![.,]?\d)
           | (?P<glyph_whole>\d{{0,9}})\ ?(?P<glyph>[¼-¾⅐-⅞])
           | (?P<decimal>(?:\d{{1,3}}(?:,\d\d(?=,))*(?:,\d\d\d(?!\d))+|\d{{1,100}})(?:\.\d{{1,100}})?
                       | (?<![.\w])\.\d{{1,100}})
             (?:(?:e|\ ?[x×*]\ ?10\^\{{?)(?P<power>[-+]?\d{{1,3}})\}}?)? )
         (?!\d|\.\d{{101}}|(?:st|nd|rd|th)\b|(?:\.\d+)?(?-i:[A-Z])\d)
         (?:\ (?P<scale>{SCALE_WORD})\b | (?(currency)(?P<short_scale>k|mn?|bn?)\b) )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# \frac{1}{2} or \frac12, with the digit of any whole part before it.
_LATEX_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac ?(?:\{ ?(-?[\d.]+) ?\}\{ ?([\d.]+) ?\}|(\d)(\d))")

# A comma that cannot mark thousands, as in 3,5 and 0,125. It is not one in a list, or in a pair such as (2,5).
_DECIMAL_COMMA = re.compile(
    r"(?<![\d,.])(?![(\[]-?\d+,\d+[)\]])((?:[(\[]-?|(?<![(\[]))(?:\d{1,3}(?:,\d{3})+|0(?=,\d{3})|\d+)),"
    r"((?<=\b0,)\d+|\d\d?|\d{4,})(?![,.]?\d)"
)
# 2.400.000 or 1.200,50. The groups are the whole part and any decimals.
_DOTTED_THOUSANDS = re.compile(r"(?<![\d.,])([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?(?![.,]?\d)")
# A mark of thousands other than a plain comma: 12{,}600, 12'600, or a thin or no-break space.
_OTHER_THOUSANDS_MARK = re.compile(r"(?<=\d)(?:\{,\}|[\u2009\u202f\u00a0'])(?=\d{3}(?!\d))")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,/])\d{1,3}(?: \d{3})+(?![\d/])")  # 1 250 000
_ARABIC_MARKS = str.maketrans("٫٬", ".,")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
# A root, a function, pi or the imaginary unit.
_SYMBOL = r"(?:\\(?:sqrt|pi|ln|log|sin|cos|tan)(?![a-z])|[π√]|sqrt\b|pi\b|i\b(?![. ']\w))"
# After a number, these make it part of a larger value: a symbol (3√2, 1 + π), a power (2^5, but not 90^\circ),
# or the rest of a fraction in words.
_EXPRESSION_AFTER = re.compile(
    rf"(?! i\b) ?(?:[-+×*/÷] ?[\d.]* ?)?{_SYMBOL}|\^(?! ?\{{?(?:\\circ|\\?o\b|°|st|nd|rd|th|\\prime))"
    r"|(?:[eE]| ?[x×*] ?10\^\{?)[-+]?\d"
    rf"|{GOES_ON_AS_FRACTION}"
)
# And these do so before it: a root or function (√5), a symbol with an operator (π/4), an open \frac, or "three point".
_EXPRESSION_BEFORE = re.compile(
    rf"(?:(?:\\sqrt(?:\[\d\])?|√|\bsqrt|\\(?:ln|log|sin|cos|tan))[ {{(]*|{_SYMBOL}(?:[{{(]?\d+[}})]?)? ?[-+/] ?"
    rf"|(?i:\b(?:{WORD}) point )"
    r"|\\[dt]?frac\{(?:(?:[^{}]|\{[^{}]*\})*\}\{)?(?:[^{}]|\{[^{}]*\})*)$"
)


class Numeral(NamedTuple):
    """A number that was found in a text, and its place there."""

    value: str  # as a canonical decimal
    start: int
    end: int
    scale: int = 1  # of a word such as million, which the value includes


def join_digits(text: str) -> str:
    """Rewrite numbers as plain English has them, from the ways of LaTeX, typographers and other languages."""
    if not text.isascii():
        text = _with_ascii_digits(text)
    text = _OTHER_THOUSANDS_MARK.sub(",", text)
    text = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", ","), text)
    text = _DECIMAL_COMMA.sub(r"\1.\2", text.replace("{,}", ","))
    text = without_dotted_thousands(text, certain=False)
    text = _LATEX_FRACTION.sub(_plain_fraction, text)
    return text.replace(r"\times", "×").replace(r"\cdot", "×").replace(r"\approx", "≈")


def _with_ascii_digits(text: str) -> str:
    """Rewrite the digits and marks of other scripts, and superscripts."""
    text = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text)
    return with_carets(text.translate(_ARABIC_MARKS))


def with_carets(text: str) -> str:
    """Rewrite superscripts, such as that of 10⁻³, in the form 10^{-3}."""
    return re.sub(r"[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda power: "^{" + power[0].translate(_SUPERSCRIPTS) + "}", text)


def _plain_fraction(match: re.Match[str]) -> str:
    whole, numerator, denominator, unbraced_numerator, unbraced_denominator = match.groups()
    fraction = f"{numerator or unbraced_numerator}/{denominator or unbraced_denominator}"
    return f"{whole} {fraction}" if whole else fraction


def without_dotted_thousands(text: str, *, certain: bool) -> str:
    """Rewrite 2.400.000 and 1.200,50; and 2.400 too, if it is `certain` that dots mark thousands."""

    def rewritten(match: re.Match[str]) -> str:
        whole, decimals = match.groups("")
        could_be_decimal_point = not decimals and whole.count(".") == 1
        if could_be_decimal_point and not certain:
            return match[0]
        digits = whole.replace(".", "")
        return f"{digits}.{decimals}" if decimals else digits

    return _DOTTED_THOUSANDS.sub(rewritten, text)


def is_in_expression(text: str, numeral: Numeral) -> bool:
    """Whether the number is only a part of a value, as in a root, a power or a multiple of pi."""
    if _EXPRESSION_AFTER.match(text, numeral.end):
        return True
    return bool(_EXPRESSION_BEFORE.search(text_before(text, numeral.start, 60)))


def in_digits(text: str) -> list[Numeral]:
    """Find the numbers that are written in digits, in order. A fraction over zero is none."""
    numerals = []
    for match in _DIGITS.finditer(text):
        if match["denominator"] and int(match["denominator"]) == 0:
            continue
        scale_word = match["scale"] or match["short_scale"] or ""
        scale = _ALL_SCALES.get(scale_word.lower(), 1)
        signed_scale = -scale if match["minus"] else scale
        value = _magnitude(match) * signed_scale
        numerals.append(Numeral(canonical_decimal(value), *match.span(), scale))
    return numerals


def _magnitude(match: re.Match[str]) -> Fraction:
    """Return the value of a match of `_DIGITS`, before its sign and scale."""
    if match["denominator"]:
        fraction = Fraction(int(match["numerator"]), int(match["denominator"]))
        return int(match["whole"] or 0) + fraction
    if match["glyph"]:
        fraction = Fraction(unicodedata.numeric(match["glyph"])).limit_denominator(10)
        return int(match["glyph_whole"] or 0) + fraction
    mantissa = Fraction(match["decimal"].replace(",", ""))
    return mantissa * Fraction(10) ** int(match["power"] or 0)


def in_words(text: str) -> list[Numeral]:
    """Find the whole numbers that are spelled out in English, in order."""
    return [Numeral(str(value_of_words(match[0])), *match.span()) for match in SPELLED.finditer(text)]


def canonical_decimal(value: Fraction) -> str:
    """Write the value as a plain decimal. A fraction that never ends gets enough digits to tell it from any other."""
    if value.denominator == 1:
        return str(value.numerator)
    digits = max(len(str(value.numerator)), len(str(value.denominator)))
    terminates = 10 ** value.denominator.bit_length() % value.denominator == 0  # its only prime factors are 2 and 5
    precision = 5 * digits if terminates else max(16, 2 * digits + 2)
    context = Context(prec=precision)
    quotient = context.divide(value.numerator, value.denominator)
    return f"{context.normalize(quotient):f}"
