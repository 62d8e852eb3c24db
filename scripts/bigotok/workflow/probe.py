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

_QUERY = ["nvidia-smi", "--query-gpu=driver_version,name,memory.total", "--format=csv,noheader"]


def machine() -> dict[str, Any]:
    listing = subprocess.run(_QUERY, capture_output=True, text=True) if shutil.which(_QUERY[0]) else None
    rows = [line.split(", ", 1) for line in listing.stdout.splitlines()] if listing and not listing.returncode else []
    return {
        "host": socket.gethostname(),
        "python": sys.executable,
        "python_version": platform.python_version(),
        "driver": rows[0][0] if rows else None,
        "gpus": [row[1] for row in rows],
        "compiler_error": compiler_error(),
        "devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
    }


def compiler_error() -> str | None:
    """Why a C file that includes Python.h cannot be compiled here. Triton compiles one as vLLM starts on a GPU."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    if not (compiler and shutil.which(compiler)):
        return "there is no C compiler"
    command = [compiler, "-fsyntax-only", "-I", sysconfig.get_path("include", "posix_prefix"), "-x", "c", "-"]
    done = subprocess.run(command, input="#include <Python.h>\n", capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if "error" in line] or ["it says nothing"]
    return f"{compiler} fails on Python.h ({errors[0].strip()})" if done.returncode else None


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
    found = machine()
    try:
        found.update(engine(package))
    except Exception as error:  # a broken installation can raise anything
        found["import_error"] = f"{type(error).__name__}: {error}".splitlines()[0]
    if marks and "import_error" not in found:
        found.update(import_module("bigotok.workflow.steps.check_site").answer_marks(Path(marks)))
    Path(output).write_text(json.dumps({"version": 1, "content": found}))


if __name__ == "__main__":
    del sys.path[0]  # so that no module of this folder hides one of the same name
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    main(*sys.argv[1:])
