"""Whole numbers that are spelled out in English: their patterns and their values."""

import re

_UNITS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORD_VALUES = dict(zip(["zero", *_UNITS, *_TEENS], range(20), strict=True))
_WORD_VALUES |= zip(_TENS, range(20, 100, 10), strict=True)
SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

WORD = "|".join(sorted(_WORD_VALUES, key=len, reverse=True))  # "sixteen" is tried before "six"
SCALE_WORD = "|".join(SCALES)
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})[ -]?(?:{'|'.join(_UNITS)})|{WORD})\b"
_GROUP = rf"(?:{_UNDER_100}|a(?= (?:{SCALE_WORD})))(?:[ -]hundred\b(?:(?: and |[ -]){_UNDER_100})?)?"
# One number: "twenty-one", "a thousand", "minus one hundred and five". Words that cannot continue it begin another,
# as in "five five-dollar bills" and "between two thousand and three thousand".
SPELLED = re.compile(
    rf"\b(?:(?:minus|negative) )?{_GROUP}"
    rf"(?:[ -](?P<scale>thousand|(?:m|b|tr)illion)\b(?:(?: and |,? |-){_GROUP}(?![ -](?P=scale)))?){{0,4}}"
    rf"(?![ -](?:{SCALE_WORD})\b)",
    re.IGNORECASE,
)
# Any run of number words, whether or not it is one number. The paper's extractor reads these.
RUN_OF_WORDS = re.compile(
    rf"\b(?:(?:minus|negative) )?(?:{WORD}|an? (?={SCALE_WORD}))"
    rf"(?:(?:[ -]?|(?:(?<=hundred)|(?<=thousand)) and )(?:{WORD}|{SCALE_WORD})){{0,20}}\b",
    re.IGNORECASE,
)
_DENOMINATOR = "third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
# What shows that a whole number only begins a value: "one-third", "two fifths", "two and a half", "three point five".
GOES_ON_AS_FRACTION = (
    rf"(?i: and a half\b|(?<=[a-z]) point (?:{WORD})\b|(?<=one)[ -](?:half|{_DENOMINATOR})\b"
    rf"|(?<=[a-z])(?:[ -](?:{_DENOMINATOR})s|-quarters?)\b)"
)


def value_of_words(text: str) -> int:
    """Return the value of a match of `SPELLED` or `RUN_OF_WORDS`."""
    text = text.lower()
    total = 0
    group = 0  # the value of the words since the last scale of a thousand or more
    for word in re.findall(rf"{SCALE_WORD}|{WORD}", text):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total += (group or 1) * SCALES[word]
            group = 0
        else:
            group += _WORD_VALUES[word]
    sign = -1 if text.startswith(("minus", "negative")) else 1
    return sign * (total + group)
