"""`bigotok init`: a commented study for a data file."""

import json
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import jinja2
import typer
from pydantic import ValidationError

from bigotok.backends.api.keys import usual_variable
from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.custom.columns import UnknownColumnError
from bigotok.benchmarks.custom.headerless import numbered_columns
from bigotok.benchmarks.custom.settings import AnswerAs
from bigotok.benchmarks.dataset import Dataset, Item, Kind
from bigotok.benchmarks.log.lines import is_log
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.cli.init_log import describe_log, log_fields
from bigotok.cli.listed_price import listed_price
from bigotok.errors import BigotokError, KeyNeededError
from bigotok.files.paths import folder_name
from bigotok.scoring import ScorerChoice, default_scorer
from bigotok.scoring.self_check import check_golds
from bigotok.study.reader import read_study

_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_EXAMPLE_MODEL = "gpt-6-luna"
_EXAMPLE_URL = "https://api.openai.com/v1"
_LOCAL_ITEMS = 30
_ENDPOINT_ITEMS = 200
_CHECKED_ITEMS = 200
_LONGEST_COLUMN_NAME = 40  # a longer one is more likely a question, in a file with no header
# The keys for reading the data that the study gets as they stand, if they differ from their defaults.
_COPIED_KEYS = {
    "template",
    "header",
    "sheet",
    "labels",
    "answer_as",
    "separator",
    "decimal",
    "records",
    "split",
    "skip_unanswered",
}


