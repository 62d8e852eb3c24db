"""The transformers back end."""

from bigotok.backends.base import BackendInfo, BackendKeys


def _check(model: BackendKeys) -> None:
    if model.engine_args:
        raise ValueError("`engine_args` are vLLM's; remove them or set `backend: vllm`")


BACKEND = BackendInfo(
    loader=f"{__name__}.engine:load", package="torch", install="Run `pip install torch`", check=_check
)
