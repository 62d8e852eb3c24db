"""The transformers back end."""

from typing import TYPE_CHECKING

from bigotok.backends.base import BackendInfo

if TYPE_CHECKING:
    from bigotok.backends.model import Model


def _check(model: "Model") -> None:
    if model.engine_args:
        raise ValueError("`engine_args` are vLLM's; remove them or set `backend: vllm`")


BACKEND = BackendInfo(f"{__name__}.engine:load", "torch", "Run `pip install torch`", _check)
