"""Inspect's logs, read by its own library."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bigotok.calls.completion import Message
from bigotok.errors import BigotokError, unknown
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem

_Record = dict[str, Any]
# Inspect writes C, I, P and N for correct, incorrect, partial and no answer.
_VALUES = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read(file: Path, scorer: str | None) -> ImportedCell:
    """Read a log as one cell, with the scores of the named scorer, or else of its first."""
    try:
        from inspect_ai.log import read_eval_log
    except ImportError as error:
        raise BigotokError(f"{file} is Inspect's, whose library reads it: pip install 'bigotok[inspect]'.") from error
    try:
        log = read_eval_log(file, resolve_attachments=True)
    except Exception as error:  # Inspect raises many unrelated types
        reason = str(error).partition("\n")[0]
        raise BigotokError(
            f"{file} cannot be read as an Inspect log ({reason}). Try: pip install -U inspect-ai."
        ) from error
    return _imported_cell(file, log.model_dump(exclude_none=True, warnings=False), scorer)


def _imported_cell(file: Path, log: _Record, named_scorer: str | None) -> ImportedCell:
    """Make the log's cell. Epochs are repeats if their mean is taken, and otherwise the chains of a vote."""
    spec = log["eval"]
    samples = log.get("samples") or []
    scorer = _choose_scorer(file, samples, named_scorer)
    runs_by_id = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample["epoch"]):
        runs_by_id[str(sample["id"])].append(sample)
    epochs = max(map(len, runs_by_id.values()), default=0)
    complete = {sample_id: runs for sample_id, runs in runs_by_id.items() if _is_complete(runs, epochs, scorer)}
    if not complete or (epochs > 1 and not scorer):
        raise BigotokError(
            f"{file} has no finished and scored samples. Log with samples, or run `inspect score` on it."
        )

    reducers = spec.get("config", {}).get("epochs_reducer") or ["mean"]
    is_vote = epochs > 1 and reducers[0] != "mean"
    reduced_scores = _reduced_scores(log, scorer) if is_vote else {}
    cluster_key = _cluster_key(spec)
    results = []
    for sample_id, runs in complete.items():
        for chains in [runs] if is_vote else [[run] for run in runs]:
            score = reduced_scores.get(sample_id) or chains[0].get("scores", {}).get(scorer)
            results.append(_result(f"{file}, sample {sample_id}", chains, score, cluster_key))
    failed = [runs[0] for sample_id, runs in runs_by_id.items() if sample_id not in complete]
    vote_suffix = f"_{reducers[0]}{epochs}" if is_vote else ""
    dataset = str(spec.get("dataset", {}).get("name") or spec["task"])
    return ImportedCell(
        files=[file],
        model=spec["model"],
        benchmark=dataset.rpartition("/")[2],
        strategy=_solver_names(log) + vote_suffix,
        results=results,
        scored_by=f"Inspect's {scorer}",
        p=epochs if is_vote else 1,
        notes=_notes(log, failed=len(failed)),
        unknown=[_unscored(sample, [ImportedCall()], cluster_key) for sample in failed],
    )


def _choose_scorer(file: Path, samples: list[_Record], named: str | None) -> str | None:
    scorers = list(dict.fromkeys(name for sample in samples for name in sample.get("scores") or ()))
    if named and named not in scorers:
        raise BigotokError(f"{file}: --metric: {unknown('scorer', named, scorers)}")
    return named or next(iter(scorers), None)


def _solver_names(log: _Record) -> str:
    """Name the strategy after its solvers, such as `chain_of_thought_self_critique`."""
    solvers = [step["solver"].rpartition("/")[2] for step in log.get("plan", {}).get("steps", ())]
    return "_".join(name for name in solvers if name not in ("generate", "system_message")) or "generate"


def _notes(log: _Record, failed: int) -> list[str]:
    notes = []
    if log.get("status") != "success":
        notes.append(f"the run's status is {log.get('status', 'started')}")
    if failed:
        notes.append(
            f"{failed} samples failed or are unscored. Their results are unknown, so the summary leaves them out, and "
            "a verdict must hold whichever way they go"
        )
    return notes


def _is_complete(runs: list[_Record], epochs: int, scorer: str | None) -> bool:
    """Whether a sample ran without an error in every epoch, and was scored each time if there is a scorer."""
    if len(runs) != epochs or any(run.get("error") for run in runs):
        return False
    return not scorer or all(_is_scored(run, scorer) for run in runs)


