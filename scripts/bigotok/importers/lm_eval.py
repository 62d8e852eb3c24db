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
# In settings as JSON: a reasoning_effort other than none, enable_thinking set to true, or any budget_tokens.
_ASKS_TO_THINK = re.compile(r"reasoning_effort\W+(?!none)\w|enable_thinking\W+true|budget_tokens", re.IGNORECASE)
_USUAL_PARTS = ("main", "default", "all", "test", "validation", "train")  # these tell no two benchmarks apart
_Record = dict[str, Any]
_Sample = tuple[str, _Record]  # a line of a samples file: its place, for messages, and its content


def read(files: Sequence[Path], only_filter: str | None, metric: str | None) -> list[ImportedCell]:
    """Read samples files into cells. The tasks of one group, such as BBH's 27, become one cell's subtasks."""
    cells: dict[tuple[object, ...], ImportedCell] = {}
    read_run = cache(_read_results_file)
    for file in files:
        name_parts = SAMPLES.fullmatch(file.name)
        task = name_parts["task"] if name_parts else file.stem
        timestamp = name_parts["run"] if name_parts else ""
        try:
            run = read_run(file.with_name(f"results_{timestamp}.json"))
            for task_cell in _task_cells(file, task, run, only_filter, metric):
                key = (file.parent, timestamp, task_cell.strategy)
                if key in cells:
                    _merge_into(cells[key], task_cell)
                else:
                    cells[key] = task_cell
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise BigotokError(
                f"{file}: not as lm-eval 0.4 writes it with --log_samples ({type(error).__name__}: {error})."
            ) from error
    return list(cells.values())


def _merge_into(group_cell: ImportedCell, task_cell: ImportedCell) -> None:
    """Add a task to its group, whose benchmark keeps the words that all tasks' have: `mmlu` of `mmlu_anatomy`."""
    shared_words = [word for word in group_cell.benchmark.split("_") if word in task_cell.benchmark.split("_")]
    group_cell.benchmark = "_".join(shared_words) or group_cell.benchmark
    group_cell.results += task_cell.results
    group_cell.files += task_cell.files
    group_cell.notes += [note for note in task_cell.notes if note not in group_cell.notes]


def _documents(file: Path) -> Iterator[tuple[str, _Record]]:
    return json_documents(file, decode(file, read_bytes(file)))


def _read_results_file(file: Path) -> _Record:
    """Return the run's settings and totals, or an empty record if its results file is missing."""
    if not file.exists():
        return {}
    for _, run in _documents(file):
        return run
    raise BigotokError(f"{file} is empty. Restore it, or delete it to import the samples without the run's settings.")


def _task_cells(
    file: Path, task: str, run: _Record, only_filter: str | None, metric: str | None
) -> Iterator[ImportedCell]:
    """Yield a cell for each number of chains that the task's filters use, such as 1 for take_first and 8 for a vote."""
    config = run.get("configs", {}).get(task, {})
    samples_by_filter = _samples_by_filter(file, config)
    if only_filter and only_filter not in samples_by_filter:
        raise BigotokError(f"{file}: --filter: {unknown('filter', only_filter, samples_by_filter)}")
    group = _top_group(task, run)
    filter_by_chains = _choose_filters(samples_by_filter, config, only_filter)
    subtask = task.removeprefix(f"{group}_") if group else "all"
    data_file = _data_file(config)
    k = int(run.get("n-shot", {}).get(task) or 0)

    for chains, filter_name in filter_by_chains.items():
        samples = samples_by_filter[filter_name]
        _, first_record = samples[0]
        metric_name = metric or first_record.get("metrics", ["exact_match"])[0]
        results = [_result(place, record, subtask, metric_name, chains) for place, record in samples]
        shots_suffix = f"_{k}shot" if run else ""  # without a results file, k is unknown
        chains_suffix = f"_{chains}chains" if len(filter_by_chains) > 1 or chains > 1 else ""
        imported = ImportedCell(
            files=[file],
            model=run.get("model_name") or file.absolute().parent.name,
            benchmark=data_file.stem if data_file else _dataset_name(config, group or task),
            strategy=f"{group or task}{shots_suffix}{chains_suffix}",
            results=results,
            scored_by=f"lm-eval's {metric_name}, {filter_name}",
            k=k,
            p=chains,
            states_answers=True,
            data_folder=data_file.parent if data_file else None,
        )
        if null_replies := sum(None in record["resps"][0][:chains] for _, record in samples):
            imported.notes.append(f"{null_replies} items have a null reply, which counts as an empty one")
        _note_unlogged_thinking(imported, run, config)
        stated_count = run.get("n-samples", {}).get(task, {}).get("effective", len(results))
        if stated_count != len(results):
            imported.notes.append(f"{file.name} holds {len(results)} of the run's {stated_count} items")
        yield imported


