"""Linear layers with their weights laid out for the quickest kernel at hand."""

from collections.abc import Callable

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
_TYPICAL_BATCH = 32
FLOAT16_MAX = torch.finfo(torch.float16).max


def packed_linear(weight: Tensor, bias: Tensor | None, dtype: torch.dtype, device: torch.device) -> Linear:
    """Return a linear layer that computes in `dtype`, from a `weight` in the checkpoint's own dtype."""
    is_16_bit = weight.element_size() == 2
    weight = weight.to(device, dtype)
    bias = None if bias is None else bias.to(device, dtype)
    if weight.is_cpu and dtype == torch.float32:
        # A small batch waits on memory. FBGEMM holds weights in float16, which changes none of a 16-bit
        # checkpoint's by more than 3e-8, and multiplies in float32.
        if is_16_bit and _has_fbgemm() and max(map(abs, weight.aminmax())) <= FLOAT16_MAX:
            packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
            return lambda inputs: torch.ops.quantized.linear_dynamic_fp16(inputs, packed)
        if torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight"):
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_BATCH)
            return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return lambda inputs: torch.nn.functional.linear(inputs, weight, bias)


def _has_fbgemm() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm") and hasattr(torch.ops.quantized, "linear_prepack_fp16")
