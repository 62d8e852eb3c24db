"""lm-eval's `--log_samples` output: a samples file for each task, and the results file of the same run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from bigotok.calls.completion import Message
from bigotok.errors import BigotokError, unknown
from bigotok.files.tabular.records import json_documents
from bigotok.files.text import decode, read_bytes
from bigotok.importers.imported import ImportedCall, ImportedCell, ImportedItem

SAMPLES = re.compile(r"samples_(?P<task>.+)_(?P<run>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_ASKS_TO_THINK = re.compile(r"reasoning_effort\W+(?!none)\w|enable_thinking\W+true|budget_tokens", re.IGNORECASE)
_Record = dict[str, Any]


def read(files: Sequence[Path], only_filter: str | None, metric: str | None) -> list[ImportedCell]:
    """Read samples files into cells. The tasks of one group, such as BBH's 27, become one cell's subtasks."""
    cells: dict[tuple[object, ...], ImportedCell] = {}
    results = cache(_results)
    for file in files:
        named = SAMPLES.fullmatch(file.name)
        task, run = (named["task"], named["run"]) if named else (file.stem, "")
        try:
            for imported in _task(file, task, results(file.with_name(f"results_{run}.json")), only_filter, metric):
                cell = cells.setdefault((file.parent, run, imported.strategy), imported)
                if cell is not imported:
                    cell.results += imported.results
                    cell.files.append(file)
                    cell.notes += [note for note in imported.notes if note not in cell.notes]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise BigotokError(
                f"{file}: not as lm-eval 0.4 writes it with --log_samples ({type(error).__name__}: {error})."
            ) from error
    return list(cells.values())


def _documents(file: Path) -> Iterator[tuple[str, _Record]]:
    return json_documents(file, decode(file, read_bytes(file)))


def _results(file: Path) -> _Record:
    return next(_documents(file), ("", {}))[1] if file.exists() else {}


def _task(file: Path, task: str, run: _Record, only_filter: str | None, metric: str | None) -> Iterator[ImportedCell]:
    config = run.get("configs", {}).get(task, {})
    by_filter = defaultdict(list)
    names = [entry["name"] for entry in config.get("filter_list") or ()]
    seen = Counter[object]()
    for place, record in _documents(file):
        # Older versions name no filter, and write each document once for each, in the order of the task's list.
        seen[record["doc_id"]] += 1
        turn = seen[record["doc_id"]]
        by_filter[record.get("filter") or (names[turn - 1] if turn <= len(names) else f"filter{turn}")].append(
            (place, record)
        )
    if not by_filter:
        raise BigotokError(f"{file} has no samples.")
    if only_filter and only_filter not in by_filter:
        raise BigotokError(f"{file}: --filter: {unknown('filter', only_filter, by_filter)}")
    group = _group(task, run)
    chosen = _filters(by_filter, config, only_filter)
    subtask = task.removeprefix(f"{group}_") if group else "all"
    k = int(run.get("n-shot", {}).get(task) or 0)
    for chains, name in chosen.items():
        records = by_filter[name]
        used = metric or records[0][1].get("metrics", ["exact_match"])[0]
        results = [_result(place, record, subtask, used, chains) for place, record in records]
        strategy = f"{group or task}{f'_{k}shot' * bool(run)}{f'_{chains}chains' * (len(chosen) > 1 or chains > 1)}"
        model = run.get("model_name") or file.absolute().parent.name
        imported = ImportedCell(
            [file], model, _benchmark(config, group or task), strategy, results, f"lm-eval's {used}, {name}", k, chains
        )
        if missing := sum(None in record["resps"][0][:chains] for _, record in records):
            imported.notes.append(f"{missing} items have a null reply, which counts as an empty one")
        if _is_chat_api(run) and not _hides_thinking(run, config):
            imported.notes.append(
                "lm-eval logs only the text of an API's replies, so if this model reasons, its output is undercounted"
            )
        if cause := _hides_thinking(run, config):
            imported.notes.append(f"{cause}, lm-eval logs no thinking, so the output tokens are unknown")
            for call in (call for result in results for call in result.calls):
                call.whole = False
        stated = run.get("n-samples", {}).get(task, {}).get("effective", len(results))
        if stated != len(results):
            imported.notes.append(f"{file.name} holds {len(results)} of the run's {stated} items")
        yield imported


def _filters(by_filter: dict[str, list[tuple[str, _Record]]], config: _Record, only: str | None) -> dict[int, str]:
    """Choose a filter for each number of chains that filters use: flexible-extract, or else the last."""
    steps = {entry["name"]: entry["filter"] for entry in config.get("filter_list") or ()}
    chosen: dict[int, str] = {}
    for name in [only] if only else sorted(by_filter, key=lambda name: name == "flexible-extract"):
        chains = len(by_filter[name][0][1]["resps"][0])
        # With no filters configured, lm-eval takes the first reply. With no configuration, all are charged.
        for step in steps.get(name, [{"function": "take_first"}] if config else []):
            if step["function"] == "majority_vote":
                break
            chains = min(chains, {"take_first": 1, "take_first_k": step.get("k")}.get(step["function"]) or chains)
        chosen[chains] = name
    return dict(sorted(chosen.items()))


def _hides_thinking(run: _Record, config: _Record) -> str | None:
    """Why the logged replies lack thinking that surely took place; None if nothing shows that."""
    if _cuts_thinking(run):
        return "with think_end_token"
    asked = json.dumps([run.get("config", {}).get("gen_kwargs"), config.get("generation_kwargs")])
    return "from an API's reasoning model" if _is_chat_api(run) and _ASKS_TO_THINK.search(asked) else None


def _is_chat_api(run: _Record) -> bool:
    return bool(re.search(r"chat|litellm", str(run.get("config", {}).get("model") or run.get("model_source"))))


def _cuts_thinking(run: _Record) -> bool:
    arguments = run.get("config", {}).get("model_args") or ""
    if isinstance(arguments, dict):
        return arguments.get("think_end_token") is not None
    return bool(re.search(r"\bthink_end_token=(?!None\b)[^,]", arguments))


def _group(task: str, run: _Record) -> str | None:
    parents = {child: group for group, children in run.get("group_subtasks", {}).items() for child in children}
    group = None
    while task in parents:
        group = task = parents.pop(task)
    return group


def _benchmark(config: _Record, name: str) -> str:
    """The name of the task's data set, so that tasks on one data set become strategies on one benchmark."""
    if files := (config.get("dataset_kwargs") or {}).get("data_files"):
        while not isinstance(files, str):
            files = (
                files.get(config.get("test_split"), next(iter(files.values()))) if isinstance(files, dict) else files[0]
            )
        return Path(files).stem
    return str(config.get("dataset_path") or name).rpartition("/")[2]


