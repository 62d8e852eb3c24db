"""Golds for a benchmark that has none: the answers that its `answer_from` cell gave."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from bigotok.benchmarks.dataset import NO_REFERENCE, Item
from bigotok.scoring import exact
from bigotok.scoring.base import NO_ANSWER, Score, majority
from bigotok.scoring.extract import answer_to, narrowed, normalise
from bigotok.scoring.extract.markers import final_text
from bigotok.scoring.replies import Voters, voting_replies, with_opened_traces


def with_reference_answers(items: Sequence[Item], batches: Iterable[pa.Table]) -> list[Item]:
    """Give each item, as its gold, the answer that these calls gave it. Of several repeats, the first counts.

    An item to which they gave no answer is flagged instead.
    """
    voters: dict[str, Voters] = {}
    for calls in with_opened_traces(batches):
        voters |= {item_id: repeats[0] for item_id, repeats in voting_replies(calls).items()}
    with_golds = []
    for item in items:
        replies, weights, _ = voters.get(item.id, Voters([""], []))
        answer = majority([_read_answer(item, reply) for reply in replies], weights).answer
        update = {"gold": answer} if answer else {"flag": NO_REFERENCE}
        with_golds.append(item.model_copy(update=update))
    return with_golds


def _read_answer(item: Item, reply: str) -> Score:
    """Read a reply's answer and vote.

    Free text that states no answer counts whole. Otherwise two replies would agree by sharing a polite last line.
    """
    text = final_text(narrowed(item, reply))
    if not text:
        return NO_ANSWER
    if item.logged:
        return Score(1.0, text, text)
    if item.kind == "freeform":
        return exact.ungraded(item, text)
    answer = answer_to(item, text)
    return NO_ANSWER if answer is None else Score(1.0, answer, normalise(answer, item.kind))
