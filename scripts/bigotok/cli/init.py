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

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.custom.columns import UnknownColumnError
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError
from bigotok.files.paths import folder_name
from bigotok.study.reader import read_study

_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_LOCAL_ITEMS, _ENDPOINT_ITEMS = 30, 200


def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="CSV, TSV, xlsx, JSON, JSON Lines or Parquet.")],
    out: Annotated[Path, typer.Option(help="The study to write.")] = Path("study.yaml"),
    model: Annotated[str | None, typer.Option(help="A model on the hub, or the endpoint's name for one.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
    question: Annotated[str | None, typer.Option(help="The questions' column, where its name does not say.")] = None,
    answer: Annotated[str | None, typer.Option(help="The right answers' column, likewise.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The answers' decimal mark.")] = None,
    answer_as: Annotated[
        Literal["text", "letter", "index0", "index1"] | None, typer.Option(help="How an answer names its option.")
    ] = None,
) -> None:
    given = {"question": question, "answer": answer, "sheet": sheet, "decimal": decimal, "answer_as": answer_as}
    reading = {key: value for key, value in given.items() if value is not None}
    if out.exists():
        raise BigotokError(f"{out} exists. Delete it, or name another file with --out.")
    if base_url and not model:
        raise BigotokError("--base-url needs --model: the name by which the server knows the model.")
    if not data.is_file():
        raise BigotokError(f"there is no file {data}.")
    benchmark, by_content = _read_benchmark(data, reading)
    contents, dataset = benchmark.contents(), benchmark.load(1, 0)
    name = folder_name(data.name.partition(".")[0], "mine")
    k = min(benchmark.k, len(dataset.layouts[dataset.items[0].subtask]["direct"].exemplars))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok", "data"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    kinds = Counter(item.kind for item in dataset.items)
    text = environment.get_template("study.yaml.jinja").render(
        name=name,
        task="own" if name in BENCHMARKS else None,
        path=os.path.relpath(data.resolve(), out.resolve().parent),
        model=model or _LOCAL_MODEL,
        model_name=folder_name((model or "smol").rpartition("/")[2], "model"),
        base_url=base_url,
        columns=contents.columns,
        given={key: value for key, value in reading.items() if key not in ("question", "answer")},
        kind=next(iter(kinds)) if len(kinds) == 1 else None,
        items=len(dataset.items),
        limit=_ENDPOINT_ITEMS if base_url else _LOCAL_ITEMS,
        k=k,
        worked=k and not benchmark.missing_exemplars("chains", k),
    )
    _write(out, text)
    first = dataset.items[0]
    print(
        f"Wrote {out}: {len(dataset.items)} items to score, and {len(contents.examples) - len(dataset.items)} held out."
    )
    guess = " (guessed from the values: check them)" * by_content
    print(f"Question: {', '.join(contents.columns.question)}. Answer: {contents.columns.answer}{guess}.")
    print("".join(f"Note: {warning}.\n" for warning in contents.warnings))
    print(f"The first item, whose answer is {first.gold} ({first.kind}):\n\n{first.question[:1000]}\n")
    study = "" if out == Path("study.yaml") else f" {out}"
    if not base_url and not find_spec("torch"):
        print("A local model needs torch: pip install torch. For an endpoint, see the study's comments.")
    print(f"Next: `bigotok plan{study}` for what it will take, and `bigotok run{study}`.")


def _read_benchmark(data: Path, reading: dict[str, Any]) -> tuple[CustomBenchmark, bool]:
    """The benchmark, and whether its columns were guessed: of two unnamed ones, the longer is the question."""
    benchmark = CustomBenchmark(path=data.resolve(), **reading)
    try:
        benchmark.contents()
    except UnknownColumnError as error:
        table = benchmark.table()
        if len(table.columns) != 2 or {"question", "answer"} & set(reading) or any(len(n) > 40 for n in table.columns):
            raise BigotokError(re.sub(r"`(\w+):` in the study", r"--\1", str(error))) from error
        answer, question = sorted(table.columns, key=lambda name: sum(len(row.text(name)) for row in table.rows))
        return benchmark.model_copy(update={"question": (question,), "answer": answer}), True
    return benchmark, False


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