def _result(place: str, record: _Record, subtask: str, metric: str, chains: int) -> ImportedItem:
    replies = ["" if reply is None else reply for reply in record["resps"][0]]
    if len(record["resps"]) > 1 or not all(isinstance(reply, str) for reply in replies):
        raise BigotokError(
            f"{place}: this task ranks options by likelihood, and generates nothing. Use a generative one."
        )
    if metric not in record:
        raise BigotokError(f"{place}: --metric: {unknown('metric', metric, record.get('metrics', ()))}")
    if not isinstance(score := record[metric], int | float) or not 0 <= score <= 1:
        raise BigotokError(f"{place}: {metric} is not a score from 0 to 1. Name another with --metric.")
    arguments = record["arguments"]
    messages = _messages(arguments["gen_args_0"]["arg_0"] if isinstance(arguments, dict) else arguments[0][0])
    answer = record["filtered_resps"][0]
    answer = answer[0] if isinstance(answer, list) else answer
    return ImportedItem(
        id=str(record["doc_id"]) if subtask == "all" else f"{subtask}/{record['doc_id']}",
        calls=[ImportedCall(messages, reply) for reply in replies[:chains]],
        correct=float(score),
        subtask=subtask,
        gold=str(record["target"]).rpartition("#### ")[2],
        answer=None if answer in ("[invalid]", None) else str(answer),
    )


def _messages(prompt: str | list[str]) -> list[Message]:
    """A logged prompt as messages. A chat endpoint's is JSON in a list, and any other is plain text."""
    if isinstance(prompt, list):
        with suppress(ValueError, LookupError, TypeError):
            return [Message(role=turn["role"], content=str(turn["content"])) for turn in json.loads(prompt[0])]
        prompt = "".join(prompt)
    return [Message(role="user", content=prompt)]
