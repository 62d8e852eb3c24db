"""The vLLM back end."""

from bigotok.backends.base import BackendInfo, BackendKeys


def _check(model: BackendKeys) -> None:
    if model.device not in (None, "cuda", "cpu"):
        raise ValueError("vLLM runs on `device: cuda` or `device: cpu`; for another set `backend: transformers`")
    if model.gpus == 0 and model.device != "cpu":
        raise ValueError("vLLM with `gpus: 0` needs `device: cpu`, and vLLM's CPU build; add that key")


BACKEND = BackendInfo(
    loader=f"{__name__}.loader:load",
    package="vllm",
    install="Run `make vllm`, or see docs/clusters.md",
    check=_check,
    separate_environment=True,
    tensor_parallel=True,
    reserves_context=True,
    default_device="cuda",
)