def _samples_by_filter(file: Path, config: _Record) -> dict[str, list[_Sample]]:
    """Group a samples file's lines by their filter. The file has each document once for each filter."""
    filter_names = [entry["name"] for entry in config.get("filter_list") or ()]
    times_seen = Counter[object]()
    samples_by_filter = defaultdict(list)
    for place, record in _documents(file):
        times_seen[record["doc_id"]] += 1
        turn = times_seen[record["doc_id"]]
        # Older versions name no filter, and write a document's lines in the order of the task's list of filters.
        name_by_order = filter_names[turn - 1] if turn <= len(filter_names) else f"filter{turn}"
        samples_by_filter[record.get("filter") or name_by_order].append((place, record))
    if not samples_by_filter:
        raise BigotokError(f"{file} has no samples.")
    return samples_by_filter


def _choose_filters(samples_by_filter: dict[str, list[_Sample]], config: _Record, only: str | None) -> dict[int, str]:
    """Choose a filter for each number of chains that filters use: flexible-extract, or else the last."""
    steps_by_filter = {entry["name"]: entry["filter"] for entry in config.get("filter_list") or ()}
    # With no filters configured, lm-eval takes the first reply. With no configuration at all, every reply is charged.
    default_steps = [{"function": "take_first"}] if config else []
    names = [only] if only else sorted(samples_by_filter, key=lambda name: name == "flexible-extract")
    filter_by_chains: dict[int, str] = {}
    for name in names:
        _, first_record = samples_by_filter[name][0]
        chains = _chains_used(steps_by_filter.get(name, default_steps), sampled=len(first_record["resps"][0]))
        filter_by_chains[chains] = name
    return dict(sorted(filter_by_chains.items()))


def _chains_used(steps: Sequence[_Record], sampled: int) -> int:
    """Return how many of an item's sampled replies a filter's steps keep, up to any vote."""
    chains = sampled
    for step in steps:
        if step["function"] == "majority_vote":
            break
        if step["function"] == "take_first":
            chains = min(chains, 1)
        elif step["function"] == "take_first_k":
            chains = min(chains, step.get("k") or chains)
    return chains


def _note_unlogged_thinking(imported: ImportedCell, run: _Record, config: _Record) -> None:
    """Add a note if the log may lack the model's thinking. If it surely does, the replies' lengths do not count."""
    if cause := _cause_of_hidden_thinking(run, config):
        imported.notes.append(f"{cause}, lm-eval logs no thinking, so the output tokens are unknown")
        for result in imported.results:
            for call in result.calls:
                call.whole = False
    elif _is_chat_api(run):
        imported.notes.append(
            "lm-eval logs only the text of an API's replies, so if this model reasons, its output is undercounted"
        )


