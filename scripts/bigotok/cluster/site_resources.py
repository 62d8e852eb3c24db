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


class GpuRequest(NamedTuple):
    number: int | None = None
    gres: str | None = None  # the type, by the cluster's name for it


class SiteResources(NamedTuple):
    defaults: Mapping[str, int | str]  # --default-resources
    overrides: Mapping[str, int | str]  # --set-resources and --set-threads, for the generate rule

    def gpus(self) -> GpuRequest:
        """The number and type of GPUs that the site asks for, as far as it does."""
        override = _gpu_request(self.overrides)
        default = _gpu_request(self.defaults)
        return GpuRequest(override.number or default.number, override.gres or default.gres)

    def merged(self, ours: Resources) -> Resources:
        """Our requests with the site's values in force, and without the keys that would contradict those."""
        merged = {**self.defaults, **ours, **self.overrides}
        for name in _AMOUNTS:
            if name not in self.overrides and isinstance(default := self.defaults.get(name), int):
                merged[name] = max(default, int(ours.get(name, 0)))
        self._merge_gpus(merged)
        self._merge_cpus_and_memory(merged)
        return merged

    def _merge_gpus(self, merged: Resources) -> None:
        """sbatch must get either --gres or --gpus."""
        count, gres = self.gpus()
        given = self.overrides if any(_gpu_request(self.overrides)) else self.defaults
        if _gres_request(given):
            unwanted = ["gpu", "gpu_model"]
        else:
            if count:
                merged["gpu"] = count
            if gres:
                merged["gpu_model"] = gres
            unwanted = ["gres"] if _gres_request(merged) else []
            unwanted += [] if merged.get("gpu") else ["gpu", "gpu_model"]
        for name in unwanted:
            merged.pop(name, None)

    def _merge_cpus_and_memory(self, merged: Resources) -> None:
        """Where the site gives memory by the CPU, the job asks for as many CPUs as bring the memory that it needs."""
        gpus = _gpu_request(merged).number
        if gpus and "cpus_per_gpu" in merged and "cpus_per_task" not in self.overrides:
            merged.pop("cpus_per_task", None)  # the plugin would prefer it
            merged["cpus"] = gpus * int(merged["cpus_per_gpu"])
        if "mem_mb" in self.overrides and "mem_mb_per_cpu" not in self.overrides:
            merged.pop("mem_mb_per_cpu", None)  # likewise
        per_cpu = merged.get("mem_mb_per_cpu")
        if per_cpu and "cpus_per_task" in merged and "cpus_per_task" not in self.overrides:
            enough = math.ceil(int(merged["mem_mb"]) / int(per_cpu))
            merged["cpus_per_task"] = max(int(merged["cpus_per_task"]), enough)
        merged["cpus"] = merged.get("cpus_per_task", merged["cpus"])
        if per_cpu:
            merged["mem_mb"] = int(per_cpu) * int(merged["cpus"])


def _gres_request(resources: Mapping[str, int | str]) -> GpuRequest | None:
    """What a `gres` of gpu, gpu:2, gpu:a100 or gpu:a100:2 asks for."""
    found = re.fullmatch(r"gpu(?::(?!\d+$)([\w.]+))?(?::(\d+))?", str(resources.get("gres")))
    return GpuRequest(int(found[2] or 1), found[1]) if found else None


def _gpu_request(resources: Mapping[str, int | str]) -> GpuRequest:
    count = int(resources.get("gpu", 0))
    model = str(resources.get("gpu_model", ""))
    return _gres_request(resources) or GpuRequest(count or None, model or None)
