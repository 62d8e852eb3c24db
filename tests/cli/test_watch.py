"""What the terminal shows of a run, with a short script in the place of Snakemake."""

import sys

import pytest

from bigotok.cli.watch import MAX_WARNINGS, show_all, watch
from bigotok.errors import BigotokError
from bigotok.files.paths import Paths

PATHS = Paths.of("t")
PREAMBLE = """
import time
from bigotok.files import events
from bigotok.files.paths import Paths

paths = Paths.of("t")

def write(file, text=""):
    time.sleep(0.02)  # files' times are coarser than the clock
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
"""


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bigotok.workflow.lifeline.hold", lambda: None)


def script(*lines):
    return [sys.executable, "-c", "\n".join([PREAMBLE, *lines])]


def test_a_run_is_told_from_a_dry_run():
    run = script("events.send(events.RunStarted())")
    assert watch(run, PATHS, closing=False)
    assert show_all(run)
    assert not watch(script(), PATHS, closing=False)
    assert not show_all(script())


def test_the_verdict_is_printed_once_and_snakemakes_output_not_at_all(capsys):
    watch(script("print('localrule')", "write(paths.summary)", "write(paths.closing, 'Use it.')"), PATHS, closing=True)
    assert capsys.readouterr() == ("Use it.\n", "")


def test_a_verdict_that_is_older_than_the_summary_is_not_printed(capsys):
    watch(script("write(paths.closing, 'Use it.')"), PATHS, closing=False)
    watch(script("write(paths.summary)"), PATHS, closing=True)
    assert capsys.readouterr().out == "Done. The results are in results/t.\n"


def test_the_first_few_warnings_are_printed_once_each_and_every_notice(capsys):
    warn = "for n in [0, *range(10)]: events.send(events.Notice(f'Warning {n}', True))"
    watch(script(warn, "events.send(events.Notice('Resuming.', False))"), PATHS, closing=False)
    *warnings, pointer, notice = capsys.readouterr().err.splitlines()
    assert warnings == [f"Warning {n}" for n in range(MAX_WARNINGS)]
    assert pointer.startswith("Further warnings are in results/t/snakemake/")
    assert notice == "Resuming."


def test_a_failed_run_gives_its_first_jobs_failures_and_the_logs_of_the_rest():
    failing = script(
        "for n in range(5):",
        "    write(paths.log(f'job{n}'))",
        "    events.send_beside(paths.log(f'job{n}'))",
        "    events.send(events.Failure(f'Fault {n}.'))",
        "raise SystemExit(1)",
    )
    with pytest.raises(BigotokError) as raised:
        watch(failing, PATHS, closing=True)
    message = str(raised.value)
    assert message.startswith("Fault 0.\nLog: results/t/logs/job0.log\n")
    assert "Fault 3." not in message
    assert message.endswith("5 in all. Their logs:\nresults/t/logs/job3.log\nresults/t/logs/job4.log")


def test_a_failure_that_no_job_explains_is_shown_by_the_end_of_the_output():
    with pytest.raises(BigotokError, match=r"(?s)^12\n.*19\nLog: results/t/snakemake/"):
        watch(script("print(*range(20), sep='\\n')", "raise SystemExit(1)"), PATHS, closing=True)
