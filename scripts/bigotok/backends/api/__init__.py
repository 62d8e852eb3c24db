"""The back end for OpenAI-compatible endpoints."""

from typing import TYPE_CHECKING

from bigotok.backends.base import BackendInfo

if TYPE_CHECKING:
    from bigotok.backends.model import Model


def _check(model: "Model") -> None:
    if not model.base_url:
        raise ValueError("an endpoint needs its `base_url`, such as https://api.openai.com/v1")


BACKEND = BackendInfo(f"{__name__}.client:load", "openai", "Run `pip install openai`", _check, remote=True)
