"""Merging a job's requests with the resources that a site's profile or the command line gives."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

Resources = dict[str, int | str]
# A site's default for these is meant for small jobs, so it is raised where the job needs more.
_AMOUNTS = ("runtime", "mem_mb", "disk_mb", "cpus_per_task")
_GPU_KEYS = ("gres", "gpu", "gpu_model")
# The resources that the generate rule declares. Snakemake applies any other of the site's by itself.
DECLARED = (
    *_AMOUNTS, *_GPU_KEYS, "mem_mb_per_cpu", "cpus_per_gpu", "nodes", "slurm_partition", "slurm_account",
    "gpu_manufacturer", "machine_type", "scale",
)  # fmt: skip
# SLURM's request for GPUs: `gpu`, `gpu:2`, `gpu:a100` or `gpu:a100:2`.
_GPU_GRES = re.compile(r"gpu(?::(?!\d+$)(?P<type>[\w.]+))?(?::(?P<number>\d+))?")


class GpuRequest(NamedTuple):
    number: int | None = None
    gres: str | None = None  # the type, by the cluster's name for it


class SiteResources(NamedTuple):
    """The resources that a site sets, in its Snakemake profile or on the command line."""

    defaults: Mapping[str, int | str]  # --default-resources
    overrides: Mapping[str, int | str]  # --set-resources and --set-threads, for the generate rule

    def gpus(self) -> GpuRequest:
        """Return the number and type of GPUs that the site asks for. What it leaves open is None."""
        override = _gpu_request(self.overrides)
        default = _gpu_request(self.defaults)
        return GpuRequest(override.number or default.number, override.gres or default.gres)

    def partition(self, ours: str | None) -> str | None:
        """Return the partition that a job will go to, or None for SLURM's default."""
        partition = self.overrides.get("slurm_partition") or ours or self.defaults.get("slurm_partition")
        return str(partition) if partition else None

    def merged(self, ours: Resources) -> Resources:
        """Return our requests with the site's values in force, and without the keys that would contradict those."""
        merged = {**self.defaults, **ours, **self.overrides}
        for name in _AMOUNTS:
            default = self.defaults.get(name)
            if name not in self.overrides and isinstance(default, int):
                merged[name] = max(default, int(ours.get(name, 0)))
        self._merge_gpus(merged)
        self._merge_cpus_and_memory(merged)
        return merged

    def _merge_gpus(self, merged: Resources) -> None:
        """Ask for GPUs in only one way, the site's, since sbatch must get either --gres or --gpus."""
        count, gres = self.gpus()
        overrides_name_gpus = any(_gpu_request(self.overrides))
        deciding = self.overrides if overrides_name_gpus else self.defaults
        if _gres_request(deciding):
            unwanted = ["gpu", "gpu_model"]
        else:
            if count:
                merged["gpu"] = count
            if gres:
                merged["gpu_model"] = gres
            unwanted = ["gres"] if _gres_request(merged) else []
            if not merged.get("gpu"):
                unwanted += ["gpu", "gpu_model"]
        for name in unwanted:
            merged.pop(name, None)

    def _merge_cpus_and_memory(self, merged: Resources) -> None:
        """Where the site gives memory by the CPU, the job asks for as many CPUs as bring the memory that it needs."""
        gpus = _gpu_request(merged).number
        if gpus and "cpus_per_gpu" in merged and "cpus_per_task" not in self.overrides:
            merged.pop("cpus_per_task", None)  # the plugin would prefer it to cpus_per_gpu
            merged["cpus"] = gpus * int(merged["cpus_per_gpu"])
        if "mem_mb" in self.overrides and "mem_mb_per_cpu" not in self.overrides:
            merged.pop("mem_mb_per_cpu", None)  # the plugin would prefer it to mem_mb
        mb_per_cpu = merged.get("mem_mb_per_cpu")
        if mb_per_cpu and "cpus_per_task" in merged and "cpus_per_task" not in self.overrides:
            cpus_for_memory = math.ceil(int(merged["mem_mb"]) / int(mb_per_cpu))
            merged["cpus_per_task"] = max(int(merged["cpus_per_task"]), cpus_for_memory)
        merged["cpus"] = merged.get("cpus_per_task", merged["cpus"])
        if mb_per_cpu:
            merged["mem_mb"] = int(mb_per_cpu) * int(merged["cpus"])


def _gres_request(resources: Mapping[str, int | str]) -> GpuRequest | None:
    """Return the GPUs that the resources' `gres` asks for, or None if it asks for none."""
    match = _GPU_GRES.fullmatch(str(resources.get("gres")))
    return GpuRequest(int(match["number"] or 1), match["type"]) if match else None


def _gpu_request(resources: Mapping[str, int | str]) -> GpuRequest:
    """Return the GPUs that the resources ask for, by `gres` or else by `gpu` and `gpu_model`."""
    count = int(resources.get("gpu", 0))
    model = str(resources.get("gpu_model", ""))
    return _gres_request(resources) or GpuRequest(count or None, model or None)
