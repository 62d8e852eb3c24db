"""What a generation job asks a scheduler for. Requests grow over the first three attempts."""

import math

from bigotok.cluster.placement import H100_RATE, Placement
from bigotok.cluster.site import Site
from bigotok.files.frozen import Frozen

_CAUTIOUS_H100_RATE = H100_RATE / 4  # long outputs and unshared prompts are slower than what was measured
_CPU_RATE = 100 * 135e6  # output tokens/s x parameters: SmolLM2-135M writes 100 tokens/s on two cores
_PREFILL_SPEEDUP = 10  # this many input tokens take as long as one output token
TYPICAL_OUTPUT = 400  # tokens
_START_MINUTES = 15  # allowed for loading the model
_CPUS_PER_ENGINE = 4
_LAST_GROWTH = 3  # attempts beyond it are for preemptions, which need no more time or memory
UNSTATED_PARAMETERS = 8e9  # of a model whose config and name do not say


class Workload(Frozen):
    """The size of a generation job, and its placement."""

    calls: int = 0
    items: int = 0  # the items that make those calls, counted once for each cell
    later_calls: int = 0  # an estimate of the calls that will follow from the replies
    tokens_in: int = 0
    tokens_thinking: int = 0  # the tokens that the calls are expected to write before their answers
    max_tokens: int = 0
    context: int = 0  # for the engine
    shards: int = 1
    prompts_checked: bool = True  # whether the prompts are known to fit the context
    racing: bool = False  # a race decides which of the calls are made
    on_cpu: bool = True
    parameters: float = 0
    memory_gib: float = 0  # of one engine on the CPU
    placement: Placement = Placement()

    @property
    def processes(self) -> int:
        """How many processes share the job's cores and memory. On the CPU each tensor-parallel worker is one."""
        return max(1, self.placement.gpus) if self.on_cpu else self.placement.engines

    @property
    def shard_effort(self) -> float:
        """The estimated `effort` of one shard."""
        tokens_out = (self.calls + self.later_calls) * min(self.max_tokens, TYPICAL_OUTPUT)
        tokens_out += self.tokens_thinking
        return effort(self.tokens_in, tokens_out) / self.shards

    def minutes(self) -> float:
        """The estimated minutes of generation for one shard, without loading."""
        tokens = self.shard_effort
        if not tokens:
            return tokens
        return tokens / assumed_rate(self.parameters, self.placement, self.on_cpu) / 60


def effort(tokens_in: float, tokens_out: float) -> float:
    """The work of prefill and decoding together, in units of one output token."""
    return tokens_out + tokens_in / _PREFILL_SPEEDUP


def assumed_rate(parameters: float, placement: Placement, on_cpu: bool) -> float:
    """The assumed speed, in units of `effort` per second."""
    gpu = placement.gpu
    rate_times_parameters = _CPU_RATE if on_cpu or not gpu else _CAUTIOUS_H100_RATE * gpu.speed * placement.gpus
    return rate_times_parameters / max(1, parameters)


def requests(workload: Workload, site: Site, scheduler: str, attempt: int) -> dict[str, int | str]:
    """Return the job's Snakemake resources. Each retry doubles the time, and adds half of the first memory.

    Keys that do not apply are left out: the plugins for SLURM and Kubernetes both misread a `gpu` of 0.
    """
    placement = workload.placement
    retries = min(attempt, _LAST_GROWTH) - 1
    cpus = _CPUS_PER_ENGINE * max(1, placement.gpus) if workload.calls else 1
    first_minutes = math.ceil(_START_MINUTES + workload.minutes())
    resources: dict[str, int | str | None] = {
        "cpus": cpus,
        "mem_mb": math.ceil(_memory_mb(workload) * (1 + retries / 2)),
        "runtime": min(site.max_minutes, first_minutes * 2**retries),
        "disk_mb": 10_000,
        "gpu": placement.gpus or None,
    }
    gpu_name = placement.gpu.gres if placement.gpu else None
    if scheduler == "slurm":
        resources |= {
            "nodes": 1,  # --gpus=2 alone could span two
            "cpus_per_task": cpus,
            "gpu_model": gpu_name,
            "slurm_partition": site.partition if placement.gpus else site.cpu_partition or site.partition,
            "slurm_account": site.account,
        }
    if scheduler == "kubernetes":
        resources |= {
            "scale": 0,  # sets limits, without which a GPU job is refused
            "gpu_manufacturer": "nvidia" if placement.gpus else None,
            "machine_type": gpu_name,
        }
    return {key: value for key, value in resources.items() if value is not None}


def _memory_mb(workload: Workload) -> float:
    """Return the main memory for a first attempt. On the CPU, each process holds its engine and a few GB more."""
    if workload.on_cpu:
        return (1100 * workload.memory_gib + 4000) * workload.processes
    return 32_000 * workload.placement.gpus
