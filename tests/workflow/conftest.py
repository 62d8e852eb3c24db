import pytest

from support import shop
from support.endpoint import Server


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An endpoint that sorts tickets, in an empty working folder. Its model `m` is always right."""
    monkeypatch.chdir(tmp_path)
    with Server(shop.sorter({"m": 100, "weak": 0})) as server:
        yield server
