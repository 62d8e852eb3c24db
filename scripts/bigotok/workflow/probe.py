"""Describe this interpreter, its vLLM and its machine, as JSON: `python probe.py PACKAGE OUT [MARKS]`.

It must run where nothing is installed, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from typing import Any

_GPU_QUERY = ["nvidia-smi", "--query-gpu=driver_version,name,memory.total", "--format=csv,noheader"]


def machine() -> dict[str, Any]:
    """Describe the host, its GPUs and this interpreter."""
    gpus = _listed_gpus()
    return {
        "host": socket.gethostname(),
        "python": sys.executable,
        "python_version": platform.python_version(),
        "driver": gpus[0][0] if gpus else None,
        "gpus": [gpu[1] for gpu in gpus],
        "compiler_error": compiler_error(),
        "devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }


def _listed_gpus() -> list[list[str]]:
    """Return each GPU's driver and description, such as ["550.54", "NVIDIA H100, 81559 MiB"]."""
    if not shutil.which(_GPU_QUERY[0]):
        return []
    listing = subprocess.run(_GPU_QUERY, capture_output=True, text=True)
    if listing.returncode:
        return []
    return [line.split(", ", 1) for line in listing.stdout.splitlines()]


def compiler_error() -> str | None:
    """Why a C file that includes Python.h cannot be compiled here. Triton compiles one as vLLM starts on a GPU."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    if not (compiler and shutil.which(compiler)):
        return "there is no C compiler"
    headers = sysconfig.get_path("include", "posix_prefix")
    command = [compiler, "-fsyntax-only", "-I", headers, "-x", "c", "-"]
    compiled = subprocess.run(command, input="#include <Python.h>\n", capture_output=True, text=True)
    if not compiled.returncode:
        return None
    first_error = next((line for line in compiled.stderr.splitlines() if "error" in line), "it says nothing")
    return f"{compiler} fails on Python.h ({first_error.strip()})"


def engine(name: str) -> dict[str, Any]:
    """Import all that a generation job imports, and say which build the engine is."""
    package = import_module(name)
    import_module(f"bigotok.backends.{name}.engine")
    import_module("bigotok.workflow.steps.generate")
    if name == "vllm":
        import_module("vllm.v1.engine.core")  # which vLLM imports only as it starts
    torch = import_module("torch")
    cpu_build = import_module("vllm.platforms").current_platform.is_cpu() if name == "vllm" else None
    return {
        "engine": f"{name} {package.__version__}",
        "cpu_build": cpu_build,
        "cuda": None if cpu_build else torch.version.cuda,
        "usable_gpus": torch.cuda.device_count() if torch.cuda.is_available() else 0,
    }


def main(package: str, output: str, marks: str | None = None) -> None:
    """Write the findings to `output`. For `check_site`, `marks` is the file that says which folders to try."""
    findings = machine()
    try:
        findings.update(engine(package))
    except Exception as error:  # a broken installation can raise anything
        findings["import_error"] = f"{type(error).__name__}: {error}".splitlines()[0]
    if marks and "import_error" not in findings:
        check_site = import_module("bigotok.workflow.steps.check_site")
        findings.update(check_site.try_shared_folders(Path(marks)))
    Path(output).write_text(json.dumps({"version": 1, "content": findings}))


if __name__ == "__main__":
    del sys.path[0]  # so that no module of this folder hides one of the same name
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    main(*sys.argv[1:])
