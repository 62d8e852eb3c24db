import os

import pytest

from support.checkout import Checkout
from support.tiny import make_model

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "VLLM_NO_USAGE_STATS": "1", "AWS_EC2_METADATA_DISABLED": "true"}
# Tests run side by side, and torch's threads would otherwise spin while they wait for a core.
os.environ["OMP_WAIT_POLICY"] = "passive"
os.environ |= {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
os.environ.pop("BIGOTOK_BUCKET", None)


# A test that uses one of these starts Snakemake, a model or a browser.
SLOW_FIXTURES = {"checkout", "tiny_model", "browser", "installed", "folders"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def tiny(tiny_model):
    """A study's entry for the tiny model."""
    return {"id": str(tiny_model), "backend": "transformers", "max_tokens": 12}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `bigotok ARGUMENTS` in this process, and returns its exit code and both streams."""
    from bigotok.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["bigotok", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def _log_to_pytest():
    """`console()` gives the package's log a handler of its own, which would hide it from `caplog`."""
    import logging

    yield
    logger = logging.getLogger("bigotok")
    logger.handlers.clear()
    logger.propagate = True


@pytest.fixture(autouse=True)
def _quick_retries(request, monkeypatch):
    if request.path.parent.name == "api":
        monkeypatch.setattr("bigotok.backends.api.client.FIRST_WAIT", 0.001)
