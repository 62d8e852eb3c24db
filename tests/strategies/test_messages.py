"""A strategy's `messages`, its `response_format` and `tools`, and a model's own strategies."""

import json

import pytest

from bigotok import score
from bigotok.errors import BigotokError
from bigotok.scoring.json import field_results
from bigotok.study.reader import read_study
from support.endpoint import Server, response
from support.scripted import Pipeline, Scripted, write_study

TURNS = [
    {"role": "developer", "content": 'Tier: {{tier}}. Reply as {"label": {"a": 1}}, not {tier}.\n'},
    {"role": "user", "content": "{{ Ticket Text }}"},
]
ROWS = "Ticket Text,tier,label\nCharged {{ tier }} twice \\1,gold,billing\nIt crashes,free,bug\n"
BENCHMARKS = {"b": {"path": "t.csv", "exemplars": 0}}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t.csv").write_text(ROWS)
    return tmp_path


def requests_sent(folder, strategy):
    backend = Scripted(lambda request: "billing\nQ: and more")
    Pipeline(folder, benchmarks=BENCHMARKS, strategies=[{"prod": strategy}]).generate(backend)
    return backend.requests


@pytest.mark.parametrize("file", [None, "prod.json", "prod.yaml"])
def test_messages_are_sent_as_written_with_each_column_put_in_once(folder, file):
    if file:
        (folder / file).write_text(json.dumps(TURNS), encoding="utf-16")
    request = requests_sent(folder, {"messages": file or TURNS})[0]
    assert list(request.messages) == [
        {"role": "developer", "content": 'Tier: gold. Reply as {"label": {"a": 1}}, not {tier}.\n'},
        {"role": "user", "content": "Charged {{ tier }} twice \\1"},
    ]
    assert request.stops.strings == ()


def test_a_text_file_is_one_users_turn(folder):
    (folder / "prod.txt").write_bytes(b"Sort this:\r\n{{ ticket_text }}")
    request = requests_sent(folder, {"messages": "prod.txt"})[1]
    assert request.messages == ({"role": "user", "content": "Sort this:\nIt crashes"},)


def test_the_columns_of_the_messages_stand_in_for_a_question_that_cannot_be_guessed(folder):
    (folder / "t.csv").write_text(ROWS.replace("Ticket Text", "blurb"))
    assert len(requests_sent(folder, {"messages": [{"role": "user", "content": "{{ blurb }}"}]})) == 2


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ([{"role": "user", "content": "{{ teir }}"}], r"strategies.prod.messages\): .*no column is named 'teir'"),
        ([{"role": "user", "content": "{{ tier | upper }}"}], "no column is named 'tier | upper'"),
        ([{"role": "user", "content": "Hello"}], "every item would get the same prompt"),
        ([{"role": "usr", "content": "{{ tier }}"}], "message 1 in it must have a `role`"),
        ("missing.yaml", "cannot read .*missing.yaml"),
    ],
)
def test_messages_that_cannot_be_sent_are_refused_when_the_study_is_read(folder, messages, message):
    with pytest.raises(BigotokError, match=message):
        read_study(write_study(folder, benchmarks=BENCHMARKS, strategies=[{"prod": {"messages": messages}}]))


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"prompt": "For {tier}: {question}"}, r"prod.prompt\): {tier} would be sent as it stands.*`messages`"),
        ({"prompt": "For {{ tier }}: {question}"}, "{{ tier }} would be sent as it stands.*`messages`"),
        ({"prompt": "Sort {{question}}"}, "{{question}} would be sent"),
        ({"prompt": "{question}", "system": "For {{ user.tier }}."}, r"prod.system\): {{ user.tier }} would be sent"),
        ({"prompt": "{question}", "system": "For {question}"}, "{question} would be sent"),
        ({"prompt": "{question}", "system": "prompts/prod.txt"}, "the name 'prompts/prod.txt' would be sent"),
        ({"prompt": "{question}", "system": "t.csv"}, "the name 't.csv' would be sent"),
        ({"messages": [{"role": "system", "content": "file://a.md"}, TURNS[1]]}, "the name 'file://a.md' would be"),
        ({"messages": [{"role": "user", "content": "{{ tier }} {{ label }}"}]}, "'label', which holds the answer"),
    ],
)
def test_a_prompt_that_would_not_ask_what_was_meant_is_refused(folder, strategy, message):
    with pytest.raises(BigotokError, match=message):
        read_study(write_study(folder, benchmarks=BENCHMARKS, strategies=[{"prod": strategy}]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"instruction": "sort.txt"}, "the name 'sort.txt' would be sent"),
        ({"instruction": "The tier is {{ tier }}."}, "{{ tier }} would be sent as it stands"),
        ({"template": "{ticket_text} from {{ tier }}"}, "Write {tier} for that column"),
        ({"template": "{ticket_text} {label}", "answer": "label"}, "'label', which holds the answer"),
        ({"question": ["ticket_text", "label"], "answer": "label"}, "'label', which holds the answer"),
        ({"question": ["ticket_text", "tier"], "rationale": "tier"}, "'tier', which is taken for the worked answer"),
    ],
)
def test_a_benchmark_that_would_not_ask_what_was_meant_is_refused(folder, keys, message):
    with pytest.raises(BigotokError, match=message):
        read_study(write_study(folder, benchmarks={"b": BENCHMARKS["b"] | keys}))


