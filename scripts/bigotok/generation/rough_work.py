"""A job's work before its data and tokenizer are loaded, so that a dry run can show the time to be asked for."""

from collections.abc import Mapping, Sequence

from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark
from bigotok.cluster.placement import Placement
from bigotok.cluster.requests import UNSTATED_PARAMETERS, Workload
from bigotok.cluster.size import model_size
from bigotok.generation.request_factory import CellSpec

# Tokens in a question, and in an exemplar of each style: near the means of the paper's three benchmarks.
_QUESTION_TOKENS = 130
_EXEMPLAR_TOKENS = {"direct": 90, "zeroshot_cot": 0, "chains": 230}


def rough_workload(
    model: Model, cells: Sequence[CellSpec], benchmarks: Mapping[str, Benchmark], placement: Placement
) -> Workload:
    """Assumes that the store holds none of the calls."""
    calls = tokens_in = 0
    for cell in cells:
        if not any(other.covers(cell) for other in cells):
            variant, strategy = cell.variant, cell.variant.definition
            own = round(benchmarks[cell.benchmark].expected_items() * strategy.expected_calls(variant.settings))
            calls += own
            tokens_in += own * (_QUESTION_TOKENS + variant.k * _EXEMPLAR_TOKENS[strategy.style])
    size = model_size(model)
    return Workload(
        calls=max(1, calls),
        tokens_in=tokens_in,
        max_tokens=model.max_tokens,
        shards=model.shards,
        on_cpu=not model.torch_device.startswith("cuda"),
        parameters=size.parameters if size else UNSTATED_PARAMETERS,
        memory_gib=model.cache_gb + 2 * (size.weights_gib if size else 0),
        placement=placement,
    )
