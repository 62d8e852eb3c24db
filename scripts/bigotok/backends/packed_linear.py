"""Linear layers with weights laid out for oneDNN, which is faster on a CPU at small batches."""

import torch
from torch import Tensor

_TYPICAL_BATCH = 32


class PackedLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_BATCH)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")


def pack_linear_layers(network: torch.nn.Module) -> None:
    """Leaves the network as it is where torch has no oneDNN, or off float32 on the CPU."""
    weight = next(network.parameters())
    usable = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    if usable and weight.is_cpu and weight.dtype == torch.float32:
        for name in [name for name, module in network.named_modules() if type(module) is torch.nn.Linear]:
            network.set_submodule(name, PackedLinear(network.get_submodule(name)))
