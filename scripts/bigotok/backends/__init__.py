"""The back ends that a study can name. Importing them imports neither torch nor vLLM; loading a model does."""

from importlib import import_module

from bigotok.backends.base import BackendInfo

_MODULES = {"transformers": "torch", "vllm": "vllm", "openai": "api"}  # each defines BACKEND
BACKENDS: dict[str, BackendInfo] = {name: import_module(f"{__name__}.{m}").BACKEND for name, m in _MODULES.items()}
