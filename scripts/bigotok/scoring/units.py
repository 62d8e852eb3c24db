"""Whether two mathematical answers state units that conflict. No unit is converted, and one may be left out."""

import re

# Each entry has one unit's spellings, and the first is its name. A plural loses its "s" first: hence "inche".
_SPELLINGS = (
    "mm millimeter millimetre", "cm centimeter centimetre", "m meter metre", "km kilometer kilometre",
    "in inch inche", "ft foot feet", "yd yard", "mi mile", "mg milligram", "g gram", "kg kilogram", "lb pound",
    "oz ounce", "ml milliliter millilitre", "l liter litre", "gal gallon", "ms millisecond", "s sec second",
    "min minute", "h hr hour", "day", "week", "month", "yr year", "deg degree circ °", "rad radian",
    "dollar usd $", "cent ¢", "percent %", "am", "pm", "2 square sq squared ²", "3 cubic cu cubed ³", "per /",
)  # fmt: skip
_UNIT_BY_SPELLING = {spelling: entry.split()[0] for entry in _SPELLINGS for spelling in entry.split()}
_UNITS = set(_UNIT_BY_SPELLING.values())
_EXPANDED = {"mph": "mi per h", "kph": "km per h", "units": "", "unit": ""}
_TEXT = re.compile(r"\\(?:text\w*|mbox|mathrm)\s*\{([^{}]*)\}")
# What follows the last value: words, signs of units, and their powers.
_TRAILING = re.compile(r"(?<=[\d})])(?:[A-Za-z\s.°%¢$/²³]|(?<=[A-Za-z ])\^\{?[23]\}?)+$")


def units_conflict(first: str, second: str) -> bool:
    """Whether both state a unit, and they differ by more than spelling or a describing word.

    "5 red balls" agrees with "5 balls", but "12 square cm" conflicts with "12 cm".
    """
    first_words = _unit_words(first)
    second_words = _unit_words(second)
    if not (first_words and second_words):
        return False
    one_holds_other = first_words <= second_words or second_words <= first_words
    differing_words = first_words ^ second_words
    return not one_holds_other or bool(differing_words & _UNITS)


def _unit_words(answer: str) -> set[str]:
    """Return the words of the answer's unit, each in one spelling; an empty set if it states none."""
    tokens = re.findall(r"[a-z]+|[°%¢$/²³23]", _text_after_value(answer))
    words = [word for token in tokens for word in _EXPANDED.get(token, token).split()]
    singular = [word if word in _UNIT_BY_SPELLING else word.removesuffix("s") for word in words]
    is_marked_as_text = _TEXT.search(answer)
    all_are_units = all(word in _UNIT_BY_SPELLING for word in singular)
    if not (is_marked_as_text or all_are_units):  # they may be variables
        return set()
    return {_UNIT_BY_SPELLING.get(word, word) for word in singular}


def _text_after_value(answer: str) -> str:
    """Return what follows the answer's last value, in lower case and without LaTeX."""
    text = _TEXT.sub(r" \1 ", answer)
    text = re.sub(r"\^\{?\\circ\}?", "°", text)
    text = re.sub(r"\\[,;:! ]|~", " ", text).replace("\\%", "%")
    trailing = _TRAILING.search(text[-80:])
    if not trailing:
        return ""
    return re.sub(r"\b([ap])\.m\b", r"\1m", trailing[0].lower())  # a.m. as am
