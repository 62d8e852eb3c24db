"""The published exemplars, read from the wheel of lm-eval 0.4.5 (EleutherAI, MIT).

The wheel is downloaded as data. It is never installed and none of its code runs.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from bigotok.errors import BigotokError
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import file_digest

REQUIREMENT = "lm-eval==0.4.5"
WHEEL = "lm_eval-0.4.5-py3-none-any.whl"
SHA256 = "f7606e07272a960b7d3fc08c2c62afdeaf0e31269ab2e0358c838b8eaf323879"


def read_task(name: str) -> tuple[str, list[dict[str, Any]]]:
    """Return the description and the exemplars of `lm_eval/tasks/NAME.yaml`."""
    cache_folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bigotok"
    wheel = _open(cache_folder / WHEEL)
    task = yaml.safe_load(wheel.read(f"lm_eval/tasks/{name}.yaml"))
    return task.get("description", ""), task["fewshot_config"]["samples"]


def verify(path: Path, sha256: str) -> None:
    actual = file_digest(path)
    if actual != sha256:
        raise BigotokError(f"{path} has checksum {actual}, not the pinned {sha256}. Delete it to download it again.")


@cache
def _open(path: Path) -> zipfile.ZipFile:
    if not path.exists():
        _download(path)
    verify(path, SHA256)
    return zipfile.ZipFile(path)


def _download(path: Path) -> None:
    """Download the wheel with pip, so that the site's mirror and certificates apply."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        command = [sys.executable, "-m", "pip", "download", *options, REQUIREMENT]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise BigotokError(
                f"cannot download the published exemplars ({reason}). Where there is a network, run "
                f"`pip download --no-deps {REQUIREMENT}` and copy the wheel to {path}."
            )
        write_atomically(path, (Path(folder) / WHEEL).read_bytes())
