"""Copying a cell's calls out of the store."""

from pathlib import Path

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.generation import call_table
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.workflow.specs import CollectSpec


def collect(spec: str, fingerprint: str, pin: Path, benchmark: Path, output: Path) -> None:
    asked = CollectSpec.model_validate_json(spec)
    identity = stamped.read(pin, PinnedModel).identity(asked.cell.decoding)
    rollouts = make_rollouts([asked.cell], {asked.cell.benchmark: stamped.read(benchmark, Dataset)}, identity)
    rows = call_table.collect_calls(rollouts, Reader(StoreLocation(asked.store, identity)))
    about = {"fingerprint": fingerprint, "model": identity, "cell": asked.cell.model_dump(mode="json")}
    parquet.write(output, rows, call_table.SCHEMA, "calls", about)
