"""A copy of the workflow in a scratch folder, driven as a user would drive it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from support.needs import ROOT
from support.scripted import write_study

BIN = Path(sys.executable).parent
SUMMARY = "results/t/tables/summary.csv"


def wait_for(condition, what, seconds=480):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return value


def restore_default_signals():
    """As a `preexec_fn`, undo what nohup or a shell's `&` did to the tests: a child inherits ignored signals."""
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_DFL)


def named_cells(dry_run, folder):
    """The cells whose file a dry run would write in this folder of the results, or for `store` would generate."""
    if folder == "store":
        return {cell for cells in re.findall(r"To generate in job \S+: (.*)", dry_run) for cell in cells.split()}
    return set(re.findall(rf"output: \S+/{folder}/(\S+)\.parquet", dry_run))


class Checkout:
    def __init__(self, folder):
        self.folder, self.prefix = folder, []  # `prefix` goes before every command
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(("BIGOTOK_", "CUDA_", "SLURM_"))}
        shutil.copy(ROOT / "Snakefile", folder)
        for name in ("rules", "scripts", "config", "envs", "profiles"):
            shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
        for name in ("slurm", "kubernetes"):
            if not (folder / name).exists():
                shutil.copy(ROOT / name, folder / name, follow_symlinks=False)

    def study(self, **keys):
        return write_study(self.folder, **keys)

    def edit(self, file, old, new):
        path = self.folder / "scripts" / "bigotok" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def flush_often(self):
        """So that a run of seconds can be stopped with part of its work in the store."""
        self.edit("store/writer.py", "FLUSH_SECONDS = 20.0", "FLUSH_SECONDS = 0.3")

    def run(self, program, *arguments, fails=False):
        command = [*self.prefix, BIN / program, *arguments]
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert bool(result.returncode) == fails, result.stdout
        return result.stdout

    def snakemake(self, *arguments, fails=False):
        return self.run("snakemake", *arguments, "--configfile", "study.yaml", fails=fails)

    def planned(self, *arguments):
        """How many jobs of each rule a dry run lists."""
        stats = self.snakemake("-n", *arguments).rpartition("Job stats:")[2].partition("total")[0]
        return {rule: int(count) for rule, count in re.findall(r"(?m)^(\w+) +(\d+)$", stats)}

    def start(self, program, *arguments, **streams):
        """Start the program in a process group of its own, which any signal can stop."""
        return subprocess.Popen(
            [*self.prefix, BIN / program, *arguments],
            cwd=self.folder,
            env=self.environment,
            start_new_session=True,
            preexec_fn=restore_default_signals,
            **streams,
        )

    @contextmanager
    def started(self, *arguments):
        """Run Snakemake in the background, and kill it with its jobs at the end of the block."""
        arguments = [*arguments, "--configfile", "study.yaml"]
        with (self.folder / "snakemake.out").open("w") as log:
            process = self.start("snakemake", *arguments, stdout=log, stderr=subprocess.STDOUT)
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def output(self):
        return (self.folder / "snakemake.out").read_text()

    def store_files(self):
        return sorted(self.folder.glob("store/completions/*/[0-9]*.parquet"))

    def stored(self, column="key"):
        """A column of every completion, also of those that are still in a journal."""
        rows = []
        for journal in self.folder.glob("store/completions/*/*.journal"):
            with suppress(FileNotFoundError):  # it has just become a Parquet file
                rows += map(json.loads, journal.read_bytes().split(b"\n")[1:-1])
        rows += [row for file in self.store_files() for row in pq.read_table(file).to_pylist()]
        return list({row["id"]: row[column] for row in rows}.values())

    def receipts(self, study="t"):
        """Of every engine process so far, oldest first."""
        files = sorted(
            self.folder.glob(f"results/{study}/jobs/*/[0-9]*/receipt.*.json"), key=lambda file: file.stat().st_mtime
        )
        return [engine for file in files for engine in json.loads(file.read_text())["content"]["engines"]]

    def cell(self, name, table="cells", study="t"):
        return pd.read_parquet(self.folder / "results" / study / table / f"{name}.parquet")

    def summary(self):
        return pd.read_csv(self.folder / SUMMARY)
