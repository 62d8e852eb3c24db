"""How a shard of a job is shared among data-parallel engines."""

from pathlib import Path

import pytest

from bigotok.cluster.placement import Placement
from bigotok.cluster.requests import Workload
from bigotok.errors import IncurableError
from bigotok.files import stamped
from bigotok.generation.job import Receipt, Receipts
from bigotok.workflow import engines


@pytest.fixture
def run_shard(tmp_path, monkeypatch):
    """Runs the second of two local shards on two GPUs, and returns each engine's part and environment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(engines, "job_devices", lambda count, **_: ["4", "7"])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def run(receipt):
        started = []

        def pretend_to_run(commands, environments):
            for (*_, part, parts, receipt_file), environment in zip(commands, environments, strict=True):
                stamped.write(receipt_file, receipt)
                started.append((part, parts, environment["CUDA_VISIBLE_DEVICES"], environment["MKL_NUM_THREADS"]))

        monkeypatch.setattr(engines, "_run_all", pretend_to_run)
        stamped.write(Path("work.json"), Workload(shards=2, placement=Placement(gpus=2, parallel="data")))
        engines.run_shard(Path("job.json"), Path("work.json"), 1, Path("receipt.json"), lease=True)
        return started

    return run


def test_each_engine_gets_its_own_gpu_and_its_own_part_of_the_shard(run_shard):
    assert run_shard(Receipt()) == [(1, 4, "4", "1"), (3, 4, "7", "1")]
    assert len(stamped.read(Path("receipt.json"), Receipts).engines) == 2
    assert list(Path().glob(".receipt*")) == []


def test_a_local_job_fails_with_its_engines_error_and_leaves_no_receipt(run_shard):
    with pytest.raises(IncurableError, match="No weights"):
        run_shard(Receipt(failure="No weights."))
    assert not Path("receipt.json").exists()
