"""Letting a job in Apptainer see the weights, the store and this package."""

import os
from collections.abc import Iterable
from pathlib import Path

from bigotok.backends.model_files import hub_cache


def share_with_container(folders: Iterable[Path]) -> None:
    """Have the container mount these folders, and use this machine's caches of weights and compiled kernels.

    Snakemake mounts only the working folder, as the home, and the image points its caches at Kubernetes' /cache.
    The mounts are set by environment variables, so that a site's own --apptainer-args leave them in force.
    """
    vllm_cache = Path(os.environ.get("VLLM_CACHE_ROOT") or Path.home() / ".cache" / "vllm")
    for cache in (hub_cache(), vllm_cache):
        cache.mkdir(parents=True, exist_ok=True)
    user_binds = os.environ.get("APPTAINER_BIND") or os.environ.get("SINGULARITY_BIND", "")
    binds = [bind for bind in user_binds.split(",") if bind]
    binds += [str(folder) for folder in (hub_cache(), vllm_cache, *folders) if folder.exists()]
    for program in ("APPTAINER", "SINGULARITY"):
        os.environ[f"{program}_BIND"] = ",".join(dict.fromkeys(binds))
        os.environ[f"{program}ENV_HF_HUB_CACHE"] = str(hub_cache())
        os.environ[f"{program}ENV_VLLM_CACHE_ROOT"] = str(vllm_cache)
        os.environ.setdefault(f"{program}_NV", "1")
