import os

import pytest

from bigotok.files import events


@pytest.fixture
def log(tmp_path, monkeypatch):
    """The log beside which this process sends its events."""
    monkeypatch.setenv("BIGOTOK_EVENTS", "")  # so that the variable is restored afterwards
    events.send_beside(tmp_path / "job.log")
    return tmp_path / "job.log"


def test_events_of_every_kind_are_read_back_in_order(log):
    sent = [events.RunStarted(), events.JobSize("model", "job", 3), events.Notice("a\nb", True), events.Failure("why")]
    for event in sent:
        events.send(event)
    assert events.read_beside(log) == sent


def test_a_half_written_last_line_is_ignored(log):
    events.send(events.RunStarted())
    with events.file_beside(log).open("a") as file:
        file.write('{"version": 1, "ki')
    assert events.read_beside(log) == [events.RunStarted()]


def test_a_new_process_starts_with_no_events(log):
    events.send(events.Failure("of the last run"))
    events.send_beside(log)
    assert events.read_beside(log) == []


def test_the_first_failure_is_the_one_that_is_reported(log):
    assert events.failure_beside(log) is None
    events.send(events.Failure("cause"))
    events.send(events.Failure("consequence"))
    assert events.failure_beside(log) == "cause"


def test_nothing_is_sent_outside_a_run(log, monkeypatch):
    monkeypatch.delenv("BIGOTOK_EVENTS")
    events.send(events.RunStarted())
    assert list(log.parent.iterdir()) == []


def test_an_event_that_cannot_be_written_is_dropped(log):
    events.file_beside(log).mkdir()
    events.send(events.RunStarted())
    assert events.read_beside(log) == []


def test_a_child_can_be_given_a_file_of_its_own(log):
    environment = events.environment_for(log.with_name("child.log"))
    assert environment["BIGOTOK_EVENTS"] == str(log.with_name("child.events"))
    assert os.environ["BIGOTOK_EVENTS"] == str(log.with_name("job.events"))
