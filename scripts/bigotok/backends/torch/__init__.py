"""The transformers back end."""

from bigotok.backends.base import BackendInfo, BackendKeys


def _check(model: BackendKeys) -> None:
    if model.engine_args:
        raise ValueError("`engine_args` are vLLM's; remove them or set `backend: vllm`")


BACKEND = BackendInfo(f"{__name__}.engine:load", "torch", "Run `pip install torch`", _check)
