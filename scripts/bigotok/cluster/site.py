"""What differs between clusters, read from the environment so that no tracked file needs editing."""

import os
import re
from collections.abc import Mapping

from bigotok.backends.gpus import ANY_GPU, Gpu, find_gpu, gpu_named
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen

_LARGER_GPUS = ("a100-80gb", "h100")  # tried on SLURM for a model that does not fit any GPU


class Site(Frozen):
    partition: str | None = None
    cpu_partition: str | None = None
    account: str | None = None
    gpus: tuple[Gpu, ...] = ()  # in order of preference
    max_minutes: int = 24 * 60

    def candidates(self, scheduler: str, gpu_type: str | None = None, gres: str | None = None) -> list[Gpu]:
        """The GPUs that placement may try, in order.

        `gpu_type` is the study's choice. `gres` is the type that a profile asks SLURM for, and wins over it.
        """
        if gres and (asked := next((gpu for gpu in self.gpus if gpu.gres == gres), None) or find_gpu(gres)):
            return [asked]
        for gpu in self.gpus:
            if scheduler == "slurm" and not re.fullmatch(r"[\w.]*", gpu.gres or ""):
                raise BigotokError(
                    f"BIGOTOK_GPUS: Snakemake's SLURM plugin refuses the GPU name '{gpu.gres}'. Leave the name "
                    "empty to ask for any GPU, and choose the GPU with BIGOTOK_PARTITION."
                )
        if not self.gpus:
            if scheduler == "slurm":
                return [gpu_named(gpu_type)] if gpu_type else [ANY_GPU, *map(gpu_named, _LARGER_GPUS)]
            return [gpu_named(gpu_type).model_copy(update={"gres": None}) if gpu_type else ANY_GPU]
        chosen = [gpu for gpu in self.gpus if gpu.name == gpu_type]
        if gpu_type and not chosen and any(gpu.gres for gpu in self.gpus):
            listed = ", ".join(gpu.name for gpu in self.gpus)
            raise BigotokError(f"gpu_type is {gpu_type}, and BIGOTOK_GPUS lists only {listed}. Change one of the two.")
        return chosen or list(self.gpus)


def read_site(environment: Mapping[str, str] = os.environ) -> Site:
    minutes = environment.get("BIGOTOK_MAX_MINUTES") or str(Site().max_minutes)
    if not minutes.isdecimal() or not int(minutes):
        raise BigotokError(f"BIGOTOK_MAX_MINUTES is '{minutes}'. Give the partition's time limit in whole minutes.")
    return Site(
        partition=environment.get("BIGOTOK_PARTITION") or None,
        cpu_partition=environment.get("BIGOTOK_CPU_PARTITION") or None,
        account=environment.get("BIGOTOK_ACCOUNT") or None,
        gpus=tuple(map(_listed_gpu, filter(None, map(str.strip, environment.get("BIGOTOK_GPUS", "").split(","))))),
        max_minutes=int(minutes),
    )


def _listed_gpu(entry: str) -> Gpu:
    """One entry of BIGOTOK_GPUS: GPU=NAME, or a GPU that the cluster calls by that name."""
    given, equals, name = map(str.strip, entry.partition("="))
    try:
        gpu = gpu_named(given)
    except ValueError as error:
        raise BigotokError(f"BIGOTOK_GPUS: {error}. Write GPU=NAME, such as h100=nvidia_h100.") from error
    return gpu.model_copy(update={"gres": (name if equals else given.partition(":")[0]) or None})