def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="CSV, TSV, xlsx, JSON, JSON Lines or Parquet; or the files of a log."),
    ],
    out: Annotated[Path, typer.Option(help="The study to write.")] = Path("study.yaml"),
    model: Annotated[str | None, typer.Option(help="A model on the hub, or the endpoint's name for one.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The environment variable with the endpoint's key.")] = None,
    question: Annotated[
        list[str] | None, typer.Option(help="A column that the model is shown. May be repeated.")
    ] = None,
    answer: Annotated[list[str] | None, typer.Option(help="A column of right answers. May be repeated.")] = None,
    choices: Annotated[
        list[str] | None, typer.Option(help="A column of options. May be repeated; '' for none.")
    ] = None,
    template: Annotated[str | None, typer.Option(help="The question, with {column} fields.")] = None,
    header: Annotated[bool | None, typer.Option(help="Without one, the columns are numbered from 1.")] = None,
    labels: Annotated[str | None, typer.Option(help="The labels to choose from, with commas between.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="The kind of answer.")] = None,
    separator: Annotated[str | None, typer.Option(help="What stands between accepted answers in one value.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The answers' decimal mark.")] = None,
    answer_as: Annotated[AnswerAs | None, typer.Option(help="How an answer names its option, or `list`.")] = None,
    records: Annotated[
        str | None, typer.Option(help="The keys that lead to the items in nested JSON, with dots.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Which list of a JSON file that has several.")] = None,
    skip_unanswered: Annotated[bool, typer.Option("--skip-unanswered", help="Leave out rows with no answer.")] = False,
    scorer: Annotated[Path | None, typer.Option(help="A Python file with a function `score`.")] = None,
    per_month: Annotated[float | None, typer.Option(min=1, help="For a log: the calls in a month.")] = None,
) -> None:
    """Read the data as the flags say, write a study for it, and show how it was read."""
    flags: dict[str, Any] = {
        "question": question,
        "answer": _without_blanks(answer),
        "sheet": sheet,
        "decimal": decimal,
        "answer_as": answer_as,
        "records": records,
        "split": split,
        "skip_unanswered": skip_unanswered or None,
        "template": template,
        "header": header,
        "kind": kind,
        "separator": separator,
        "choices": _without_blanks(choices),
        "labels": re.split(r" *, *", labels) if labels else labels,
    }
    reading_keys = {key: value for key, value in flags.items() if value is not None}
    if out.exists():
        raise BigotokError(f"{out} exists. Delete it, or name another file with --out.")
    if base_url and not model:
        raise BigotokError("--base-url needs --model: the name by which the server knows the model.")
    if api_key_env and not base_url:
        raise BigotokError("--api-key-env needs --base-url: the address to which the key is sent.")
    for file in files:
        if not file.is_file():
            raise BigotokError(f"there is no file {file}.")
    data = files[0]
    if is_log(data) and not reading_keys and not scorer:
        _init_log(files, out, model, base_url, api_key_env, per_month)
        return
    if len(files) > 1 or per_month:
        raise BigotokError(f"several files and --per-month are for a log, and {data} is read as a table of questions.")

    benchmark, columns_are_guessed = _read_benchmark(data, reading_keys, needs_golds=not scorer)
    contents = benchmark.contents()
    dataset = benchmark.load(1, 0)
    doubts = [] if scorer else check_golds(str(data), dataset.items[:_CHECKED_ITEMS], ScorerChoice())
    fields = _data_fields(data, out, scorer, benchmark, dataset) | _model_fields(model, base_url)
    key_variable = api_key_env or usual_variable(base_url or "")
    _write_study(out, _render_study("study.yaml.jinja", columns=contents.columns, key_variable=key_variable, **fields))

    held_out = len(contents.examples) - len(dataset.items)
    print(f"Wrote {out}: {len(dataset.items)} items to score, and {held_out} held out.")
    _print_columns(contents.columns.question, contents.columns.answer, are_guessed=columns_are_guessed)
    print("".join(f"Note: {warning}.\n" for warning in [*contents.warnings, *doubts]))
    _print_first_item(dataset.items[0])
    if base_url and not key_variable:
        print("This address is sent no key. If it needs one, name its variable as `api_key_env` in the study.")
    _print_next_steps(out, is_local=not base_url)


def _init_log(
    files: Sequence[Path], out: Path, model: str | None, base_url: str | None, key: str | None, per_month: float | None
) -> None:
    if not base_url:
        raise BigotokError(f"{files[0]} is a log. Name the model to replay it to, with --base-url and --model.")
    fields = _model_fields(model, base_url) | log_fields(files, out, base_url, per_month)
    _write_study(out, _render_study("log_study.yaml.jinja", key_variable=key or usual_variable(base_url), **fields))
    print(describe_log(fields, out))
    _print_next_steps(out, is_local=False)


def _without_blanks(columns: list[str] | None) -> list[str] | None:
    """Drop the empty names, with which a flag says that there is no such column."""
    return None if columns is None else [column for column in columns if column]


def _data_fields(
    data: Path, out: Path, scorer: Path | None, benchmark: CustomBenchmark, dataset: Dataset
) -> dict[str, Any]:
    """Return the template's fields for the benchmark."""
    name = folder_name(data.name.partition(".")[0], "mine")
    first = dataset.items[0]
    k = min(benchmark.k, len(dataset.layouts[first.subtask]["direct"].exemplars))
    has_one_kind = all(item.kind == first.kind for item in dataset.items)
    return {
        "name": name,
        "task": "own" if name in BENCHMARKS else None,
        "path": _relative(data, out),
        "given": benchmark.model_dump(include=_COPIED_KEYS, exclude_defaults=True),
        "no_choices": benchmark.choices == (),
        "scorer": json.dumps({"file": _relative(scorer, out)}) if scorer else default_scorer(first.kind),
        "kind": first.kind if has_one_kind else None,
        "items": len(dataset.items),
        "k": k,
        "worked": k and not benchmark.missing_exemplars("chains", k),
    }


def _model_fields(model: str | None, base_url: str | None) -> dict[str, Any]:
    """Return the template's fields for the model. A local model's study shows an example endpoint in a comment."""
    price = listed_price(model, base_url) if model and base_url else listed_price(_EXAMPLE_MODEL, _EXAMPLE_URL)
    short_name = (model or "smol").rpartition("/")[2]
    return {
        "model": model or _LOCAL_MODEL,
        "model_name": folder_name(short_name, "model"),
        "base_url": base_url,
        "price": price,
        "example_model": _EXAMPLE_MODEL,
        "example_url": _EXAMPLE_URL,
        "limit": _ENDPOINT_ITEMS if base_url else _LOCAL_ITEMS,
    }


def _render_study(template: str, /, **fields: Any) -> str:
    loader = jinja2.PackageLoader("bigotok", "data")
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(template).render(**fields)


def _print_columns(question: Sequence[str], answer: Sequence[str], *, are_guessed: bool) -> None:
    caution = " (guessed from the values: check them)" if are_guessed else ""
    print(f"Question: {', '.join(question)}. Answer: {', '.join(answer) or 'none'}{caution}.")


def _print_first_item(item: Item) -> None:
    earlier_turns = [turn.content for turn in item.history]
    text = "\n\n".join([*earlier_turns, item.question[:1000]])
    golds = f", whose answer is {' or '.join(item.golds)} ({item.kind})" if item.gold else ""
    print(f"The first item{golds}:\n\n{text}\n")


def _print_next_steps(out: Path, *, is_local: bool) -> None:
    if is_local and not find_spec("torch"):
        print("A local model needs torch: pip install torch. For an endpoint, see the study's comments.")
    argument = "" if out == Path("study.yaml") else f" {out}"
    print(f"Next: `bigotok plan{argument}` for what it will take, and `bigotok run{argument}`.")


def _relative(file: Path, study: Path) -> str:
    return os.path.relpath(file.resolve(), study.resolve().parent)


def _read_benchmark(data: Path, reading_keys: dict[str, Any], *, needs_golds: bool) -> tuple[CustomBenchmark, bool]:
    """Return the benchmark, and whether its columns were guessed from their values."""
    try:
        as_flagged = CustomBenchmark(path=data.resolve(), **reading_keys)
    except ValidationError as error:
        first = error.errors()[0]
        raise BigotokError(f"--{first['loc'][0]}: {first['msg']}.") from error
    try:
        benchmark = as_flagged if needs_golds else as_flagged.without_golds_if_none()
        benchmark = _with_known_columns(benchmark.with_layout(), reading_keys)
    except KeyNeededError as error:
        raise BigotokError(f"{error} Here, use {error.flags}; repeat a flag for several columns.") from error
    columns_are_guessed = bool(benchmark.answer) and benchmark.answer != as_flagged.answer
    return benchmark, columns_are_guessed


def _with_known_columns(benchmark: CustomBenchmark, reading_keys: dict[str, Any]) -> CustomBenchmark:
    """Return the benchmark with columns that it can read. Of two unknown columns, the longer is the question."""
    try:
        benchmark.contents()
    except UnknownColumnError:
        table = benchmark.table()
        user_named_columns = "question" in reading_keys or "answer" in reading_keys
        has_long_names = any(len(name) > _LONGEST_COLUMN_NAME for name in table.columns)
        if len(table.columns) != 2 or user_named_columns or has_long_names:
            raise
        return benchmark.model_copy(update=numbered_columns(table))
    return benchmark


def _write_study(out: Path, text: str) -> None:
    """Write the study, and delete it again if it cannot be read."""
    try:
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BigotokError(f"cannot write {out}: {error.strerror}.") from error
    try:
        read_study(out)
    except BigotokError:
        out.unlink()
        raise