def _cause_of_hidden_thinking(run: _Record, config: _Record) -> str | None:
    """Say why the logged replies lack thinking that surely took place, or return None if nothing shows that."""
    if _cuts_thinking(run):
        return "with think_end_token"
    generation_settings = json.dumps([run.get("config", {}).get("gen_kwargs"), config.get("generation_kwargs")])
    if _is_chat_api(run) and _ASKS_TO_THINK.search(generation_settings):
        return "from an API's reasoning model"
    return None


def _is_chat_api(run: _Record) -> bool:
    model_type = run.get("config", {}).get("model") or run.get("model_source")  # such as openai-chat-completions
    return bool(re.search(r"chat|litellm", str(model_type)))


def _cuts_thinking(run: _Record) -> bool:
    arguments = run.get("config", {}).get("model_args") or ""
    if isinstance(arguments, dict):
        return arguments.get("think_end_token") is not None
    return bool(re.search(r"\bthink_end_token=(?!None\b)[^,]", arguments))


def _top_group(task: str, run: _Record) -> str | None:
    """Return the outermost group that holds the task, or None if it is in none."""
    parents = {child: group for group, children in run.get("group_subtasks", {}).items() for child in children}
    group = None
    member = task
    while member in parents:
        group = parents.pop(member)  # popping ends the loop even if groups hold one another
        member = group
    return group


def _dataset_name(config: _Record, task: str) -> str:
    """Return the name of the task's data set, so that tasks on one data set become strategies on one benchmark."""
    name = str(config.get("dataset_path") or task).rpartition("/")[2]
    parts = [str(config[key]) for key in ("dataset_name", "test_split") if config.get(key)]  # such as a language
    return "_".join([name, *(part for part in parts if part not in _USUAL_PARTS)])


def _data_file(config: _Record) -> Path | None:
    """Return the first file of the task's items, or None if it reads a data set by its name."""
    files = (config.get("dataset_kwargs") or {}).get("data_files")
    if not files:
        return None
    while not isinstance(files, str):  # they may be in a list, or by split, or both
        if isinstance(files, dict):
            first_split_files = next(iter(files.values()))
            files = files.get(config.get("test_split"), first_split_files)
        else:
            files = files[0]
    return Path(files)


def _result(place: str, record: _Record, subtask: str, metric: str, chains: int) -> ImportedItem:
    """Make an item of one line of a samples file, with a call for each of its first `chains` replies."""
    replies = ["" if reply is None else reply for reply in record["resps"][0]]
    if len(record["resps"]) > 1 or not all(isinstance(reply, str) for reply in replies):
        raise BigotokError(
            f"{place}: this task ranks options by likelihood, and generates nothing. Use a generative one."
        )
    if metric not in record:
        raise BigotokError(f"{place}: --metric: {unknown('metric', metric, record.get('metrics', ()))}")
    score = record[metric]
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise BigotokError(f"{place}: {metric} is not a score from 0 to 1. Name another with --metric.")
    arguments = record["arguments"]
    prompt = arguments["gen_args_0"]["arg_0"] if isinstance(arguments, dict) else arguments[0][0]
    messages = _messages(prompt)
    target = record["target"]
    answer = record["filtered_resps"][0]
    answer = answer[0] if isinstance(answer, list) else answer
    return ImportedItem(
        id=str(record["doc_id"]) if subtask == "all" else f"{subtask}/{record['doc_id']}",
        calls=[ImportedCall(messages, reply) for reply in replies[:chains]],
        correct=float(score),
        subtask=subtask,
        gold=list(map(str, target)) if isinstance(target, list) else str(target).strip(),
        answer=None if answer in ("[invalid]", None) else str(answer),
    )


def _messages(prompt: str | list[str]) -> list[Message]:
    """Return a logged prompt as messages. A chat endpoint's is JSON in a list, and any other is plain text."""
    if isinstance(prompt, list):
        with suppress(ValueError, LookupError, TypeError):
            return [Message(role=turn["role"], content=str(turn["content"])) for turn in json.loads(prompt[0])]
        prompt = "".join(prompt)
    return [Message(role="user", content=prompt)]
