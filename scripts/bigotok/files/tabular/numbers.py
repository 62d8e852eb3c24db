"""Numbers as a table's author wrote them. Whether a comma marks decimals is settled by the table as a whole."""

import re
from collections.abc import Iterable
from decimal import Decimal

from bigotok.errors import BigotokError
from bigotok.files.text import FULL_WIDTH

_UNITS = re.compile(r"US\$|[$€£¥₹%]|\b(?:USD|EUR|GBP)\b")
_SIGNED = re.compile(r"(?P<sign>[-+−–]?) ?(?P<digits>[\d.,' ’]*\d\.?)(?P<power>[eE][-+]?\d{1,2})?")
_FORMS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d(?=,))*(?:[,' ’]\d{3})+)(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ’]\d{3})+)(?:,\d+)?"),
}


def readings(text: str) -> dict[str, Decimal]:
    """The text's value under each decimal mark that can read it. A currency or percent sign is ignored."""
    bare = " ".join(_UNITS.sub("", text.translate(FULL_WIDTH)).split()) if len(text) < 100 else ""
    if negative := re.fullmatch(r"\((.*)\)|(.*\d)-", bare):  # as accountants write it
        bare = f"-{''.join(negative.groups('')).strip()}"
    if not (number := _SIGNED.fullmatch(bare)):
        return {}
    sign = "-" * (number["sign"] not in "+")
    power = number["power"] or ""
    return {
        mark: Decimal(sign + re.sub(rf"[^\d{mark}]", "", number["digits"]).replace(",", ".") + power)
        for mark, form in _FORMS.items()
        if form.fullmatch(number["digits"])
    }


def decimal_mark(values: Iterable[tuple[str, str]], semicolons: bool, cure: str) -> str:
    """The decimal mark that these (place, text) pairs use. If it is ambiguous, raises an error that ends in `cure`."""
    witnesses: dict[str, tuple[str, str]] = {}
    doubtful = None
    for place, text in values:
        found = readings(text)
        if len(found) == 1:
            witnesses.setdefault(next(iter(found)), (place, text))
        elif len(set(found.values())) > 1 and (semicolons or "," in text):
            doubtful = doubtful or (place, text)
    if len(witnesses) > 1:
        (_, point) = witnesses["."]
        (place, comma) = witnesses[","]
        raise BigotokError(
            f"{place}: '{comma}' has a decimal comma, and '{point}' a decimal point. Use one throughout."
        )
    if doubtful and not witnesses:
        raise BigotokError(f"{doubtful[0]}: in '{doubtful[1]}' the mark could be for thousands or decimals. {cure}")
    return next(iter(witnesses), ".")


def canonical_number(value: Decimal) -> str:
    text = f"{value:zf}"
    return text.rstrip("0").rstrip(".") if "." in text else text
