"""Whether two mathematical answers state units that conflict. No unit is converted, and one may be left out."""

import re

_SPELLINGS = (
    "mm millimeter millimetre", "cm centimeter centimetre", "m meter metre", "km kilometer kilometre",
    "in inch inche", "ft foot feet", "yd yard", "mi mile", "mg milligram", "g gram", "kg kilogram", "lb pound",
    "oz ounce", "ml milliliter millilitre", "l liter litre", "gal gallon", "ms millisecond", "s sec second",
    "min minute", "h hr hour", "day", "week", "month", "yr year", "deg degree circ °", "rad radian",
    "dollar usd $", "cent ¢", "percent %", "am", "pm", "2 square sq squared ²", "3 cubic cu cubed ³", "per /",
)  # fmt: skip
_KNOWN = {spelling: spellings.split()[0] for spellings in _SPELLINGS for spelling in spellings.split()}
_EXPANDED = {"mph": "mi per h", "kph": "km per h", "units": "", "unit": ""}
_TEXT = re.compile(r"\\(?:text\w*|mbox|mathrm)\s*\{([^{}]*)\}")
# What follows the last value: words, signs of units, and their powers.
_TRAILING = re.compile(r"(?<=[\d})])(?:[A-Za-z\s.°%¢$/²³]|(?<=[A-Za-z ])\^\{?[23]\}?)+$")


def units_conflict(first: str, second: str) -> bool:
    """Whether both state a unit, and they differ by more than spelling or a describing word."""
    one = _unit_words(first)
    other = _unit_words(second)
    if not (one and other):
        return False
    is_part = one <= other or other <= one
    return not is_part or bool((one ^ other) & set(_KNOWN.values()))


def _unit_words(answer: str) -> set[str]:
    is_marked_as_text = bool(_TEXT.search(answer))
    text = re.sub(r"\^\{?\\circ\}?", "°", _TEXT.sub(r" \1 ", answer))
    text = re.sub(r"\\[,;:! ]|~", " ", text).replace("\\%", "%")
    trailing = _TRAILING.search(text[-80:])
    spelled = re.sub(r"\b([ap])\.m\b", r"\1m", trailing[0].lower()) if trailing else ""
    tokens = re.findall(r"[a-z]+|[°%¢$/²³23]", spelled)
    words = [word for token in tokens for word in _EXPANDED.get(token, token).split()]
    singular = [word if word in _KNOWN else word.removesuffix("s") for word in words]
    if not (is_marked_as_text or all(word in _KNOWN for word in singular)):  # they may be variables
        return set()
    return {_KNOWN.get(word, word) for word in singular}