def test_latex_json_and_a_long_system_message_are_sent_as_they_stand(folder):
    prompt = r'Put it in \boxed{x} or {"a": {"b": 1}}: '
    system, user = requests_sent(folder, {"prompt": prompt + "{question}", "system": "Be brief. " * 900})[0].messages
    assert system["content"] == "Be brief. " * 900
    assert user["content"].startswith(prompt)


SCHEMA = {"type": "object", "properties": {"z": {"type": ["integer", "null"]}, "key": {"enum": ["007"]}}}
TOOLS = [{"type": "function", "function": {"name": "route", "parameters": SCHEMA, "strict": True}}]


def test_tools_reach_the_endpoint_unchanged_and_their_call_is_checked_field_by_field(folder):
    (folder / "t.jsonl").write_text(json.dumps({"question": "Which?", "answer": {"z": 1, "key": "007"}}))
    call = {"id": "c1", "type": "function", "function": {"name": "route", "arguments": '{"z": 2, "key": "007"}'}}
    with Server(lambda body: response(None, "tool_calls", tool_calls=[call])) as server:
        pipeline = Pipeline(
            folder,
            models={"m": {"id": "m", "base_url": server.url}},
            benchmarks={"b": {"path": "t.jsonl"}},
            strategies=[{"answer_only": {"tools": TOOLS, "tool_choice": "required"}}],
        )
        pipeline.generate()
    assert json.dumps(server.bodies[0]["tools"]) == json.dumps(TOOLS)  # as text, so that the order of keys counts
    assert server.bodies[0]["tool_choice"] == "required"
    (item,) = pipeline.scored("answer_only", "b")
    assert item["correct"] == 0
    assert field_results([item["gold"]], item["answer"]) == {"/z": False, "/key": True}


CALL = {"name": "route", "arguments": {"team": "billing"}}


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ({"team": "billing"}, 1),
        (CALL, 1),
        ([CALL], 1),
        ({"type": "function", "function": CALL | {"arguments": '{"team": "billing"}'}}, 1),
        (CALL | {"name": "close"}, 0),
        ([CALL, CALL], 0),
    ],
)
def test_a_tool_call_matches_a_gold_in_any_of_its_forms(gold, expected):
    assert score(json.dumps([CALL]), json.dumps(gold), "json").value == expected


def test_a_local_model_refuses_a_response_format(folder):
    strategies = [{"answer_only": {"response_format": {"type": "json_object"}}}]
    with pytest.raises(BigotokError, match="cannot honour the `response_format`"):
        read_study(write_study(folder, strategies=strategies))


def test_a_models_own_strategies_reach_no_other_model(folder):
    thinker = {"id": "t", "base_url": "http://127.0.0.1:9/v1", "strategies": [{"vanilla_io": {"effort": "low"}}]}
    study = read_study(write_study(folder, models={"plain": {"id": "org/model"}, "thinker": thinker}))
    assert [cell.name for cell in study.cells.values()] == [
        "plain/vanilla_io",
        "thinker/vanilla_io",
        "thinker/vanilla_io_effort_low",
    ]
