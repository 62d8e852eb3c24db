import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest

from bigotok.files import parquet
from bigotok.scoring import outliers
from support.checkout import wait_for

HOST = "import os; from bigotok.workflow import warm; warm.start(); input(os.environ[warm._ADDRESS] + chr(10))"


@contextmanager
def hosted():
    with subprocess.Popen(
        [sys.executable, "-c", HOST], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as host:
        try:
            yield host.stdout.readline().strip()
        finally:
            host.kill()


def job(address, *arguments):
    """Its exit code, its messages, and whether it had to import the step itself."""
    command = [sys.executable, "-X", "importtime", "-m", "bigotok.workflow", "filter", *arguments]
    done = subprocess.run(command, env=os.environ | {"BIGOTOK_WARM_SOCKET": address}, capture_output=True, text=True)
    return done.returncode, done.stderr, "pyarrow.parquet" in done.stderr


@pytest.fixture
def calls(tmp_path):
    schema = pa.schema([outliers.SCHEMA.field(name) for name in outliers.CALL_COLUMNS])
    parquet.write(tmp_path / "calls.parquet", [{"chars_out": 0}], schema, "calls", {})
    return tmp_path / "calls.parquet"


def test_a_job_gets_its_result_or_its_error_from_the_warm_process(calls, tmp_path):
    with hosted() as address:
        assert job(address, calls, tmp_path / "out.parquet")[::2] == (0, False)
        code, messages, _ = job(address, tmp_path / "absent.parquet", tmp_path / "out.parquet")
    assert (code, "absent.parquet cannot be read" in messages) == (1, True)
    assert parquet.read(tmp_path / "out.parquet")[0]["excluded"].to_pylist() == ["empty"]


def test_it_ends_with_its_host_and_jobs_then_do_their_own_work(calls, tmp_path):
    with hosted() as address:
        assert Path(address).exists()
    wait_for(lambda: not Path(address).parent.exists(), "the warm process to end")
    assert job(address, calls, tmp_path / "out.parquet")[::2] == (0, True)
