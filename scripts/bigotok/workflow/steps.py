"""The commands that the rules run: `python -m bigotok.workflow STEP`.

Each imports what it needs when it runs, since most jobs are shorter than importing pandas.
"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from bigotok import parquet, stamped
from bigotok.benchmarks import BENCHMARKS
from bigotok.benchmarks.dataset import Dataset
from bigotok.model_files import Pin, model_folder, resolve
from bigotok.paths import Paths
from bigotok.workflow.specs import BenchmarkSpec, CollectSpec, ModelSpec, OrderSpec, ScoreSpec

log = logging.getLogger(__name__)
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Files = Annotated[list[Path], typer.Argument()]


class _WithoutPandas:
    """An import hook. pyarrow imports pandas when it can, which doubles the time of a step that runs once a cell."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@app.callback()
def _start(context: typer.Context) -> None:
    if context.invoked_subcommand in ("collect", "score", "filter"):
        sys.meta_path.insert(0, _WithoutPandas())
    if context.invoked_subcommand == "order":  # it needs a tokenizer only, and transformers takes this as "no torch"
        sys.modules["torch"] = None  # type: ignore[assignment]


@app.command()
def prepare_model(spec: str, fingerprint: str, output: Path) -> None:
    model = ModelSpec.model_validate_json(spec)
    kept = Path(model.kept) if model.kept else None
    if kept and kept.exists():
        pin = stamped.read(kept, Pin)
    else:
        pin = resolve(model.decoding)
        if kept:
            stamped.write(kept, pin)
    log.info("%s is at revision %s.", model.decoding.id, pin.revision)
    stamped.write(output, pin, fingerprint)


@app.command()
def prepare_benchmark(spec: str, fingerprint: str, output: Path) -> None:
    benchmark = BenchmarkSpec.model_validate_json(spec)
    dataset = BENCHMARKS[benchmark.task](**benchmark.settings).load(benchmark.seed, benchmark.exemplars)
    for warning in dataset.provenance.warnings:
        log.warning("%s: %s.", output.stem, warning)
    log.info("%s: %d items, from %s.", output.stem, len(dataset.items), dataset.provenance.source)
    stamped.write(output, dataset, fingerprint)


@app.command()
def order(spec: str, order_file: Path, work_file: Path, pin: Path, benchmarks: Files) -> None:
    from bigotok.cluster.devices import job_devices
    from bigotok.generation.order import Order, size_up

    asked = OrderSpec.model_validate_json(spec)
    datasets = {file.stem: stamped.read(file, Dataset) for file in benchmarks}
    made = Order(store=asked.store, model=asked.model, pin=stamped.read(pin, Pin), cells=asked.cells, datasets=datasets)
    work = size_up(made, asked.cards)
    log.info(
        "%s: %d cells need %d calls that the store lacks, on %s.",
        pin.stem,
        len(made.cells),
        work.calls,
        work.placement,
    )
    if asked.scheduler == "local":  # before a download that could take an hour
        job_devices(work.placement.gpus, lease=False, needed=not work.on_cpu)
    if work.calls and asked.scheduler != "kubernetes":  # pods have a cache of their own
        model_folder(made.model, made.pin, weights=True)
    stamped.write(order_file, made)
    stamped.write(work_file, work)


@app.command()
def generate(order_file: Path, work_file: Path, output: Path, shard: int = 0, lease: bool = False) -> None:
    from bigotok.generation.workers import run_shard

    run_shard(order_file, work_file, shard, output, lease=lease)


@app.command()
def engine(order_file: Path, work_file: Path, part: int, parts: int, output: Path) -> None:
    """One of the processes of a data-parallel `generate`."""
    from bigotok.generation.workers import run_engine

    stamped.write(output, run_engine(order_file, work_file, part, parts))


