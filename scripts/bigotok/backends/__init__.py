"""Back ends. Importing this package imports neither torch nor vLLM; loading a model does."""

import sys
from importlib.util import find_spec

from bigotok.backends.base import Backend
from bigotok.backends.chat import Chat
from bigotok.backends.local import LocalBackend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.backends.vllm.settings import set_environment
from bigotok.errors import BigotokError

_PACKAGES = {"vllm": "vllm", "transformers": "torch"}


def load_backend(model: Model, pin: PinnedModel, context: int, spent: float = 0.0) -> Backend:
    """`spent` is what counts against an endpoint's cap already, in US$."""
    if model.base_url:
        from bigotok.backends.api.client import Endpoint

        return Endpoint(model, spent)
    if not find_spec(_PACKAGES[model.backend]):
        raise missing_package(model)
    folder = model_folder(model, pin, weights=True)
    chat = Chat(folder, model)
    dtype = pin.identity(model.decoding())["dtype"]
    if model.backend == "vllm":
        set_environment(model)
        from bigotok.backends.vllm import engine as vllm_engine

        return LocalBackend(vllm_engine.load_engine(folder, model, chat, dtype, context), chat, context)
    from bigotok.backends.torch import engine

    return LocalBackend(engine.load_engine(folder, model, chat, dtype), chat, context)


def missing_package(model: Model) -> BigotokError:
    cure = "Run `make vllm`, or see docs/clusters.md" if model.backend == "vllm" else "Run `pip install torch`"
    return BigotokError(f"{model.id} needs {_PACKAGES[model.backend]}, which {sys.executable} lacks. {cure}.")
