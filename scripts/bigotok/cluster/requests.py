"""What a generation job asks a scheduler for. Requests grow over the first three attempts."""

import math

from bigotok.cluster.placement import Placement
from bigotok.cluster.site import Site
from bigotok.files.frozen import Frozen

# One H100 was measured at 17,000 output tokens/s on an 8B model with short outputs and shared prompts.
# Long outputs and unshared prompts are slower, so a quarter of that is assumed.
_H100_RATE = 17_000 * 8e9 / 4  # output tokens/s x parameters
_CPU_RATE = 100 * 135e6  # SmolLM2-135M on two cores
_PREFILL_SPEEDUP = 10
TYPICAL_OUTPUT = 400
_START_MINUTES = 15
_CPUS_PER_ENGINE = 4
_LAST_GROWTH = 3  # attempts beyond it are for preemptions, which need no more time or memory
UNSTATED_PARAMETERS = 8e9  # of a model whose config and name do not say


class Workload(Frozen):
    """The size of a generation job, and its placement."""

    calls: int = 0
    items: int = 0  # that make those calls, counted once for each cell
    later_calls: int = 0  # that follow from the replies to those; an estimate
    tokens_in: int = 0
    tokens_thinking: int = 0  # that the calls are expected to write before their answers
    max_tokens: int = 0
    context: int = 0  # for the engine
    shards: int = 1
    prompts_checked: bool = True  # against the context
    racing: bool = False  # a race decides which of the calls are made
    on_cpu: bool = True
    parameters: float = 0
    memory_gib: float = 0  # of one engine on the CPU
    placement: Placement = Placement()

    @property
    def processes(self) -> int:
        """How many processes share the job's cores and memory. On the CPU each tensor-parallel worker is one."""
        return max(1, self.placement.gpus) if self.on_cpu else self.placement.engines

    def minutes(self) -> float:
        """The estimated minutes of generation for one shard, without loading."""
        tokens_out = (self.calls + self.later_calls) * min(self.max_tokens, TYPICAL_OUTPUT)
        tokens_out += self.tokens_thinking
        tokens = effort(self.tokens_in, tokens_out) / self.shards
        return tokens and tokens / assumed_rate(self.parameters, self.placement, self.on_cpu) / 60


def effort(tokens_in: float, tokens_out: float) -> float:
    """The work of prefill and decoding together, in units of one output token."""
    return tokens_out + tokens_in / _PREFILL_SPEEDUP


def assumed_rate(parameters: float, placement: Placement, on_cpu: bool) -> float:
    """The assumed speed, in units of `effort` per second."""
    gpu = placement.gpu
    return (_CPU_RATE if on_cpu or not gpu else _H100_RATE * gpu.speed * placement.gpus) / max(1, parameters)


def requests(workload: Workload, site: Site, scheduler: str, attempt: int) -> dict[str, int | str]:
    """The job's Snakemake resources. Keys that do not apply are left out: both plugins misread a `gpu` of 0."""
    placement = workload.placement
    attempt = min(attempt, _LAST_GROWTH)
    cpus = _CPUS_PER_ENGINE * max(1, placement.gpus) if workload.calls else 1
    memory = (1100 * workload.memory_gib + 4000) * workload.processes if workload.on_cpu else 32_000 * placement.gpus
    asked: dict[str, int | str | None] = {
        "cpus": cpus,
        "mem_mb": math.ceil(memory * (1 + (attempt - 1) / 2)),
        "runtime": min(site.max_minutes, math.ceil(_START_MINUTES + workload.minutes()) * 2 ** (attempt - 1)),
        "disk_mb": 10_000,
        "gpu": placement.gpus or None,
    }
    name = placement.gpu.gres if placement.gpu else None
    if scheduler == "slurm":
        asked |= {
            "nodes": 1,  # --gpus=2 alone could span two
            "cpus_per_task": cpus,
            "gpu_model": name,
            "slurm_partition": site.partition if placement.gpus else site.cpu_partition or site.partition,
            "slurm_account": site.account,
        }
    if scheduler == "kubernetes":
        asked |= {
            "scale": 0,  # sets limits, without which a GPU job is refused
            "gpu_manufacturer": "nvidia" if placement.gpus else None,
            "machine_type": name,
        }
    return {key: value for key, value in asked.items() if value is not None}
