"""Running Snakemake for a command: with all of its output, or with only its progress, warnings and why it failed."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from rich.console import Console
from rich.markup import escape

from bigotok.cli.study_progress import StudyProgress
from bigotok.errors import BigotokError
from bigotok.files import events
from bigotok.files.paths import Paths
from bigotok.workflow.lifeline import hold
from bigotok.workflow.logs import failures_since, logs_since, modified

_POLL_SECONDS = 0.2
_FIRST_LINE_SECONDS = 15  # when piped, each further line of progress waits twice as long
MAX_WARNINGS = 6
MAX_FAILURES = 3
_STAGES = {  # by the folder of the latest log
    "prepare_model": "Finding the model",
    "prepare_benchmark": "Reading the benchmark",
    "probe": "Trying vLLM",
    "prepare_job": "Counting the calls to make",
    "generate": "Waiting for the model",
    "stop_race": "Replaying the race",
    "collect": "Copying calls from the store",
    "filter": "Scoring",
    "score": "Scoring",
    "score_cell": "Scoring",
}


def watch(command: Sequence[str], paths: Paths, *, closing: bool) -> bool:
    """Run the command to its end, and raise an error with the cause if it fails. `closing` prints the results.

    Returns False if Snakemake was only asked what it would do.
    """
    watcher = _Watcher(paths, closing)
    hold()
    with watcher.log.open("wb") as log, watcher.console.status("Starting") as status:
        environment = events.environment_for(watcher.log)
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=environment)
        try:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                status.update(escape(watcher.update()))
        except KeyboardInterrupt:
            _interrupt(process)
            print("Stopped. What was finished is in the store; run the same command to go on.", file=sys.stderr)
            raise SystemExit(130) from None
        watcher.update()
    if process.returncode:
        raise BigotokError(watcher.cause())
    watcher.finish()
    return events.RunStarted() in events.read_beside(watcher.log)


def show_all(command: Sequence[str]) -> bool:
    """Run the command to its end, with its output on standard error. Returns what `watch` does."""
    hold()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "snakemake.log")
        if subprocess.run(command, stdout=sys.__stderr__, env=events.environment_for(log)).returncode:
            raise BigotokError("the run failed; its messages are above. What it finished is in the store.")
        return events.RunStarted() in events.read_beside(log)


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
        self._paths = paths
        self._started = time.time()
        self.console = Console(stderr=True, highlight=False)
        self.log = paths.root / "snakemake" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self._closing = closing
        self._closing_before = modified(paths.closing)
        self._progress = StudyProgress(paths, self._started)
        self._said: set[events.Notice] = set()
        self._next_line = float(_FIRST_LINE_SECONDS)

    def update(self) -> str:
        """Print what is new, and return the line of progress."""
        logs = logs_since(self._paths, self._started)
        for event in (event for log in (self.log, *logs) for event in events.read_beside(log)):
            if isinstance(event, events.Notice):
                self._say(event)
            elif isinstance(event, events.JobSize):
                self._progress.expect(event)
        counts = self._progress.counts()
        line = counts.describe() if counts and counts.items < counts.total else self._stage(logs)
        if not self.console.is_terminal and time.time() - self._started > self._next_line:
            self._next_line *= 2
            self._print(f"{line}.")
        if modified(self._paths.closing) not in (None, self._closing_before):
            self._print_closing()
        return line

    def finish(self) -> None:
        closing = modified(self._paths.closing)
        summary = modified(self._paths.summary)
        if closing and summary and closing >= summary:
            self._print_closing()
        elif self._closing:
            print(f"Done. The results are in {self._paths.root}.")

    def cause(self) -> str:
        if failures := failures_since(self._paths, self._started):
            lines = [f"{message}\nLog: {log}" for message, log in list(failures.items())[:MAX_FAILURES]]
            if further_logs := list(failures.values())[MAX_FAILURES:]:
                lines.append(f"There are {len(further_logs)} more failures, {len(failures)} in all. Their logs:")
                lines += map(str, further_logs)
            return "\n".join(lines)
        last_lines = "\n".join(self.log.read_text(errors="replace").strip().splitlines()[-8:])
        return f"{events.failure_beside(self.log) or last_lines}\nLog: {self.log}"

    def _stage(self, logs: Sequence[Path]) -> str:
        if not logs:
            return "Starting"
        if any(isinstance(event, events.JobSize) and event.items for event in events.read_beside(logs[-1])):
            return _STAGES["generate"]  # a job in a queue has no log yet
        rule = logs[-1].relative_to(self._paths.logs).with_suffix("").parts[0]
        return _STAGES.get(rule, "Writing the report")

    def _print_closing(self) -> None:
        if self._closing:
            if counts := self._progress.counts():
                self._print(f"Generated {counts.describe_work()}.\n")
            print(self._paths.closing.read_text("utf-8"), flush=True)
        self._closing = False

    def _say(self, notice: events.Notice) -> None:
        if notice in self._said:
            return
        warnings = sum(said.is_warning for said in self._said)
        self._said.add(notice)
        if not notice.is_warning or warnings < MAX_WARNINGS:
            self._print(notice.text)
        elif warnings == MAX_WARNINGS:
            self._print(f"Further warnings are in {self.log}.")

    def _print(self, text: str) -> None:
        self.console.print(text, markup=False, emoji=False, soft_wrap=True)
