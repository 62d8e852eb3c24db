"""How large a model is: in memory, and in parameters."""

import math
import re
from typing import Any, NamedTuple

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel

GIB = 2**30
# A token's keys and values, until the model's config is known. They grow about as the root of a small model's size.
_TOKEN_BYTES_AT_1B = 46_000
_LARGE_TOKEN_BYTES = 200_000
_TYPICAL_PROMPT = 4096  # tokens
_DTYPE_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}
_SCALE_BITS = 0.25  # for each quantised weight: its share of its group's scale and zero point
_TYPICAL_EMBEDDINGS = 2e9  # parameters, until the config is known; a small model's are taken as an eighth of it
# A size in a model's name, as in Qwen2.5-32B or SmolLM2-135M.
_SIZE_IN_NAME = re.compile(r"(?i)(?<![\w.])(?P<number>\d+(?:\.\d+)?)(?P<unit>[bm])\b")
_UNITS = {"b": 1e9, "m": 1e6}


class Size(NamedTuple):
    """An estimate of a model's size, with what else decides how it can be placed on GPUs."""

    parameters: float
    weights_gib: float
    token_gib: float  # of one token's keys and values
    context: int  # tokens
    heads: int | None  # attention heads, which tensor parallelism must divide evenly
    dtype: str  # that it will be loaded in; `auto` until that is known

    @property
    def cache_gib(self) -> float:
        """The memory for the keys and values of one sequence that fills the context."""
        return self.context * self.token_gib


def model_size(model: Model, pin: PinnedModel | None = None, context: int | None = None) -> Size | None:
    """Estimate the memory that the model needs. Returns None if nothing shows how many parameters it has."""
    parameters = _total_parameters(model, pin)
    if not parameters:
        return None
    config = pin.config if pin else {}
    decoding = model.decoding()
    dtype = pin.dtype_for(decoding) if pin and config else decoding.dtype
    dtype_bytes = 4 if dtype == "float32" else 2
    # A token has a key and a value in each layer.
    token_bytes = 2 * dtype_bytes * _cache_width(config) * config.get("num_hidden_layers", 0)
    typical_token_bytes = min(_LARGE_TOKEN_BYTES, _TOKEN_BYTES_AT_1B * math.sqrt(parameters / 1e9))
    return Size(
        parameters=parameters,
        weights_gib=_weight_bytes(model, pin, parameters, dtype_bytes) / GIB,
        token_gib=(token_bytes or typical_token_bytes) / GIB,
        context=context or model.context or model.max_tokens + _TYPICAL_PROMPT,
        heads=config.get("num_attention_heads"),
        dtype=dtype,
    )


def _total_parameters(model: Model, pin: PinnedModel | None) -> float:
    """Return the number of parameters: from the study, the config, the name or the files, in that order. Or 0."""
    if model.parameters:
        return model.parameters * 1e9
    if pin and (counted := _count_parameters(pin.config, _count_experts(pin.config))):
        return counted
    if named := _parameters_in_name(model.id):
        return named
    if pin and pin.weight_bytes:
        return pin.weight_bytes / _DTYPE_BYTES.get(str(pin.stated_dtype), 2)
    return 0


def _parameters_in_name(model_id: str) -> float:
    name = model_id.rpartition("/")[2].replace("_", "-")
    match = _SIZE_IN_NAME.search(name)
    return float(match["number"]) * _UNITS[match["unit"].lower()] if match else 0


def active_parameters(model: Model, pin: PinnedModel) -> float | None:
    """Return the billions of parameters that one token passes through, as the study states them or by estimate."""
    if model.active_parameters:
        return model.active_parameters
    config = pin.config
    if _count_experts(config) > 1:
        if not config.get("num_experts_per_tok"):
            return None
        return _count_parameters(config, config["num_experts_per_tok"]) / 1e9 or None
    if model.parameters:
        return model.parameters
    if pin.weight_bytes and pin.stated_dtype in _DTYPE_BYTES and not pin.is_quantised:
        return pin.weight_bytes / _DTYPE_BYTES[str(pin.stated_dtype)] / 1e9
    return _count_parameters(config, experts=1) / 1e9 or None


def _count_experts(config: dict[str, Any]) -> int:
    return int(config.get("num_experts") or config.get("num_local_experts") or config.get("n_routed_experts") or 1)


def _weight_bytes(model: Model, pin: PinnedModel | None, parameters: float, dtype_bytes: int) -> float:
    """Estimate the weights' size in memory: from their files where those tell, and otherwise from their number."""
    config = pin.config if pin else {}
    bits = _quantised_bits(model, config)
    if pin and pin.weight_bytes:
        if pin.is_quantised:
            return pin.weight_bytes
        if not (bits or model.parameters) and pin.stated_dtype in _DTYPE_BYTES:
            return pin.weight_bytes * dtype_bytes / _DTYPE_BYTES[str(pin.stated_dtype)]
    if not bits:
        return parameters * dtype_bytes
    embeddings = _count_embeddings(config) or min(_TYPICAL_EMBEDDINGS, parameters / 8)  # which are not quantised
    return embeddings * dtype_bytes + (parameters - embeddings) * (bits + _SCALE_BITS) / 8


def _count_embeddings(config: dict[str, Any]) -> int:
    copies = 1 if config.get("tie_word_embeddings") else 2
    return int(copies * config.get("vocab_size", 0) * config.get("hidden_size", 0))


def _quantised_bits(model: Model, config: dict[str, Any]) -> int:
    """Return the bits in a quantised weight: 0 for a model that is not quantised, and 8 if nothing says how far."""
    methods = [config.get("quant_method"), config.get("quant_algo"), model.engine_args.get("quantization")]
    is_quantised = any(methods)
    if is_quantised and "bits" in config:
        return int(config["bits"])
    # The name counts while there is no config, and where the config says that it is quantised but not how.
    name = model.id if is_quantised or not config else ""
    clues = " ".join(map(str, [*methods, name]))
    if re.search(r"(?i)fp8|int8|w8a|8bit", clues) or config.get("load_in_8bit"):
        return 8
    if re.search(r"(?i)awq|gptq|bitsandbytes|4bit|w4a|fp4|int4", clues):
        return 4
    return 8 if is_quantised else 0


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _cache_width(config: dict[str, Any]) -> int:
    """Return how many numbers one token's key has in one layer, or 0 if the config does not say."""
    heads = config.get("num_attention_heads")
    if not heads or "hidden_size" not in config:
        return 0
    return int(config.get("num_key_value_heads", heads) * _head_size(config))


def _count_parameters(config: dict[str, Any], experts: int) -> int:
    """Count the parameters of a decoder with gated feed-forward layers. 0 for a config of another kind.

    Each layer is counted with this many routed `experts`, and with its shared ones. A dense layer is one expert.
    """
    if not _cache_width(config) or not {"intermediate_size", "num_hidden_layers", "vocab_size"} <= set(config):
        return 0
    hidden = config["hidden_size"]
    expert_width = config.get("moe_intermediate_size", config["intermediate_size"])
    shared_width = config.get("n_shared_experts", 0) * expert_width + config.get("shared_expert_intermediate_size", 0)
    feed_forward = 3 * hidden * (experts * expert_width + shared_width)  # the gate, up and down projections
    query_width = config["num_attention_heads"] * _head_size(config)
    attention = 2 * hidden * (query_width + _cache_width(config))  # query and output; key and value
    return int(_count_embeddings(config) + config["num_hidden_layers"] * (attention + feed_forward))
