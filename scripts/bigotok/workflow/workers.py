"""Warm processes that run the local steps, since starting Python for each of a study's cells would take too long.

A job costs Snakemake only about 18 ms. A worker stays for the run, and keeps the datasets, the store's index and the
scores of shared replies. Threads would not do: they share one core, and Math-Verify's time limit needs a main thread.

A worker reads a pickled call for each step. It answers with the step's output and then `END`, or fails and exits.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError
from bigotok.workflow.context import Context

END = b"\0The step has ended.\n"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class _Worker:
    def __init__(self) -> None:
        self.scorer_files: set[str] = set()  # of the user's scorers that it may have run
        self.process = subprocess.Popen(
            [sys.executable, "-u", "-m", "bigotok.workflow", "--serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | _ONE_THREAD,
        )

    def run(self, call: bytes, log_file: Path) -> bool:
        """Run the step, copy its output to its log and to ours, and return whether it succeeded."""
        assert self.process.stdin and self.process.stdout
        with log_file.open("wb", buffering=0) as log:
            self.process.stdin.write(call)
            self.process.stdin.flush()
            for line in self.process.stdout:
                output = line.removesuffix(END)
                log.write(output)
                sys.stdout.buffer.write(output)
                sys.stdout.flush()
                if line.endswith(END):
                    return True
        return False

    def close(self) -> None:
        self.process.communicate()


class Workers:
    """Lends a worker to each job, and starts one when none is idle. So Snakemake's cores set their number."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        atexit.register(self._close)

    def run(self, step: str, log: Any, *arguments: object, **settings: object) -> None:
        """Call MODULE.FUNCTION of steps/, or raise an error. `log` is the rule's."""
        context = arguments[0]
        worker = self._take(context.scorer_files if isinstance(context, Context) else set())
        if not worker.run(pickle.dumps((step, log[0], arguments, settings)), Path(log[0])):
            worker.close()
            raise BigotokError(f"{step} ended with the status {worker.process.returncode}. See {log}.")
        with self._lock:
            self._idle.append(worker)

    def _take(self, scorer_files: set[str]) -> _Worker:
        """Two scorers never share a process, where their modules and the files that they read would get mixed up."""
        with self._lock:
            suitable = [idle for idle in self._idle if not scorer_files or idle.scorer_files in (set(), scorer_files)]
            if suitable:
                worker = suitable[-1]  # the last to be used has most likely imported what the step needs
                self._idle.remove(worker)
            else:
                if self._idle:
                    self._idle.pop(0).close()
                worker = _Worker()
        worker.scorer_files |= scorer_files
        return worker

    def _close(self) -> None:
        for worker in self._idle:
            worker.close()