@app.command()
def collect(spec: str, fingerprint: str, pin: Path, benchmark: Path, output: Path) -> None:
    from bigotok.generation import calls
    from bigotok.generation.unit import units_of
    from bigotok.store import Reader, Shelf

    asked = CollectSpec.model_validate_json(spec)
    identity = stamped.read(pin, Pin).identity(asked.cell.decoding)
    units = units_of([asked.cell], {asked.cell.benchmark: stamped.read(benchmark, Dataset)}, identity)
    rows = calls.collect_calls(units, Reader(Shelf(asked.store, identity)))
    about = {"fingerprint": fingerprint, "model": identity, "cell": asked.cell.model_dump(mode="json")}
    parquet.write(output, rows, calls.SCHEMA, "calls", about)


@app.command()
def score(spec: str, fingerprint: str, calls: Path, benchmark: Path, output: Path) -> None:
    from bigotok.scoring import cell

    asked = ScoreSpec.model_validate_json(spec)
    table, _ = parquet.read(calls, cell.CALL_COLUMNS)
    dataset = stamped.read(benchmark, Dataset)
    labels = asked.labels | {"k_by_length": dataset.weight(asked.style, asked.labels["k"])}
    rows = cell.score_cell(dataset.items, table.to_pylist(), asked.task, asked.style, asked.method)
    about = {"fingerprint": fingerprint, "labels": labels, "method": asked.method.model_dump()}
    named = {column: labels[column] for column in ("model", "benchmark", "strategy")}
    parquet.write(output, [row | named for row in rows], cell.SCHEMA, "cell", about)


@app.command("filter")
def mark_outliers(calls: Path, output: Path) -> None:
    from bigotok.analysis import outliers

    rows = parquet.read(calls, outliers.CALL_COLUMNS)[0].to_pylist()
    parquet.write(output, outliers.mark(rows), outliers.SCHEMA, "filtered", {})


@app.command()
def aggregate(summary: Path, sensitivity: Path, files: Files) -> None:
    """FILES are the cells' files, then their filtered calls in the same order."""
    from bigotok.analysis.summary import summarise
    from bigotok.report.formats import write_csv

    half = len(files) // 2
    main, switched = summarise(list(zip(files[:half], files[half:], strict=True)))
    for cell in main[main.warning.notna()].itertuples():
        log.warning("%s/%s/%s: %s.", cell.model, cell.benchmark, cell.strategy, cell.warning)
    write_csv(summary, main)
    write_csv(sensitivity, switched)


@app.command()
def import_tables(summary: Path, files: Files) -> None:
    from bigotok.analysis.table_files import read_tables
    from bigotok.report.formats import write_csv

    write_csv(summary, read_tables(files))


@app.command()
def manifest(description: str, output: Path) -> None:
    from bigotok.manifest import write_manifest

    write_manifest(Paths(output.parent), json.loads(description))


@app.command()
def tables(prices: Path, outputs: Files, live: bool = False) -> None:
    """Write the tables that OUTPUTS name."""
    from bigotok.report import build

    paths = Paths(outputs[0].parents[1])
    made = build.write_tables(
        paths, build.read_inputs(paths, prices, live=live), dict.fromkeys(f.stem for f in outputs)
    )
    for table in made.values():
        if table.left_out:
            log.info("Left out %s: %s.", table.name, table.left_out)
    if "validation" in made:
        for row in made["validation"].frame.itertuples():
            if row.verdict == "fail":
                log.warning("Big-O_tok fails on %s/%s: %s.", row.model, row.benchmark, row.faults)
            else:
                log.info("Big-O_tok on %s/%s: %s.", row.model, row.benchmark, row.verdict)


@app.command()
def draw(output: Path) -> None:
    from bigotok.report import build, figures

    figures.draw_figures(build.read_grid(Paths(output.parent)), output)


@app.command()
def report(prices: Path, output: Path, live: bool = False) -> None:
    from bigotok.report import build

    paths = Paths(output.parent)
    build.write_report(paths, build.read_inputs(paths, prices, live=live))
