"""Loading a model with vLLM."""

from bigotok.backends.base import Backend
from bigotok.backends.chat import Chat
from bigotok.backends.local import LocalBackend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.backends.vllm.settings import set_environment


def load(model: Model, pin: PinnedModel, context: int, location: object) -> Backend:
    """Load the model. vLLM reads some of its variables as it is imported, so they are set first."""
    set_environment(model)
    from bigotok.backends.vllm.engine import load_engine

    folder = model_folder(model, pin, weights=True)
    chat = Chat(folder, model)
    engine = load_engine(folder, model, chat, pin, context)
    return LocalBackend(engine, chat, context)
