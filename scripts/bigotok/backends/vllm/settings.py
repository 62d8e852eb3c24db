"""The environment variables and engine arguments that bigotok gives vLLM. Importing this does not import vLLM."""

import math
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bigotok.backends.model import Model

# Config keys that show a layer which keeps a state for each sequence, as Mamba and linear attention do.
# Examples are `mamba_d_state`, `ssm_cfg` and `linear_conv_kernel_dim`.
_RECURRENT_LAYER_KEY = re.compile(r"mamba|^ssm_|^linear_(?:conv|num|key|value)|^hybrid_override|^state_size$|^conv_")
_HYBRID_SEQUENCES = 256


def set_environment(model: Model) -> None:
    """Set vLLM's variables for this process and its workers. A variable that is already set is kept."""
    defaults = {
        "VLLM_NO_USAGE_STATS": "1",
        # The store's writer is a thread and CUDA has been probed; a forked engine could inherit either mid-way.
        "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
        # FlashInfer compiles its sampler at warm-up, and few compute nodes have nvcc.
        "VLLM_USE_FLASHINFER_SAMPLER": "0",
        # An engine never spans nodes. Left alone, vLLM finds its address by connecting to an outside one.
        "VLLM_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    if model.torch_device == "cpu":
        defaults["VLLM_CPU_KVCACHE_SPACE"] = str(math.ceil(model.cache_gb))
        # Bound threads would put every engine of a machine on the same cores.
        defaults["VLLM_CPU_OMP_THREADS_BIND"] = "nobind"
    os.environ.update(defaults | os.environ)
    # vLLM runs programs that are installed beside it, such as ninja.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


def tensor_parallel_size(model: Model) -> int:
    return 1 if model.parallel == "data" else model.gpus or 1


def attention_arguments(
    model: Model, config_keys: Iterable[str], capability: float, *, has_flashinfer: bool
) -> dict[str, Any]:
    """Return the arguments that keep vLLM from an attention backend that it could not compile.

    On compute capability 10, as of a B200, vLLM takes FlashInfer's even if there is no nvcc. FlashAttention is its
    second choice, except for latent attention, as in DeepSeek's models.
    """
    needs_nvcc = int(capability) == 10 and not has_flashinfer
    is_latent = "kv_lora_rank" in config_keys
    attention_config = model.engine_args.get("attention_config")
    is_chosen = isinstance(attention_config, dict) and "backend" in attention_config
    return {"attention_backend": "FLASH_ATTN"} if needs_nvcc and not (is_latent or is_chosen) else {}


def fixed_arguments(folder: Path, model: Model, dtype: str, context: int) -> dict[str, Any]:
    """Return the engine arguments that a study may not override."""
    return {
        "model": str(folder),
        "dtype": dtype,
        "max_model_len": context,
        "tensor_parallel_size": tensor_parallel_size(model),
        "enable_prefix_caching": True,
        "generation_config": "vllm",  # not the model's own sampling defaults
        "disable_log_stats": True,
        "scheduling_policy": "priority",
    }


def default_arguments(model: Model, context: int, config_keys: Iterable[str] = ()) -> dict[str, Any]:
    """Return the engine arguments for the model's device and architecture, which its `engine_args` override."""
    if model.torch_device != "cpu":
        # vLLM allows 1024 sequences on a large GPU, and does not start unless each one's state fits in the cache.
        is_hybrid = any(map(_RECURRENT_LAYER_KEY.search, config_keys))
        return {"max_num_seqs": _HYBRID_SEQUENCES} if is_hybrid else {}
    return {
        "enforce_eager": True,  # compiling needs a C++ compiler, and takes minutes
        # On the CPU, a seeded request that is prefilled in chunks kills the engine.
        "enable_chunked_prefill": False,
        "max_num_batched_tokens": max(8192, context),
        "use_fp64_gumbel": True,  # or 0.26.0 ignores every seed in a batch that holds a greedy request
    }
