"""Reading a log: its formats, its faults, its conversations and its sample."""

import gzip
import json
import tracemalloc

import pytest

from bigotok.benchmarks.clusters import clusters
from bigotok.benchmarks.log.benchmark import LogBenchmark
from bigotok.errors import BigotokError
from support import traffic


def load(*files, seed=1, **keys):
    return LogBenchmark(log=files, **keys).load(seed, 0)


def as_litellm(record, **changes):
    parameters = {name: value for name, value in record["request"].items() if name not in ("model", "messages")}
    payload = {"call_type": "acompletion", "status": "success", "model": "gpt-4o", "response": record["response"]}
    payload["model_parameters"] = parameters | {"stream": True, "extra_body": {}}
    return payload | {"messages": record["request"]["messages"]} | changes


def calls_of(dataset):
    return [tuple(map(json.loads, item.logged)) for item in dataset.items]


def test_every_format_gives_the_same_calls(tmp_path):
    records = [traffic.line(number) for number in range(8)]
    plain = traffic.write_lines(tmp_path / "plain.jsonl", records)
    packed = tmp_path / "packed.jsonl.gz"
    packed.write_bytes(gzip.compress(plain.read_text().replace("\n", "\r\n").encode("utf-8-sig")))
    litellm = traffic.write_lines(tmp_path / "litellm.jsonl", map(as_litellm, records))
    inputs = [{"custom_id": str(n), "method": "POST", "body": record["request"]} for n, record in enumerate(records)]
    outputs = [
        {"custom_id": str(n), "response": {"status_code": 200, "body": record["response"]}, "error": None}
        for n, record in enumerate(records)
    ]
    batch = traffic.write_lines(tmp_path / "in.jsonl", inputs), traffic.write_lines(tmp_path / "out", outputs[::-1])
    assert len(calls_of(load(plain))) == 8
    assert calls_of(load(plain)) == calls_of(load(packed)) == calls_of(load(litellm)) == calls_of(load(*batch))
    for half, cure in zip(batch, ("output file", "input file"), strict=True):
        with pytest.raises(BigotokError, match=cure):
            load(half)


def test_failed_calls_are_counted_and_lines_that_cannot_be_replayed_are_named(tmp_path):
    good = traffic.line(0)
    failed = [good | {"response": None}, good | {"response": {"error": {}}, "error": "429"}]
    failed.append(as_litellm(good, status="failure"))
    redacted = as_litellm(good, messages=[{"role": "user", "content": "redacted-by-litellm"}])
    file = traffic.write_lines(tmp_path / "log.jsonl", [*[good] * 8, *failed, redacted])
    file.write_text(file.read_text() + '{"request": {"mess')
    assert load(file).provenance.coverage == (
        "The verdict covers 80% of the log's answered calls: 8 of 10. Failed calls are left out: 3. "
        "Not replayed: log.jsonl, line 12, since LiteLLM has redacted or shortened it. "
        "Not replayed: log.jsonl, line 13, since it is no JSON object in UTF-8."
    )


def test_a_log_of_several_models_needs_one_to_be_named(tmp_path):
    other = traffic.line(1)
    other["request"]["model"] = "mini"
    file = traffic.write_lines(tmp_path / "log.jsonl", [traffic.line(0), other])
    with pytest.raises(BigotokError, match=r"gpt-4o \(1\), mini \(1\). Name one"):
        load(file)
    assert [item.id for item in load(file, model="mini").items] == ["2"]


def test_turns_of_a_conversation_are_one_cluster_and_requests_with_the_same_examples_are_not(tmp_path):
    records = [traffic.line(number) for number in range(8)]
    for record in records:
        record["request"]["messages"][1:1] = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "?"}]
    items = load(traffic.write_lines(tmp_path / "log.jsonl", records)).items
    assert list(clusters(items).values()) == ["1", "2", "3", "3", "5", "6", "7", "7"]


def test_a_sample_is_seeded_and_nested_and_takes_far_less_memory_than_the_log(tmp_path):
    records = (traffic.line(number) | {"padding": "x" * 10_000} for number in range(1000))
    file = traffic.write_lines(tmp_path / "log.jsonl", records)

    def ids(**keys):
        return {item.id for item in load(file, **keys).items}

    larger = ids(limit=40)
    tracemalloc.start()
    smaller = ids(limit=20)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < file.stat().st_size / 10
    assert smaller < larger != ids(limit=40, seed=2)
    assert min(map(int, larger)) < 200 < 800 < max(map(int, larger))
