"""An output that only repeats itself is stopped, and no other."""

import gzip
import json
import random

import pytest

from bigotok.backends.chat import Chat
from bigotok.backends.engine import Prompt, Sequence
from bigotok.backends.loops import first_loop
from bigotok.backends.model import Model
from bigotok.backends.model_files import model_folder, resolve
from bigotok.calls.completion import Request
from bigotok.study.protocols import PROTOCOLS
from support.needs import SMOL, shared


@pytest.mark.parametrize(("period", "stopped_at"), [(1, 80), (5, 80), (16, 80), (50, 216), (256, 1040), (257, None)])
def test_a_loop_is_stopped_after_four_rounds_and_64_tokens(period, stopped_at):
    assert first_loop([*range(1000, 1010), *list(range(period)) * 200]) == stopped_at


def test_three_rounds_or_rounds_that_differ_are_no_loop():
    assert first_loop([*list(range(40)) * 3, *range(100, 300)]) is None
    assert first_loop([token for step in range(30) for token in (100 + step, *range(40))]) is None


def test_a_loop_is_found_when_its_round_repeats_a_part_of_itself():
    assert first_loop([*range(35), 99, *range(35), 98] * 9) == 288


@pytest.mark.parametrize(("protocol", "reason"), [("standard", "loop"), ("paper", "length")])
def test_generation_stops_at_the_first_loop_only_under_the_standard_protocol(tiny_model, protocol, reason):
    rng = random.Random(0)
    chat = Chat(tiny_model, Model(id="m"))
    ids = rng.choices(range(70, 90), k=30) + rng.choices(range(70, 90), k=21) * 20
    sequence = Sequence(Request({}, (), 300, PROTOCOLS[protocol].stops("bbh", "vanilla_io")), Prompt((), 0, False))
    while not (sequence.output and chat.finish_reason(sequence)):
        sequence.output.append(ids[len(sequence.output)])
    expected_length = first_loop(ids) if reason == "loop" else 300
    assert chat.finish_reason(sequence) == reason
    assert len(sequence.output) == expected_length


@pytest.mark.slow
def test_no_recorded_reply_that_reaches_the_right_answer_is_cut():
    rows = []
    for name in ("direct", "cot"):
        with gzip.open(shared(f"recorded/bbh-codex/{name}.jsonl.gz")) as file:
            rows += map(json.loads, file)
    model = Model(id=SMOL)
    tokenizer = Chat(model_folder(model, resolve(model), weights=False), model).tokenizer
    encoded = tokenizer([row["response"] for row in rows], add_special_tokens=False).input_ids
    cut = [row for row, ids in zip(rows, encoded, strict=True) if first_loop(ids)]
    assert len(cut) > 20
    for row in cut:
        answer = row["response"].rpartition("So the answer is ")[2].strip(" .\n")
        assert answer != row["gold"]
