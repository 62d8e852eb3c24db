"""Finding the labels among answers that people have typed, each in more than one way."""

from collections import Counter
from collections.abc import Sequence

from bigotok.benchmarks.custom.options import WrittenAnswer, folded, label_form
from bigotok.errors import KeyNeededError

_RARER_BY = 4  # a spelling looks like a slip if another is this many times as common


def labels_in(written: Sequence[WrittenAnswer]) -> dict[str, str]:
    """Map each label's normal form to its commonest spelling, in alphabetical order."""
    _refuse_slips(written)
    counts = Counter(text for _, text in written)
    spellings: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], len(text))):
        spellings.setdefault(label_form(text), text)
    return dict(sorted(spellings.items(), key=lambda label: folded(label[1])))


def _refuse_slips(written: Sequence[WrittenAnswer]) -> None:
    """Raise an error if a rare label differs from a common one only in its signs.

    It may be a slip, as `billing?` is, or a label of its own, as `C#` is beside `C`.
    """
    counts = Counter(label_form(text) for _, text in written)
    commonest: dict[str, str] = {}  # by its letters and digits
    for label, count in counts.most_common():
        letters = "".join(filter(str.isalnum, label))
        usual = commonest.setdefault(letters, label)
        if letters and count * _RARER_BY <= counts[usual]:
            place, text = next(answer for answer in written if label_form(answer[1]) == label)
            raise KeyNeededError(
                f"{place}: the rare answer '{text}' may stand for '{usual}'. Correct it; or, if they are two "
                "labels, list all of the labels in `labels`.",
                keys=["labels"],
            )
