"""Inspect's logs, read by its own library."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bigotok.calls.completion import Message
from bigotok.errors import BigotokError, unknown
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem

_Record = dict[str, Any]
_VALUES = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read(file: Path, scorer: str | None) -> ImportedCell:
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


def _imported_cell(file: Path, log: _Record, scorer: str | None) -> ImportedCell:
    about = log["eval"]
    samples = log.get("samples") or []
    scorers = list(dict.fromkeys(name for sample in samples for name in sample.get("scores") or ()))
    if scorer and scorer not in scorers:
        raise BigotokError(f"{file}: --metric: {unknown('scorer', scorer, scorers)}")
    scorer = scorer or next(iter(scorers), None)
    by_id = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample["epoch"]):
        by_id[str(sample["id"])].append(sample)
    epochs = max(map(len, by_id.values()), default=0)
    whole = {
        name: runs
        for name, runs in by_id.items()
        if len(runs) == epochs and all(not run.get("error") and (not scorer or _is_scored(run, scorer)) for run in runs)
    }
    if not whole or (epochs > 1 and not scorer):
        raise BigotokError(
            f"{file} has no finished and scored samples. Log with samples, or run `inspect score` on it."
        )
    reducer = next(iter(about.get("config", {}).get("epochs_reducer") or ["mean"]))
    voted = epochs > 1 and reducer != "mean"
    reduced = _reduced(log, scorer) if voted else {}
    results = [_result(f"{file}, sample {name}", runs, scorer, reduced.get(name)) for name, runs in whole.items()]
    solvers = [step["solver"].rpartition("/")[2] for step in log.get("plan", {}).get("steps", ())]
    strategy = "_".join(name for name in solvers if name not in ("generate", "system_message")) or "generate"
    benchmark = str(about.get("dataset", {}).get("name") or about["task"]).rpartition("/")[2]
    imported = ImportedCell(
        [file], about["model"], benchmark, strategy + f"_{reducer}{epochs}" * voted, results, f"Inspect's {scorer}"
    )
    imported.p, imported.repetitions = (epochs, 1) if voted else (1, epochs)
    if log.get("status") != "success":
        imported.notes.append(f"the run's status is {log.get('status', 'started')}")
    if len(whole) < len(by_id):
        imported.notes.append(f"{len(by_id) - len(whole)} samples failed or are unscored, and are left out")
    return imported


def _is_scored(sample: _Record, scorer: str) -> bool:
    value = sample.get("scores", {}).get(scorer, {"value": math.nan})["value"]
    return not (isinstance(value, float) and math.isnan(value))


def _reduced(log: _Record, scorer: str | None) -> dict[str, _Record]:
    first = [entry for entry in log["reductions"] if entry["scorer"] == scorer][0]  # noqa: RUF015
    return {str(sample["sample_id"]): sample for sample in first["samples"]}


def _result(place: str, runs: list[_Record], scorer: str | None, reduced: _Record | None) -> ImportedItem:
    first = runs[0]
    target = runs[0]["target"]
    scores = [reduced] if reduced else [run["scores"][scorer] for run in runs] if scorer else []
    return ImportedItem(
        id=str(first["id"]),
        calls=[call for run in runs for call in _calls(run)],
        correct=sum(_value(place, score["value"]) for score in scores) / len(scores) if scores else None,
        gold=(target if isinstance(target, str) else " or ".join(target)).strip(),
        answer=scores[0].get("answer") or None if scores else None,
        options=len(first.get("choices") or ()) or None,
    )


def _value(place: str, value: Any) -> float:
    number = _VALUES.get(value.lower()) if isinstance(value, str) else value
    if not isinstance(number, int | float) or not 0 <= number <= 1:
        raise BigotokError(f"{place}: its score, {value!r}, is not one from 0 to 1. Name another scorer with --metric.")
    return float(number)


def _calls(sample: _Record) -> list[ImportedCall]:
    """The solver's model calls. A grader's are left out, as they are no part of the strategy's cost."""
    exchanges = [(event["input"], event["output"]) for event in _solving(sample.get("events") or [])]
    calls = []
    for prompt, output in exchanges or [(sample["messages"][:-1], sample["output"])]:
        choice = (output.get("choices") or [{"message": {"content": ""}}])[0]
        messages = [Message(role=turn["role"], content=_content(turn)) for turn in prompt]
        reason = "length" if choice.get("stop_reason") in ("max_tokens", "model_length") else "eos"
        calls.append(ImportedCall(messages, _content(choice["message"]), *_usage(output.get("usage")), reason))
    return calls


def _solving(events: list[_Record]) -> Iterator[_Record]:
    for event in events:
        if event.get("type") in ("scorer", "scorers") and event["event"] in ("span_begin", "step"):
            return
        if event["event"] == "model" and not event.get("error"):
            yield event


def _content(message: _Record) -> str:
    content = message["content"]
    parts = [content] if isinstance(content, str) else [part["text"] for part in content if part.get("type") == "text"]
    return "".join(parts)


def _usage(usage: _Record | None) -> tuple[int | None, int | None, int | None, int | None]:
    """Input, output, cached and reasoning tokens, normalised so that the first two include the others."""
    if not usage or not usage.get("total_tokens"):
        return None, None, None, None
    tokens_in = usage["input_tokens"]
    tokens_out = usage["output_tokens"]
    cached = usage.get("input_tokens_cache_read")
    beside = usage["total_tokens"] - tokens_in - tokens_out
    cache = (cached or 0) + (usage.get("input_tokens_cache_write") or 0)
    if cache and beside >= cache and beside != usage.get("reasoning_tokens"):
        tokens_in = tokens_in + cache
        beside = beside - cache
    return tokens_in, tokens_out + max(0, beside), cached, usage.get("reasoning_tokens")
