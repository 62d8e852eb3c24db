"""How large a model is: in memory, and in parameters."""

import re
from typing import Any, NamedTuple

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel

GIB = 2**30
_TYPICAL_TOKEN_BYTES = 200_000  # of keys and values, until the model's config is known
_TYPICAL_PROMPT = 4096
_WIDTHS = {"float32": 4, "float16": 2, "bfloat16": 2}  # bytes
_SCALE_BITS = 0.25  # for each quantised weight: its share of its group's scale and zero point
_TYPICAL_EMBEDDINGS = 2e9  # parameters, until the config is known; a small model's are taken as an eighth of it


class Size(NamedTuple):
    parameters: float
    weights_gib: float
    cache_gib: float  # for one sequence that fills the context
    heads: int | None
    float32: bool


def model_size(model: Model, pin: PinnedModel | None = None, context: int | None = None) -> Size | None:
    """Estimate the model's memory from `parameters`, else its config, else a size in its name such as 32B."""
    config = pin.config if pin else {}
    named = re.search(r"(?i)(?<![\w.])(\d+(?:\.\d+)?)([bm])\b", model.id.rpartition("/")[2].replace("_", "-"))
    parameters = (
        (model.parameters or 0) * 1e9
        or _count_parameters(config)
        or (float(named[1]) * {"b": 1e9, "m": 1e6}[named[2].lower()] if named else 0)
    )
    if not parameters and pin and pin.weight_bytes:
        parameters = pin.weight_bytes / _WIDTHS.get(str(pin.stated_dtype), 2)
    if not parameters:
        return None
    decoding = model.decoding()
    width = 4 if (pin.dtype_for(decoding) if pin and config else decoding.dtype) == "float32" else 2
    token_bytes = 2 * width * _cache_width(config) * config.get("num_hidden_layers", 0) or _TYPICAL_TOKEN_BYTES
    tokens = context or model.context or model.max_tokens + _TYPICAL_PROMPT
    return Size(
        parameters,
        _weight_bytes(model, pin, parameters, width) / GIB,
        tokens * token_bytes / GIB,
        config.get("num_attention_heads"),
        width == 4,
    )


def active_parameters(model: Model, pin: PinnedModel) -> float | None:
    """The billions of parameters that one token passes through: as the study states them, or else from the config."""
    if model.active_parameters:
        return model.active_parameters
    config = pin.config
    if _count_experts(config) > 1:
        return _count_active_parameters(config) / 1e9 or None
    if model.parameters:
        return model.parameters
    if pin.weight_bytes and pin.stated_dtype in _WIDTHS and not pin.is_quantised:
        return pin.weight_bytes / _WIDTHS[str(pin.stated_dtype)] / 1e9
    return _count_parameters(config) / 1e9 or None


def _count_experts(config: dict[str, Any]) -> int:
    return int(config.get("num_experts") or config.get("num_local_experts") or config.get("n_routed_experts") or 1)


def _count_active_parameters(config: dict[str, Any]) -> int:
    """Count a mixture's parameters with only the experts that a token uses. 0 if its config does not say how many."""
    if not (_count_parameters(config) and config.get("num_experts_per_tok")):
        return 0
    hidden = config["hidden_size"]
    heads = config["num_attention_heads"]
    used = config["num_experts_per_tok"] + config.get("n_shared_experts", 0)
    width = used * config.get("moe_intermediate_size", config["intermediate_size"])
    feed_forward = 3 * hidden * (width + config.get("shared_expert_intermediate_size", 0))
    attention = 2 * hidden * (heads * config.get("head_dim", hidden // heads) + _cache_width(config))
    return int(_count_embeddings(config) + config["num_hidden_layers"] * (attention + feed_forward))


def _weight_bytes(model: Model, pin: PinnedModel | None, parameters: float, width: int) -> float:
    """The weights in memory: from the size of their files where that tells, and otherwise from their number."""
    config = pin.config if pin else {}
    bits = _quantised_bits(model, config)
    if pin and pin.weight_bytes:
        if pin.is_quantised:
            return pin.weight_bytes
        if not (bits or model.parameters) and pin.stated_dtype in _WIDTHS:
            return pin.weight_bytes * width / _WIDTHS[str(pin.stated_dtype)]
    if not bits:
        return parameters * width
    embeddings = _count_embeddings(config) or min(_TYPICAL_EMBEDDINGS, parameters / 8)  # which are not quantised
    return embeddings * width + (parameters - embeddings) * (bits + _SCALE_BITS) / 8


def _count_embeddings(config: dict[str, Any]) -> int:
    copies = 1 if config.get("tie_word_embeddings") else 2
    return int(copies * config.get("vocab_size", 0) * config.get("hidden_size", 0))


def _quantised_bits(model: Model, config: dict[str, Any]) -> int:
    """Bits in a weight; 0 for a model that is not quantised, and 8 for one that does not say how far."""
    stated = [config.get(key) for key in ("quant_method", "quant_algo")] + [model.engine_args.get("quantization")]
    if any(stated) and "bits" in config:
        return int(config["bits"])
    # The name counts while there is no config, and where the config says that it is quantised but not how.
    clues = " ".join(map(str, [*stated, model.id if any(stated) or not config else ""]))
    if re.search(r"(?i)fp8|int8|w8a|8bit", clues) or config.get("load_in_8bit"):
        return 8
    if re.search(r"(?i)awq|gptq|bitsandbytes|4bit|w4a|fp4|int4", clues):
        return 4
    return 8 if any(stated) else 0


def _cache_width(config: dict[str, Any]) -> int:
    heads = config.get("num_attention_heads")
    if not heads or "hidden_size" not in config:
        return 0
    return int(config.get("num_key_value_heads", heads) * (config.get("head_dim") or config["hidden_size"] // heads))


def _count_parameters(config: dict[str, Any]) -> int:
    """Count the parameters of a decoder with gated feed-forward layers. 0 for a config of another kind."""
    if not _cache_width(config) or not {"intermediate_size", "num_hidden_layers", "vocab_size"} <= set(config):
        return 0
    hidden = config["hidden_size"]
    feed_forward = (
        3 * hidden * _count_experts(config) * config.get("moe_intermediate_size", config["intermediate_size"])
    )
    attention = 2 * hidden * (hidden + _cache_width(config))
    return int(_count_embeddings(config) + config["num_hidden_layers"] * (attention + feed_forward))
