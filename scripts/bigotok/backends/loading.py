"""Loading a model with its back end."""

import pkgutil
import sys
from importlib.util import find_spec

from bigotok.backends.base import Backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.errors import BigotokError
from bigotok.store import StoreLocation


def load_backend(model: Model, pin: PinnedModel, context: int, location: StoreLocation | None = None) -> Backend:
    """Load the model. An endpoint needs its `location` in the store, to work out what has been spent on it."""
    require_package(model)
    load = pkgutil.resolve_name(model.backend_info.loader)
    backend: Backend = load(model, pin, context, location)
    return backend


def require_package(model: Model) -> None:
    """Raise an error, with the cure, if this interpreter lacks the package of the model's back end."""
    info = model.backend_info
    if not find_spec(info.package):
        raise BigotokError(f"{model.id} needs {info.package}, which {sys.executable} lacks. {info.install}.")
