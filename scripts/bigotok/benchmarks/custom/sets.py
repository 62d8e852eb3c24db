"""Gold answers that are sets, of which every entry is needed and no other."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from bigotok.benchmarks.custom.options import LETTER, folded, list_literal

NONE = "none"  # the empty set
_SEPARATORS = re.compile(r"[,;|]")


def set_entries(text: str, names: Sequence[str] = (), separator: str | None = None) -> list[str]:
    """The entries of a set that is written as one value. `names` are its options or labels, if they are known."""
    known = set(map(folded, names))
    if folded(text) in known:
        return [text]
    if (listed := list_literal(text)) is not None:
        return listed
    if folded(text) == NONE:
        return []
    if names and not separator and re.fullmatch(r"(?:\(?[A-Z]\)?(?:[ ,;|]|and)*)+", text):
        return (
            re.findall(r"[A-Z]", text)
            if not known & set(folded(text).replace(",", " ").split())
            else _split(text, None)
        )
    return _split(text, separator)


def set_gold(entries: Sequence[str], choices: Sequence[str]) -> str:
    """A set as an item has it: its labels, or its options' letters, in the order of the choices."""
    if not choices:
        return open_set(entries) or NONE
    labels = list(map(folded, choices))
    if all(folded(entry) in labels for entry in entries):
        return joined([labels.index(folded(entry)) for entry in entries], choices)
    letters = [match[1].upper() for entry in entries if (match := LETTER.fullmatch(entry))]
    if len(letters) < len(entries) or not set(letters) <= set(ascii_uppercase[: len(choices)]):
        raise ValueError(f"the gold {', '.join(entries)} must name some of the choices, all by letter or all by text")
    return joined(list(map(ascii_uppercase.index, letters)), ascii_uppercase)


def joined(indexes: Sequence[int], names: Sequence[str]) -> str:
    return ", ".join(names[index] for index in sorted(set(indexes))) or NONE


def open_set(entries: Sequence[str]) -> str:
    """The form of a set that has no list of labels."""
    return ", ".join(sorted(set(map(folded, entries)) - {""}))


def looks_like_sets(texts: Sequence[str]) -> str | None:
    """A value that seems to list several labels: its entries are short, and recur in other combinations."""
    combinations = {tuple(map(folded, _split(text, None))): text for text in texts}
    entries = Counter(entry for combination in combinations for entry in set(combination))
    recurring = {entry for entry, count in entries.items() if count > 1}
    several = [combination for combination in combinations if len(combination) > 1]
    made_of_labels = [combination for combination in several if recurring & set(combination)]
    if not made_of_labels or 2 * len(made_of_labels) < len(several) or max(map(len, entries)) > 80:
        return None
    return combinations[made_of_labels[0]]


def _split(text: str, separator: str | None) -> list[str]:
    parts = text.split(separator) if separator else _SEPARATORS.split(text)
    return [part.strip() for part in parts if part.strip()]
