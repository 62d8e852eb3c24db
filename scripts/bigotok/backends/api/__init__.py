"""The back end for OpenAI-compatible endpoints."""

from bigotok.backends.base import BackendInfo, BackendKeys


def _check(model: BackendKeys) -> None:
    if not model.base_url:
        raise ValueError("an endpoint needs its `base_url`, such as https://api.openai.com/v1")


BACKEND = BackendInfo(f"{__name__}.client:load", "openai", "Run `pip install openai`", _check, remote=True)
