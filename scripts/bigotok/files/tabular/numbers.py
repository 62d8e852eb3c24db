"""Numbers as a table's author wrote them. Whether a comma marks decimals is settled by the table as a whole."""

import re
from collections.abc import Iterable
from decimal import Decimal

from bigotok.errors import BigotokError
from bigotok.files.text import FULL_WIDTH

_UNITS = re.compile(r"US\$|[$€£¥₹%]|\b(?:USD|EUR|GBP)\b")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\((.*)\)|(.*\d)-")  # (12) or 12-
_SIGNED = re.compile(r"(?P<sign>[-+−–]?) ?(?P<digits>[\d.,' ’]*\d\.?)(?P<power>[eE][-+]?\d{1,2})?")
# The digits that are valid under each decimal mark.
_FORMS = {
    # 1234.5, 1,234.5, 1'234.5, 1 234.5, and India's 12,34,567.5
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d(?=,))*(?:[,' ’]\d{3})+)(?:\.\d*)?"),
    # 1234,5, 1.234,5, 1'234,5 and 1 234,5
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ’]\d{3})+)(?:,\d+)?"),
}


def readings(text: str) -> dict[str, Decimal]:
    """Return the text's value under each decimal mark that can read it. A currency or percent sign is ignored.

    "1,234" gives {".": 1234, ",": 1.234}, "2,5" gives {",": 2.5}, and text that is no number gives {}.
    """
    if len(text) >= 100:
        return {}
    without_units = _UNITS.sub("", text.translate(FULL_WIDTH))
    bare = " ".join(without_units.split())
    if negative := _ACCOUNTANTS_NEGATIVE.fullmatch(bare):
        bare = "-" + "".join(negative.groups("")).strip()
    number = _SIGNED.fullmatch(bare)
    if not number:
        return {}
    sign = "" if number["sign"] in ("", "+") else "-"
    power = number["power"] or ""
    values = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(number["digits"]):
            ungrouped = re.sub(rf"[^\d{mark}]", "", number["digits"])
            values[mark] = Decimal(sign + ungrouped.replace(",", ".") + power)
    return values


def decimal_mark(values: Iterable[tuple[str, str]], semicolons: bool, cure: str) -> str:
    """Return the decimal mark that these (place, text) pairs use. If it is ambiguous, raise an error ending in `cure`.

    A value that only one mark can read, such as "2,5", settles it. "1,234" is ambiguous, and so is "1.234" in a table
    that has `semicolons` between its values.
    """
    proofs: dict[str, tuple[str, str]] = {}  # for each mark, the first value that only it can read
    ambiguous = None
    for place, text in values:
        value_by_mark = readings(text)
        if len(value_by_mark) == 1:
            (mark,) = value_by_mark
            proofs.setdefault(mark, (place, text))
        elif len(set(value_by_mark.values())) > 1 and (semicolons or "," in text):
            ambiguous = ambiguous or (place, text)
    if len(proofs) > 1:
        _, with_point = proofs["."]
        place, with_comma = proofs[","]
        raise BigotokError(
            f"{place}: '{with_comma}' has a decimal comma, and '{with_point}' a decimal point. Use one throughout."
        )
    if ambiguous and not proofs:
        place, text = ambiguous
        raise BigotokError(f"{place}: in '{text}' the mark could be for thousands or decimals. {cure}")
    return next(iter(proofs), ".")


def canonical_number(value: Decimal) -> str:
    """Return the number with no exponent, no trailing zeros and no sign on zero."""
    text = f"{value:zf}"
    return text.rstrip("0").rstrip(".") if "." in text else text
