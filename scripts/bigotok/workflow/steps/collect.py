"""Copying a cell's calls out of the store."""

from pathlib import Path

from bigotok.backends.model_files import Pin
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.generation import call_table
from bigotok.generation.rollout import units_of
from bigotok.store import Reader, Shelf
from bigotok.workflow.specs import CollectSpec


def collect(spec: str, fingerprint: str, pin: Path, benchmark: Path, output: Path) -> None:
    asked = CollectSpec.model_validate_json(spec)
    identity = stamped.read(pin, Pin).identity(asked.cell.decoding)
    units = units_of([asked.cell], {asked.cell.benchmark: stamped.read(benchmark, Dataset)}, identity)
    rows = call_table.collect_calls(units, Reader(Shelf(asked.store, identity)))
    about = {"fingerprint": fingerprint, "model": identity, "cell": asked.cell.model_dump(mode="json")}
    parquet.write(output, rows, call_table.SCHEMA, "calls", about)
