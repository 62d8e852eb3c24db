"""Gold answers that are sets, of which every entry is needed and no other."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from bigotok.benchmarks.custom.options import LETTER, folded, list_literal

NONE = "none"  # the empty set
_SEPARATORS = re.compile(r"[,;|]")
_LETTER_LIST = re.compile(r"(?:\(?[A-Z]\)?(?:[ ,;|]|and)*)+")  # "AC", "A, C" or "(A) and (C)"


def set_entries(text: str, names: Sequence[str] = (), separator: str | None = None) -> list[str]:
    """Split a set that is written as one value into its entries. `names` are its options or labels, if it has any."""
    folded_names = set(map(folded, names))
    if folded(text) in folded_names:
        return [text]
    entries = list_literal(text)
    if entries is not None:
        return entries
    if folded(text) == NONE:
        return []
    if names and not separator and _LETTER_LIST.fullmatch(text):
        words = set(folded(text).replace(",", " ").split())
        if not words & folded_names:  # or else they are labels in capitals, such as the blood groups "AB, O"
            return re.findall(r"[A-Z]", text)
    return _split(text, separator)


def set_gold(entries: Sequence[str], choices: Sequence[str]) -> str:
    """Return a set as an item's gold: its labels, or its options' letters, in the order of the choices."""
    if not choices:
        return open_set(entries) or NONE
    labels = list(map(folded, choices))
    if all(folded(entry) in labels for entry in entries):
        return joined_set([labels.index(folded(entry)) for entry in entries], choices)
    letters = [match[1].upper() for match in map(LETTER.fullmatch, entries) if match]
    if len(letters) < len(entries) or not set(letters) <= set(ascii_uppercase[: len(choices)]):
        raise ValueError(f"the gold {', '.join(entries)} must name some of the choices, all by letter or all by text")
    return joined_set(list(map(ascii_uppercase.index, letters)), ascii_uppercase)


def joined_set(indexes: Sequence[int], names: Sequence[str]) -> str:
    """Return the names at these indexes, in the order of `names` and with commas between them."""
    return ", ".join(names[index] for index in sorted(set(indexes))) or NONE


def open_set(entries: Sequence[str]) -> str:
    """Return the normal form of a set that has no list of labels: its entries folded, sorted and joined by commas."""
    return ", ".join(sorted(set(map(folded, entries)) - {""}))


def likely_set_among(texts: Sequence[str]) -> str | None:
    """Return a value that seems to list several labels, or None.

    "joy, anger" does if all entries are short, and at least half of the values that have several entries share one
    with another value, such as "joy" or "anger, fear".
    """
    text_by_combination = {tuple(map(folded, _split(text, None))): text for text in texts}
    entry_counts = Counter(entry for combination in text_by_combination for entry in set(combination))
    recurring = {entry for entry, count in entry_counts.items() if count > 1}
    with_several = [combination for combination in text_by_combination if len(combination) > 1]
    with_recurring = [combination for combination in with_several if recurring & set(combination)]
    if not with_recurring or 2 * len(with_recurring) < len(with_several) or max(map(len, entry_counts)) > 80:
        return None
    return text_by_combination[with_recurring[0]]


def _split(text: str, separator: str | None) -> list[str]:
    parts = text.split(separator) if separator else _SEPARATORS.split(text)
    return [part.strip() for part in parts if part.strip()]
