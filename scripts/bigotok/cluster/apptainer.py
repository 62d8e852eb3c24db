"""Letting a job in Apptainer see the weights, the store and this package."""

import os
from collections.abc import Iterable
from pathlib import Path

from bigotok.backends.model_files import hub_cache


def share_with_container(folders: Iterable[Path]) -> None:
    """Set the variables that Apptainer and Singularity read, so that a site's --apptainer-args leave them in force.

    Snakemake mounts only the working folder, as the home, and the image points its caches at Kubernetes' /cache.
    """
    compiled = Path(os.environ.get("VLLM_CACHE_ROOT") or Path.home() / ".cache" / "vllm")
    for cache in (hub_cache(), compiled):
        cache.mkdir(parents=True, exist_ok=True)
    given = (os.environ.get("APPTAINER_BIND") or os.environ.get("SINGULARITY_BIND", "")).split(",")
    ours = [str(folder) for folder in (hub_cache(), compiled, *folders) if folder.exists()]
    for program in ("APPTAINER", "SINGULARITY"):
        os.environ[f"{program}_BIND"] = ",".join(dict.fromkeys(filter(None, given + ours)))
        os.environ[f"{program}ENV_HF_HUB_CACHE"] = str(hub_cache())
        os.environ[f"{program}ENV_VLLM_CACHE_ROOT"] = str(compiled)
        os.environ.setdefault(f"{program}_NV", "1")
