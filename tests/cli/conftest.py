import pytest

from support import in_process, shop
from support.endpoint import Server
from support.quiz import Quiz


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An endpoint that sorts tickets, in an empty working folder. Its model `m` is always right."""
    monkeypatch.chdir(tmp_path)
    with Server(shop.sorter({"m": 100, "weak": 0})) as server:
        yield server


@pytest.fixture
def quiz(server, cli, monkeypatch):
    """A study with known truth, whose `check` and `race` start no Snakemake."""
    monkeypatch.setattr("bigotok.cli.run.run_workflow", in_process.run_workflow)
    return Quiz(server, cli)
