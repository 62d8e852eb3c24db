import time

from bigotok.cli.study_progress import StudyProgress
from bigotok.files import events
from bigotok.files.paths import Paths
from bigotok.generation.progress import Progress


def test_progress_counts_the_jobs_that_have_not_begun(tmp_path):
    paths = Paths(tmp_path)
    progress = StudyProgress(paths, time.time() - 1)
    for size in (events.JobSize("a", "1", 1600), events.JobSize("b", "1", 750), events.JobSize("a", "1", 1500)):
        progress.expect(size)
    assert progress.counts() is None
    file = paths.job("progress.0.json", "a", "1")
    file.parent.mkdir(parents=True)
    with Progress(file) as job:
        job.counts.items = 1431
        job.counts.total = 1500
    assert progress.counts().describe().startswith("1,431/2,250 items")


def test_events_are_read_as_sent_whatever_their_text_and_a_half_written_one_waits(tmp_path, monkeypatch):
    log = tmp_path / "job.log"
    monkeypatch.setattr("os.environ", events.environment_for(log))
    sent = [events.Notice("Error: only\nquoted", is_warning=False), events.Failure("first"), events.Failure("second")]
    for event in sent:
        events.send(event)
    with events.file_beside(log).open("a") as file:
        file.write('{"version": 1, "ki')
    assert events.read_beside(log) == sent
    assert events.failure_beside(log) == "first"
