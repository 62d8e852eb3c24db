"""Copying a cell's calls out of the store."""

from pathlib import Path

from bigotok import parquet, stamped
from bigotok.benchmarks.dataset import Dataset
from bigotok.generation import calls
from bigotok.generation.unit import units_of
from bigotok.model_files import Pin
from bigotok.store import Reader, Shelf
from bigotok.workflow.specs import CollectSpec


def collect(spec: str, fingerprint: str, pin: Path, benchmark: Path, output: Path) -> None:
    asked = CollectSpec.model_validate_json(spec)
    identity = stamped.read(pin, Pin).identity(asked.cell.decoding)
    units = units_of([asked.cell], {asked.cell.benchmark: stamped.read(benchmark, Dataset)}, identity)
    rows = calls.collect_calls(units, Reader(Shelf(asked.store, identity)))
    about = {"fingerprint": fingerprint, "model": identity, "cell": asked.cell.model_dump(mode="json")}
    parquet.write(output, rows, calls.SCHEMA, "calls", about)
