"""What differs between clusters, read from the environment so that no tracked file needs editing."""

import os
import re
from collections.abc import Iterable, Mapping

from bigotok.backends.gpus import ANY_GPU, Gpu, find_gpu, gpu_named, predates_bfloat16
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen

_LARGER_GPUS = ("a100-80gb", "h100")  # tried on SLURM for a model that does not fit any GPU
_SLURM_NAME = re.compile(r"[\w.]*")  # what Snakemake's plugin takes as the name of a GPU
_USUAL_PER_NODE = 2  # assumed where SLURM was not asked, as in a dry run


class Site(Frozen):
    """A cluster's partitions, account, GPUs and time limit, as the BIGOTOK_* variables give them."""

    partition: str | None = None
    cpu_partition: str | None = None
    account: str | None = None
    gpus: tuple[Gpu, ...] = ()  # in order of preference
    max_minutes: int = 24 * 60

    def candidates(
        self,
        scheduler: str,
        gpu_type: str | None = None,
        gres: str | None = None,
        offered: Mapping[str, int] | None = None,
    ) -> list[Gpu]:
        """Return the GPUs that placement may try, in order.

        `gpu_type` is the study's choice. `gres` is the type that a profile asks SLURM for, and wins over it.
        `offered` is what `partition_gpus` found.
        """
        offered = offered or {}
        gpus = self._gpu_types(scheduler, gpu_type, gres, offered)
        if scheduler != "slurm":  # a pod that no node can hold waits for ever
            return gpus
        most = max(offered.values(), default=_USUAL_PER_NODE)
        return [gpu.model_copy(update={"per_node": offered.get(gpu.gres or "", most)}) for gpu in gpus]

    def _gpu_types(self, scheduler: str, gpu_type: str | None, gres: str | None, offered: Iterable[str]) -> list[Gpu]:
        if gres:
            listed_gpu = next((gpu for gpu in self.gpus if gpu.gres == gres), None)
            if profile_gpu := listed_gpu or find_gpu(gres):
                return [profile_gpu]
        if not self.gpus:
            return _default_candidates(scheduler, gpu_type, offered)
        if scheduler == "slurm":
            self._require_names_that_slurm_takes()
        chosen = [gpu for gpu in self.gpus if gpu.name == gpu_type]
        if gpu_type and not chosen and any(gpu.gres for gpu in self.gpus):
            listed = ", ".join(gpu.name for gpu in self.gpus)
            raise BigotokError(f"gpu_type is {gpu_type}, and BIGOTOK_GPUS lists only {listed}. Change one of the two.")
        return chosen or list(self.gpus)

    def _require_names_that_slurm_takes(self) -> None:
        for gpu in self.gpus:
            if not _SLURM_NAME.fullmatch(gpu.gres or ""):
                raise BigotokError(
                    f"BIGOTOK_GPUS: Snakemake's SLURM plugin refuses the GPU name '{gpu.gres}'. Leave the name "
                    "empty to ask for any GPU, and choose the GPU with BIGOTOK_PARTITION."
                )


def _default_candidates(scheduler: str, gpu_type: str | None, offered: Iterable[str]) -> list[Gpu]:
    """Return the GPUs to try at a site that lists none."""
    if scheduler == "slurm" and gpu_type:
        return [gpu_named(gpu_type)]
    if scheduler == "slurm":
        return _without_old_gpus(list(offered)) or [ANY_GPU, *map(gpu_named, _LARGER_GPUS)]
    if gpu_type:  # only SLURM has usual names for GPUs, so elsewhere the job asks for none by name
        return [gpu_named(gpu_type).model_copy(update={"gres": None})]
    return [ANY_GPU]


def _without_old_gpus(names: list[str]) -> list[Gpu]:
    """Return the GPUs to ask for by name, in a partition where a job that asks for any could get one that is too old.

    If it has only old ones, they are returned, for placement to judge. The result is empty if it has none.
    """
    if not any(map(predates_bfloat16, names)):
        return []
    newer = [name for name in names if not predates_bfloat16(name)]
    gpus = []
    for name in filter(_SLURM_NAME.fullmatch, newer or names):
        gpu = find_gpu(name) or ANY_GPU.model_copy(update={"name": name or ANY_GPU.name})
        gpus.append(gpu.model_copy(update={"gres": name or None}))
    # The fastest comes first. A name that we do not know comes last, as it may be a slice of a GPU.
    return sorted(gpus, key=lambda gpu: (not find_gpu(gpu.name), -gpu.speed))


def read_site(environment: Mapping[str, str] = os.environ) -> Site:
    """Read the site from the environment's BIGOTOK_* variables. One that is empty counts as unset."""
    minutes = environment.get("BIGOTOK_MAX_MINUTES") or str(Site().max_minutes)
    if not minutes.isdecimal() or not int(minutes):
        raise BigotokError(f"BIGOTOK_MAX_MINUTES is '{minutes}'. Give the partition's time limit in whole minutes.")
    gpu_entries = [entry.strip() for entry in environment.get("BIGOTOK_GPUS", "").split(",")]
    return Site(
        partition=environment.get("BIGOTOK_PARTITION") or None,
        cpu_partition=environment.get("BIGOTOK_CPU_PARTITION") or None,
        account=environment.get("BIGOTOK_ACCOUNT") or None,
        gpus=tuple(_listed_gpu(entry) for entry in gpu_entries if entry),
        max_minutes=int(minutes),
    )


def _listed_gpu(entry: str) -> Gpu:
    """Read one entry of BIGOTOK_GPUS.

    In `h100=hopper`, the cluster calls an H100 `hopper`. In `h100` alone, it calls it just that.
    """
    gpu_type, equals, cluster_name = map(str.strip, entry.partition("="))
    try:
        gpu = gpu_named(gpu_type)
    except ValueError as error:
        raise BigotokError(f"BIGOTOK_GPUS: {error}. Write GPU=NAME, such as h100=nvidia_h100.") from error
    if not equals:
        cluster_name = gpu_type.partition(":")[0]  # without the memory in `mi300x:192`
    return gpu.model_copy(update={"gres": cluster_name or None})
