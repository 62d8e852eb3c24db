"""A model's `EngineArgs`, and those of vLLM's checks of them that need neither a GPU nor the weights."""

import logging
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import vllm
from vllm.config import AttentionConfig, CacheConfig

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder
from bigotok.backends.vllm.settings import default_arguments, fixed_arguments, set_environment
from bigotok.errors import IncurableError, unknown

_LONGEST_REASON = 600  # characters


def engine_args(folder: Path, model: Model, pin: PinnedModel, context: int, **defaults: Any) -> Any:
    """Return vLLM's `EngineArgs` for the model. Refuses a name in `engine_args` that is unknown, or is ours to set."""
    fixed = fixed_arguments(folder, model, pin.dtype_for(model), context)
    for name in model.engine_args:
        if name in fixed:
            raise IncurableError(f"engine_args of {model.id}: bigotok sets '{name}' itself. Remove it.")
        valid_names = vllm.EngineArgs.__dataclass_fields__
        if name not in valid_names:
            raise IncurableError(f"engine_args of {model.id}: {unknown('vLLM argument', name, valid_names)}")
    arguments = default_arguments(model, context, pin.config) | defaults | model.engine_args | fixed
    return vllm.EngineArgs(**arguments)


def refusal(model: Model, error: ValueError) -> str:
    """Word vLLM's refusal of a model's settings, with the cure."""
    return (
        f"vLLM {vllm.__version__} refuses {model.id} as it is set up: {_reason(error)}\n"
        "Change the model's `dtype` or `engine_args`. For an architecture that this vLLM lacks, set "
        "BIGOTOK_VLLM_PYTHON to a later one, or use `backend: transformers`."
    )


def try_settings(model: Model, pin: PinnedModel) -> dict[str, str]:
    """Have vLLM check the model's architecture and arguments, and return the findings under their names in a `Probe`.

    This machine may not be the job's, so a failure that could be its own doing is no refusal.
    """
    set_environment(model)
    # vLLM imports an architecture's code to inspect it. If that fails, as it may without a driver, it logs the error
    # and goes on to raise what it raises for an architecture that it lacks.
    failed_imports = BufferingHandler(capacity=1000)
    failed_imports.setLevel(logging.ERROR)
    registry_log = logging.getLogger("vllm.model_executor.models.registry")
    registry_log.addHandler(failed_imports)
    try:
        _build_configs(model, pin)
    except IncurableError as error:
        return {"refusal": str(error)}
    except ValueError as error:
        if failed_imports.buffer or "platform" in _reason(error).lower():
            return {"unchecked": _reason(error)}
        return {"refusal": refusal(model, error)}
    except Exception as error:  # vLLM's code for a GPU can raise anything where there is none
        return {"unchecked": f"{type(error).__name__}: {_reason(error)}"}
    finally:
        registry_log.removeHandler(failed_imports)
    return {}


def _build_configs(model: Model, pin: PinnedModel) -> None:
    """Build the parts of vLLM's configuration that need no device. Each checks its own arguments."""
    least_context = model.context or model.max_tokens  # the prompts are not yet measured
    arguments = engine_args(model_folder(model, pin, weights=False), model, pin, least_context)
    CacheConfig(gpu_memory_utilization=arguments.gpu_memory_utilization, cache_dtype=arguments.kv_cache_dtype)
    AttentionConfig(backend=arguments.attention_backend)
    arguments.create_model_config()


def _reason(error: Exception) -> str:
    """Return the error's message on one line, without the hundreds of architectures that it may list."""
    message = str(error).partition("Supported architectures:")[0]
    return " ".join(message.split())[:_LONGEST_REASON]
