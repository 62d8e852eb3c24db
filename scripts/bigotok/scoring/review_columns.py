"""The columns that a cell's scored items gain if its benchmark has `reviews`."""

import math
from typing import NamedTuple

import pyarrow as pa

from bigotok.benchmarks.dataset import Item
from bigotok.benchmarks.review_sheet import key_of, shown
from bigotok.files.hashing import digest
from bigotok.scoring.base import Score, Scorer
from bigotok.scoring.extract.markers import final_text

REVIEW_FIELDS = [
    pa.field("review_reply", pa.string()),
    pa.field("review_answer", pa.string()),
    pa.field("review_mark", pa.float64()),
    pa.field("review_prediction", pa.float64()),
]
_THE_REFERENCES = "the reference's"


class ReviewedReply(NamedTuple):
    """An item's values for `REVIEW_FIELDS`, from the reply that won its first repeat."""

    reply: str  # as the sheet shows it
    answer: str  # equal for replies that are surely both right or both wrong
    mark: float | None  # the person's
    prediction: float  # the judge's, or 0. Only its difference between two cells counts


def reviewed_reply(item: Item, reply: str, score: Score, scorer: Scorer) -> ReviewedReply:
    text = shown(final_text(reply))
    prediction = 0.0
    if scorer.name != "judge":
        answer = _THE_REFERENCES if score.value == 1 else digest(score.vote or text)[:16]
    elif scorer.preference and item.logged:
        answer = digest(score.vote or text)[:16]
        prediction = scorer.preference(item, reply)
    else:
        answer = key_of(text)  # a rubric may look at more than the answer
        prediction = score.value
    mark = (item.marks or {}).get(key_of(text))
    return ReviewedReply(text, answer, mark, 0.0 if math.isnan(prediction) else prediction)
