"""Describe this interpreter, its vLLM and its machine, and try a model's settings on them.

It must run where nothing is installed, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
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
    usable_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    capabilities = [torch.cuda.get_device_capability(index) for index in range(usable_gpus)]
    built_for = re.findall(r"sm_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # such as sm_75 and sm_100
    return {
        "engine": f"{name} {package.__version__}",
        "cpu_build": cpu_build,
        "cuda": None if cpu_build else torch.version.cuda,
        "usable_gpus": usable_gpus,
        "capability": min((major + minor / 10 for major, minor in capabilities), default=None),
        "oldest_capability": min((int(major) + int(minor) / 10 for major, minor in built_for), default=None),
    }


def try_model(options: argparse.Namespace) -> dict[str, str]:
    """Run vLLM's checks of the model. The job of `check_site` tries the shared folders too."""
    from bigotok.backends.model import Model
    from bigotok.backends.model_files import PinnedModel
    from bigotok.files import stamped
    from bigotok.workflow.steps.check_site import SiteCheck, try_shared_folders

    findings = {}
    if options.site_check:
        check = stamped.read(options.site_check, SiteCheck)
        model = check.model
        pin = check.pin
        findings.update(try_shared_folders(options.site_check))
    else:
        model = Model.model_validate_json(options.model)
        pin = stamped.read(options.pin, PinnedModel)
    if model.backend == "vllm" and pin:
        from bigotok.backends.vllm.arguments import try_settings

        findings.update(try_settings(model, pin))
    return findings


def main() -> None:
    """Write the findings. What would stop a job is a finding, and no failure of this program."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="the engine's")
    parser.add_argument("output", type=Path, help="the file for the findings, as JSON")
    parser.add_argument("--model", help="the model's entry in the study, as JSON")
    parser.add_argument("--pin", type=Path, help="the file that holds the model's revision")
    parser.add_argument("--site-check", type=Path, help="in place of those two, the file that `prepare_check` wrote")
    options = parser.parse_args()

    findings = machine()
    try:
        findings.update(engine(options.package))
    except Exception as error:  # a broken installation can raise anything
        findings["import_error"] = f"{type(error).__name__}: {error}".splitlines()[0]
    else:
        findings.update(try_model(options))
    options.output.write_text(json.dumps({"version": 1, "content": findings}))


if __name__ == "__main__":
    del sys.path[0]  # so that no module of this folder hides one of the same name
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    main()