def _is_scored(sample: _Record, scorer: str) -> bool:
    value = sample.get("scores", {}).get(scorer, {"value": math.nan})["value"]
    return not (isinstance(value, float) and math.isnan(value))


def _reduced_scores(log: _Record, scorer: str | None) -> dict[str, _Record]:
    """Return each sample's score over all its epochs, by the first reducer."""
    reductions = [reduction for reduction in log["reductions"] if reduction["scorer"] == scorer]
    return {str(sample["sample_id"]): sample for sample in reductions[0]["samples"]}


def _cluster_key(spec: _Record) -> str | None:
    """Return the key of the samples' metadata that a metric such as `stderr(cluster=KEY)` names, however nested."""
    named = re.search(r'"cluster": (".*?")', json.dumps([spec.get("scorers"), spec.get("metrics")], default=str))
    return json.loads(named[1]) if named else None


def _result(place: str, chains: list[_Record], score: _Record | None, cluster_key: str | None) -> ImportedItem:
    """Make one result of a sample's epoch, or of all the epochs that vote."""
    result = _unscored(chains[0], [call for chain in chains for call in _calls(chain)], cluster_key)
    if score:
        result.correct = _score_as_number(place, score["value"])
        result.answer = score.get("answer") or None
    return result


def _unscored(sample: _Record, calls: list[ImportedCall], cluster_key: str | None) -> ImportedItem:
    cluster = sample.get("metadata", {}).get(cluster_key)
    targets = [sample["target"]] if isinstance(sample["target"], str) else sample["target"]
    return ImportedItem(
        id=str(sample["id"]),
        calls=calls,
        gold=[target.strip() for target in targets],
        options=len(sample.get("choices") or ()) or None,
        group=None if cluster is None else str(cluster),
    )


def _score_as_number(place: str, value: Any) -> float:
    number = _VALUES.get(value.lower()) if isinstance(value, str) else value
    if not isinstance(number, int | float) or not 0 <= number <= 1:
        raise BigotokError(f"{place}: its score, {value!r}, is not one from 0 to 1. Name another scorer with --metric.")
    return float(number)


def _calls(sample: _Record) -> list[ImportedCall]:
    """Return the solver's model calls. A grader's are left out, as they are no part of the strategy's cost."""
    exchanges = [(event["input"], event["output"]) for event in _solver_model_events(sample.get("events") or [])]
    if not exchanges:  # a log without events has only the final conversation
        exchanges = [(sample["messages"][:-1], sample["output"])]
    calls = []
    for prompt, output in exchanges:
        choice = output["choices"][0] if output.get("choices") else {"message": {"content": ""}}
        messages = [Message(role=turn["role"], content=_content(turn)) for turn in prompt]
        reason = "length" if choice.get("stop_reason") in ("max_tokens", "model_length") else "eos"
        calls.append(ImportedCall(messages, _content(choice["message"]), reason, *_usage(output.get("usage"))))
    return calls


def _solver_model_events(events: list[_Record]) -> Iterator[_Record]:
    """Yield the model calls that succeeded, up to the point where scoring begins."""
    for event in events:
        if event.get("type") in ("scorer", "scorers") and event["event"] in ("span_begin", "step"):
            return
        if event["event"] == "model" and not event.get("error"):
            yield event


def _content(message: _Record) -> str:
    content = message["content"]
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _usage(usage: _Record | None) -> tuple[Any, ...]:
    """Return the input, output, cached, reasoning and cache-writing tokens. The first two include the others.

    Some providers count cached or reasoning tokens in the total alone. What the total has beyond the input and the
    output goes to the input as far as the cache explains it, and the rest goes to the output.
    """
    if not usage or not usage.get("total_tokens"):
        return ()
    tokens_in = usage["input_tokens"]
    tokens_out = usage["output_tokens"]
    cache_read = usage.get("input_tokens_cache_read")
    cache_write = usage.get("input_tokens_cache_write")
    reasoning = usage.get("reasoning_tokens")
    surplus = usage["total_tokens"] - tokens_in - tokens_out
    cache_total = (cache_read or 0) + (cache_write or 0)
    if cache_total and surplus >= cache_total and surplus != reasoning:
        tokens_in += cache_total
        surplus -= cache_total
    return tokens_in, tokens_out + max(0, surplus), cache_read, reasoning, cache_write
