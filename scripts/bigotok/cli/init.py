"""`bigotok init`: a commented study for a data file."""

import json
import os
import re
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import jinja2
import typer
from pydantic import ValidationError

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.custom.columns import UnknownColumnError
from bigotok.benchmarks.custom.headerless import numbered_columns
from bigotok.benchmarks.custom.settings import AnswerAs
from bigotok.benchmarks.dataset import Kind
from bigotok.benchmarks.registry import BENCHMARKS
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
_OTHER_KEYS = {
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
    data: Annotated[Path, typer.Argument(metavar="DATA", help="CSV, TSV, xlsx, JSON, JSON Lines or Parquet.")],
    out: Annotated[Path, typer.Option(help="The study to write.")] = Path("study.yaml"),
    model: Annotated[str | None, typer.Option(help="A model on the hub, or the endpoint's name for one.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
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
) -> None:
    given: dict[str, Any] = {
        "question": question,
        "answer": answer and list(filter(None, answer)),
        "sheet": sheet,
        "decimal": decimal,
        "answer_as": answer_as,
        "records": records,
        "split": split,
        "skip_unanswered": skip_unanswered or None,
    }
    given |= {"template": template, "header": header, "kind": kind, "separator": separator}
    given |= {"choices": choices and list(filter(None, choices)), "labels": labels and re.split(r" *, *", labels)}
    reading = {key: value for key, value in given.items() if value is not None}
    if out.exists():
        raise BigotokError(f"{out} exists. Delete it, or name another file with --out.")
    if base_url and not model:
        raise BigotokError("--base-url needs --model: the name by which the server knows the model.")
    if not data.is_file():
        raise BigotokError(f"there is no file {data}.")
    benchmark, by_content = _read_benchmark(data, reading, needs_golds=not scorer)
    contents = benchmark.contents()
    dataset = benchmark.load(1, 0)
    name = folder_name(data.name.partition(".")[0], "mine")
    doubts = [] if scorer else check_golds(str(data), dataset.items[:_CHECKED_ITEMS], ScorerChoice())
    k = min(benchmark.k, len(dataset.layouts[dataset.items[0].subtask]["direct"].exemplars))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok", "data"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    first = dataset.items[0]
    kinds = Counter(item.kind for item in dataset.items)
    text = environment.get_template("study.yaml.jinja").render(
        name=name,
        task="own" if name in BENCHMARKS else None,
        path=_relative(data, out),
        model=model or _LOCAL_MODEL,
        model_name=folder_name((model or "smol").rpartition("/")[2], "model"),
        base_url=base_url,
        price=listed_price(model, base_url) if model and base_url else listed_price(_EXAMPLE_MODEL, _EXAMPLE_URL),
        example_model=_EXAMPLE_MODEL,
        example_url=_EXAMPLE_URL,
        columns=contents.columns,
        given=benchmark.model_dump(include=_OTHER_KEYS, exclude_defaults=True),
        no_choices=benchmark.choices == (),
        scorer=json.dumps({"file": _relative(scorer, out)}) if scorer else default_scorer(first.kind),
        kind=next(iter(kinds)) if len(kinds) == 1 else None,
        items=len(dataset.items),
        limit=_ENDPOINT_ITEMS if base_url else _LOCAL_ITEMS,
        k=k,
        worked=k and not benchmark.missing_exemplars("chains", k),
    )
    _write(out, text)
    print(
        f"Wrote {out}: {len(dataset.items)} items to score, and {len(contents.examples) - len(dataset.items)} held out."
    )
    guess = " (guessed from the values: check them)" * by_content
    answer_columns = ", ".join(contents.columns.answer) or "none"
    print(f"Question: {', '.join(contents.columns.question)}. Answer: {answer_columns}{guess}.")
    print("".join(f"Note: {warning}.\n" for warning in [*contents.warnings, *doubts]))
    shown = "\n\n".join([*(turn.content for turn in first.history), first.question[:1000]])
    golds = f", whose answer is {' or '.join(first.golds)} ({first.kind})" if first.gold else ""
    print(f"The first item{golds}:\n\n{shown}\n")
    study = "" if out == Path("study.yaml") else f" {out}"
    if not base_url and not find_spec("torch"):
        print("A local model needs torch: pip install torch. For an endpoint, see the study's comments.")
    print(f"Next: `bigotok plan{study}` for what it will take, and `bigotok run{study}`.")


def _relative(file: Path, study: Path) -> str:
    return os.path.relpath(file.resolve(), study.resolve().parent)


def _read_benchmark(data: Path, reading: dict[str, Any], *, needs_golds: bool) -> tuple[CustomBenchmark, bool]:
    """The benchmark, and whether its columns were guessed: of two unnamed ones, the longer is the question."""
    try:
        given = CustomBenchmark(path=data.resolve(), **reading)
    except ValidationError as error:
        raise BigotokError(f"--{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
    try:
        benchmark = (given if needs_golds else given.without_golds_if_none()).with_layout()
        try:
            benchmark.contents()
        except UnknownColumnError:
            table = benchmark.table()
            if (
                len(table.columns) != 2
                or {"question", "answer"} & set(reading)
                or any(len(n) > 40 for n in table.columns)
            ):
                raise
            benchmark = benchmark.model_copy(update=numbered_columns(table))
    except KeyNeededError as error:
        flags = " or ".join(f"--{key.replace('_', '-')}" for key in error.keys)
        raise BigotokError(f"{error} Here, use {flags}; repeat a flag for several columns.") from error
    return benchmark, bool(benchmark.answer) and benchmark.answer != given.answer


def _write(out: Path, text: str) -> None:
    try:
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BigotokError(f"cannot write {out}: {error.strerror}.") from error
    try:
        read_study(out)
    except BigotokError:
        out.unlink()
        raise
