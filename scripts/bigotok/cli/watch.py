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
from bigotok.workflow import lifeline
from bigotok.workflow.logs import failures_since, logs_since, modified_at

_POLL_SECONDS = 0.2
_FIRST_LINE_SECONDS = 15  # when piped, each further line of progress waits twice as long
MAX_WARNINGS = 6
MAX_FAILURES = 3
_STAGES = {  # by the folder of the latest log
    "prepare_model": "Finding the model",
    "prepare_benchmark": "Reading the benchmark",
    "check_golds": "Reading the benchmark",
    "probe": "Trying vLLM",
    "prepare_job": "Counting the calls to make",
    "generate": "Waiting for the model",
    "stop_race": "Replaying the race",
    "collect": "Copying calls from the store",
    "collect_grades": "Copying calls from the store",
    "filter": "Scoring",
    "score": "Scoring",
}


def watch(command: Sequence[str], paths: Paths, *, closing: bool) -> bool:
    """Run the command to its end, and raise an error with the cause if it fails. `closing` prints the results.

    Returns False if Snakemake was only asked what it would do.
    """
    watcher = _Watcher(paths, closing)
    lifeline.hold()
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
        raise BigotokError(watcher.describe_failure())
    watcher.finish()
    return events.RunStarted() in events.read_beside(watcher.log)


def show_all(command: Sequence[str]) -> bool:
    """Run the command to its end, with its output on standard error. Returns what `watch` does."""
    lifeline.hold()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "snakemake.log")
        process = subprocess.run(command, stdout=sys.__stderr__, env=events.environment_for(log))
        if process.returncode:
            raise BigotokError("the run failed; its messages are above. What it finished is in the store.")
        return events.RunStarted() in events.read_beside(log)


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    """Let Snakemake cancel its jobs.

    Ctrl-C reaches Snakemake too, and it soon ends. A signal to this process alone does not, so that is passed on.
    """
    with suppress(subprocess.TimeoutExpired, psutil.Error):
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
            return
        snakemake = psutil.Process(process.pid)
        for member in (snakemake, *snakemake.children(recursive=True)):
            member.send_signal(signal.SIGINT)
        process.wait(20)


class _Watcher:
    """Follows a run through its events and progress files, and prints what the user should see."""

    def __init__(self, paths: Paths, closing: bool) -> None:
        self._paths = paths
        self._started = time.time()
        self.console = Console(stderr=True, highlight=False)
        self.log = paths.root / "snakemake" / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self._closing_is_owed = closing  # the table and the verdict, which are printed once
        self._closing_time_at_start = modified_at(paths.closing)
        self._progress = StudyProgress(paths, self._started)
        self._said: set[events.Notice] = set()
        self._next_line_seconds = float(_FIRST_LINE_SECONDS)

    def update(self) -> str:
        """Print what is new, and return the line of progress."""
        logs = logs_since(self._paths, self._started)
        for log in (self.log, *logs):
            self._take_events(log)
        counts = self._progress.counts()
        line = counts.describe() if counts and counts.items < counts.total else self._stage(logs)
        if not self.console.is_terminal and time.time() - self._started > self._next_line_seconds:
            self._next_line_seconds *= 2
            self._print(f"{line}.")
        if modified_at(self._paths.closing) not in (None, self._closing_time_at_start):
            self._print_closing()
        return line

    def finish(self) -> None:
        """Print the table and the verdict if they are as new as the summary, or else say where the results are."""
        closing_time = modified_at(self._paths.closing)
        summary_time = modified_at(self._paths.summary)
        if closing_time and summary_time and closing_time >= summary_time:
            self._print_closing()
        elif self._closing_is_owed:
            print(f"Done. The results are in {self._paths.root}.")

    def describe_failure(self) -> str:
        """Return why the run failed: its jobs' failures, or else Snakemake's own, or the end of its output."""
        failures = list(failures_since(self._paths, self._started).items())
        if not failures:
            output = self.log.read_text(errors="replace").strip()
            last_lines = "\n".join(output.splitlines()[-8:])
            return f"{events.failure_beside(self.log) or last_lines}\nLog: {self.log}"
        lines = [f"{message}\nLog: {log}" for message, log in failures[:MAX_FAILURES]]
        if further_logs := [str(log) for _, log in failures[MAX_FAILURES:]]:
            lines.append(f"There are {len(further_logs)} more failures, {len(failures)} in all. Their logs:")
            lines += further_logs
        return "\n".join(lines)

    def _take_events(self, log: Path) -> None:
        for event in events.read_beside(log):
            if isinstance(event, events.Notice):
                self._say(event)
            elif isinstance(event, events.JobSize):
                self._progress.expect(event)

    def _stage(self, logs: Sequence[Path]) -> str:
        """Name what the run is doing, from the rule that wrote the latest log."""
        if not logs:
            return "Starting"
        if any(isinstance(event, events.JobSize) and event.items for event in events.read_beside(logs[-1])):
            return _STAGES["generate"]  # a job in a queue has no log yet
        rule = logs[-1].relative_to(self._paths.logs).with_suffix("").parts[0]
        return _STAGES.get(rule, "Writing the report")

    def _print_closing(self) -> None:
        if self._closing_is_owed:
            if counts := self._progress.counts():
                self._print(f"Generated {counts.describe_work()}.\n")
            print(self._paths.closing.read_text("utf-8"), flush=True)
        self._closing_is_owed = False

    def _say(self, notice: events.Notice) -> None:
        """Print a notice once. Warnings beyond the first few are left in the log."""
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
