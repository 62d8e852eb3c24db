"""Running Snakemake with its output in a log, and showing only its progress, its warnings and why it failed."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from rich.console import Console
from rich.markup import escape

from bigotok.errors import BigotokError
from bigotok.files.paths import Paths
from bigotok.generation.progress import Counts, describe, read_counts
from bigotok.workflow.lifeline import hold
from bigotok.workflow.logs import error_in, errors_since, modified

_POLL_SECONDS, _FIRST_LINE_SECONDS = 0.1, 15  # when piped, each further line of progress waits twice as long
MAX_WARNINGS = 6
_NOTICE = re.compile(
    r"^(?:Warning: |redo: |An earlier run |Copied \d|.* now links to |.* items\..* Left: ).*", re.MULTILINE
)
_RULE = re.compile(r"^(?:local)?rule (\w+):", re.MULTILINE)
_STAGES = {
    "prepare_model": "Finding the model",
    "prepare_benchmark": "Reading the benchmark",
    "probe": "Trying vLLM",
    "prepare_job": "Counting the calls to make",
    "generate": "Waiting for the model",
    "call_endpoint": "Calling the endpoint",
    "score": "Scoring",
}


def watch(command: Sequence[str], paths: Paths, *, closing: bool) -> None:
    """Run the command to its end, and raise an error with the cause if it fails. `closing` prints the results."""
    watcher = _Watcher(paths, closing)
    hold()
    with watcher.log.open("wb") as log, watcher.console.status("Starting") as status:
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        try:
            while process.poll() is None:
                time.sleep(_POLL_SECONDS)
                status.update(escape(watcher.update()))
        except KeyboardInterrupt:
            _interrupt(process)
            print("Stopped. What was finished is in the store; run the same command to go on.", file=sys.stderr)
            raise SystemExit(130) from None
        watcher.update()
    if process.returncode:
        raise BigotokError(watcher.cause())
    watcher.finish()


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    """Let Snakemake cancel its jobs. Ctrl-C has reached it too, but a signal to this process alone has not."""
    with suppress(subprocess.TimeoutExpired, psutil.Error):
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
            return
        for each in (snakemake := psutil.Process(process.pid), *snakemake.children(recursive=True)):
            each.send_signal(signal.SIGINT)
        process.wait(20)


class _Watcher:
    def __init__(self, paths: Paths, closing: bool) -> None:
        self._paths, self._started, self.console = paths, time.time(), Console(stderr=True, highlight=False)
        self.log = paths.root / "snakemake" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self._closing, self._closing_before = closing, modified(paths.closing)
        self._read: dict[Path, int] = {}  # bytes
        self._said: set[str] = set()
        self._jobs: dict[Path, Counts] = {}
        self._stage, self._next_line = "Starting", float(_FIRST_LINE_SECONDS)

    def update(self) -> str:
        """Print what is new, and return the line of progress."""
        for text in self._new_text():
            for notice in _NOTICE.findall(text):
                self._say(notice)
            for rule in _RULE.findall(text):
                self._stage = _STAGES.get(rule, "Writing the report")
        for file in self._fresh("jobs/*/*/progress.*.json"):
            self._jobs[file] = read_counts(file) or self._jobs.get(file, Counts())
        line = (
            describe(self._jobs.values()) if any(job.items < job.total for job in self._jobs.values()) else self._stage
        )
        if not self.console.is_terminal and time.time() - self._started > self._next_line:
            self._next_line *= 2
            self._print(f"{line}.")
        if modified(self._paths.closing) not in (None, self._closing_before):
            self._print_closing()
        return line

    def finish(self) -> None:
        closing, summary = modified(self._paths.closing), modified(self._paths.summary)
        if closing and summary and closing >= summary:
            self._print_closing()
        elif self._closing:
            print(f"Done. The results are in {self._paths.root}.")

    def cause(self) -> str:
        if errors := errors_since(self._paths, self._started):
            return "\n".join(f"{error}\nLog: {file}" for error, file in list(errors.items())[:3])
        last = "\n".join(self.log.read_text(errors="replace").strip().splitlines()[-8:])
        return f"{error_in(self.log) or last}\nLog: {self.log}"

    def _print_closing(self) -> None:
        if self._closing:
            if self._jobs:
                self._print(f"Generated {describe(self._jobs.values()).partition(', ')[2].rpartition(', ')[0]}.\n")
            print(self._paths.closing.read_text("utf-8"), flush=True)
        self._closing = False

    def _say(self, notice: str) -> None:
        warnings = sum(said.startswith("Warning") for said in self._said) * notice.startswith("Warning")
        if notice not in self._said and warnings <= MAX_WARNINGS:
            self._print(notice if warnings < MAX_WARNINGS else f"Further warnings are in {self.log}.")
        self._said.add(notice)

    def _print(self, text: str) -> None:
        self.console.print(text, markup=False, emoji=False, soft_wrap=True)

    def _fresh(self, pattern: str) -> Iterator[Path]:
        return (file for file in self._paths.root.glob(pattern) if (modified(file) or 0) >= self._started)

    def _new_text(self) -> Iterator[str]:
        """The whole lines that each log has gained. A cluster's jobs write only to their own."""
        for file in (self.log, *self._fresh("logs/generate/*/*.log")):
            with suppress(OSError), file.open("rb") as opened:
                opened.seek(self._read.get(file, 0))
                lines = opened.read().rpartition(b"\n")[0]
                self._read[file] = self._read.get(file, 0) + len(lines)
                yield lines.decode(errors="replace")
