"""A quick version of the simulation with hazards that `make benchmark-verdicts` runs in full."""

import numpy as np
import pytest

from bench.hazard_rates import answers_of, wrong_shares
from bench.hazards import HAZARDS
from bench.questions import PICK_AT_THE_GATE
from bench.verdicts import winner_dropped
from bigotok.decision.pair import ERROR


@pytest.fixture(scope="module")
def answers():
    """Those of studies in which each hazard is alone three times, and then with two others."""
    rng = np.random.default_rng(0)
    alone = [(name,) for name in HAZARDS] * 3
    triples = [
        tuple(names) for _ in range(12) for names in np.resize(rng.permutation(list(HAZARDS)), (len(HAZARDS) // 3, 3))
    ]
    return answers_of(alone + triples)


def test_no_hazard_makes_a_command_confidently_wrong_more_than_one_time_in_ten(answers):
    shares = wrong_shares(answers[answers.command != PICK_AT_THE_GATE], 1, ["command"])
    assert len(shares) == 3 * len(HAZARDS)
    assert shares[shares > ERROR].to_dict() == {}


def test_every_question_is_decided_in_some_studies_despite_hazards(answers):
    assert answers.groupby(["command", "question"]).is_confident.any().all()


def test_the_gate_passes_every_replacement_that_is_recommended(answers):
    picks = answers[answers.command == PICK_AT_THE_GATE]
    assert len(picks) > 30
    assert picks[picks.is_wrong].study.tolist() == []


def test_a_race_seldom_drops_the_winner_for_a_rival_whose_long_replies_it_has_not_seen():
    assert winner_dropped(20, target=60) <= ERROR
