"""The back end for OpenAI-compatible endpoints."""

from bigotok.backends.base import BackendInfo, BackendKeys


def _check(model: BackendKeys) -> None:
    if not model.base_url:
        raise ValueError("an endpoint needs its `base_url`, such as https://api.openai.com/v1")


BACKEND = BackendInfo(
    loader=f"{__name__}.client:load", package="openai", install="Run `pip install openai`", check=_check, remote=True
)
