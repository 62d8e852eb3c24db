"""The back ends that a study can name. Importing them imports neither torch nor vLLM; loading a model does."""

from importlib import import_module

from bigotok.backends.base import BackendInfo

# A back end's name in a study, and the subpackage that defines its BACKEND.
_SUBPACKAGES = {"transformers": "torch", "vllm": "vllm", "openai": "api", "log": "log"}
BACKENDS: dict[str, BackendInfo] = {
    name: import_module(f"{__name__}.{subpackage}").BACKEND for name, subpackage in _SUBPACKAGES.items()
}
