"""Each item's score, from the votes of its replies, and the range of a score that is not known."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from bigotok.benchmarks.dataset import NO_REFERENCE, Item
from bigotok.scoring.base import NO_ANSWER, Score, Scorer
from bigotok.scoring.replies import Voters, parses_as_it_stands
from bigotok.scoring.review_columns import REVIEW_FIELDS, reviewed_reply
from bigotok.scoring.vote import winners


def score_columns(
    items: Sequence[Item],
    voters: Sequence[list[Voters]],
    scorers: Mapping[str, Scorer],
    scoring: str,
    capped_calls: Mapping[tuple[str, int], int],
    *,
    fractional: bool,
) -> dict[str, list[Any]]:
    """Return each item's score under every scoring, and its answer and ballots under `scoring`.

    `voters`, and the lists that are made of it, are indexed by item and then by repeat. `capped_calls` counts the calls
    that were cut off at a cap which the study did not choose, by item and repeat.
    """
    as_stored = _credit if fractional else _is_right
    ballots = {}
    winning = {}
    for scorer in set(scorers.values()):
        ballots[scorer] = [_score_ballots(scorer, item, repeats) for item, repeats in zip(items, voters, strict=True)]
        winning[scorer] = _winning_scores(ballots[scorer], voters)

    columns: dict[str, list[Any]] = {}
    for name, scorer in scorers.items():
        means = [sum(score.value for score in repeats) / len(repeats) for repeats in winning[scorer]]
        columns[f"correct_{name}"] = list(map(as_stored, means))

    own_ballots = ballots[scorers[scoring]]
    own_winners = winning[scorers[scoring]]
    ranges = []
    for item, item_ballots, item_winners, item_voters in zip(items, own_ballots, own_winners, voters, strict=True):
        is_capped = [
            _could_be_overturned(scores, repeat_voters, capped_calls.get((item.id, repeat), 0))
            for repeat, (scores, repeat_voters) in enumerate(zip(item_ballots, item_voters, strict=True))
        ]
        ranges.append(_range_of_score(item_winners, is_capped))
    if items[0].marks is not None:
        reviewed = []
        for item, (first, *_), (scores, *_), (winner, *_) in zip(items, voters, own_ballots, own_winners, strict=True):
            reviewed.append(reviewed_reply(item, first.replies[scores.index(winner)], winner, scorers[scoring]))
        for field, values in zip(REVIEW_FIELDS, zip(*reviewed, strict=True), strict=True):
            columns[field.name] = list(values)
    return columns | {
        "correct": columns[f"correct_{scoring}"],
        "correct_low": [low for low, _ in ranges],
        "correct_high": [high for _, high in ranges],
        "correct_by_repeat": [[_credit(score.value) for score in repeats] for repeats in own_winners],
        "in_prose": list(map(_share_in_prose, items, voters, own_ballots, own_winners)),
        "answer": list(map(_first_answer, voters, own_winners)),
        "ballots": [[score.vote for score in chain(*repeats)] for repeats in own_ballots],
        "ballots_correct": [[as_stored(score.value) for score in chain(*repeats)] for repeats in own_ballots],
        "ballots_weight": [[weight for repeat in repeats for weight in repeat.weights] or None for repeats in voters],
        "ballots_repeat": list(map(_repeat_of_each_ballot, own_ballots)),
    }


def _score_ballots(scorer: Scorer, item: Item, repeats: list[Voters]) -> list[list[Score]]:
    """Score each reply that votes on the item, in each of its repeats."""
    ballots = []
    for voters in repeats:
        is_scored = item.flag != NO_REFERENCE and not voters.is_refused
        ballots.append([scorer.score(item, reply) if is_scored else NO_ANSWER for reply in voters.replies])
    return ballots


def _winning_scores(ballots: Sequence[list[list[Score]]], voters: Sequence[list[Voters]]) -> list[list[Score]]:
    """Return the score that wins each repeat of each item."""
    votes = [[score.vote for score in scores] for scores in chain(*ballots)]
    places = iter(winners(votes, [repeat.weights for repeat in chain(*voters)]))
    return [[scores[next(places)] for scores in repeats] for repeats in ballots]


def _first_answer(repeats: Sequence[Voters], winning: Sequence[Score]) -> str | None:
    """Return the answer of the item's first repeat that was not refused."""
    return next((score.answer for voters, score in zip(repeats, winning, strict=True) if not voters.is_refused), None)


def is_in_prose(item: Item, reply: str, score: Score) -> float | None:
    """Return 1 if the reply's JSON had to be dug out of other text, or else 0. None if it gave no JSON answer.

    An `answer_pattern` says that the user's program digs too.
    """
    if item.kind != "json" or score.answer is None or (item.rules and item.rules.answer_pattern):
        return None
    return float(not parses_as_it_stands(reply))


def _share_in_prose(item: Item, voters: list[Voters], ballots: list[list[Score]], winning: list[Score]) -> float | None:
    """Return the share of the item's repeats whose winning reply has its JSON in prose."""
    if item.kind != "json":
        return None
    marks = []
    for repeat, scores, winner in zip(voters, ballots, winning, strict=True):
        marks.append(is_in_prose(item, repeat.replies[scores.index(winner)], winner))
    return None if set(marks) == {None} else marks.count(1) / len(marks)


def _could_be_overturned(scores: Sequence[Score], voters: Voters, capped_calls: int) -> bool:
    """Return whether the vote could have gone otherwise, had the calls that were cut off run to their end.

    Each of them could take a vote from the winner, and give it to the runner-up. Any could turn a weighted vote.
    """
    if not capped_calls or voters.is_refused:
        return False
    tallies = Counter(score.vote for score in scores if score.vote is not None)
    most, next_most, *_ = sorted([*tallies.values(), 0, 0], reverse=True)
    return bool(voters.weights) or most - next_most <= 2 * capped_calls


def _range_of_score(repeats: Sequence[Score], is_capped: Sequence[bool]) -> tuple[float | None, float | None]:
    """Return the least and the most that an item's score can be, or None twice if it is known."""
    known = [score.value for score, capped in zip(repeats, is_capped, strict=True) if not capped]
    known = [value for value in known if not math.isnan(value)]
    unknown_repeats = len(repeats) - len(known)
    if not unknown_repeats:
        return None, None
    return sum(known) / len(repeats), (sum(known) + unknown_repeats) / len(repeats)


def _repeat_of_each_ballot(repeats: Sequence[Sequence[Score]]) -> list[int] | None:
    if len(repeats) == 1:
        return None
    return [repeat for repeat, scores in enumerate(repeats) for _ in scores]


def _credit(value: float) -> float | None:
    return None if math.isnan(value) else value


def _is_right(value: float) -> bool:
    return value == 1
