"""Where a generation job's software comes from: a virtual environment, conda, a container or modules."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from bigotok.backends.model import Model
from bigotok.cluster.apptainer import share_with_container
from bigotok.errors import BigotokError
from bigotok.files.paths import PACKAGE, WORKFLOW
from bigotok.store.location import is_uri
from bigotok.study.study import Study

PROBE = PACKAGE / "workflow" / "probe.py"


class Environment:
    """The software that generation jobs run in, as --sdm and the BIGOTOK_ variables choose it."""

    def __init__(self, deployment: set[str]) -> None:
        """`deployment` holds Snakemake's --sdm methods. A site's profile may turn on ones that name nothing here."""
        self.image = os.environ.get("BIGOTOK_APPTAINER_IMAGE") or None
        self.modules = os.environ.get("BIGOTOK_MODULES", "").replace(",", " ").split()
        if self.modules and "env_modules" not in deployment:
            raise BigotokError("BIGOTOK_MODULES is set, and would be ignored. Add --sdm env-modules, or unset it.")
        self.in_conda = "conda" in deployment
        self.in_container = "apptainer" in deployment and self.image is not None

    def export(self, study: Study) -> str:
        """Set the environment variables that jobs inherit, and return any shell prefix that they need besides."""
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        if self.modules and (home := os.environ.get("MODULESHOME")):
            # `module` is a shell function, which a job loses on its way through a /bin/sh that is not bash.
            os.environ.setdefault("BASH_ENV", f"{home}/init/bash")
        if self.in_container:
            _share_folders_with_container(study)
        if PACKAGE.parent.name != "scripts":  # installed from a wheel, among packages that are not for other Pythons
            return ""
        folders = [str(PACKAGE.parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
        # Snakemake clears PYTHONPATH on entering a conda environment.
        return f"set -euo pipefail; export PYTHONPATH={shlex.quote(folders[0])}; " if self.in_conda else ""

    def uses_snakemakes_python(self, model: Model) -> bool:
        """Whether the model's job uses the interpreter that runs Snakemake."""
        return not (self.in_conda or self.in_container or self.modules or model.backend_info.separate_environment)

    def python(self, model: Model) -> str:
        """Return the model's interpreter, quoted for a shell.

        vLLM has one of its own, since the SLURM plugin needs a later numpy than vLLM allows.
        """
        if not model.backend_info.separate_environment or self.in_conda or self.in_container:
            return "python"
        made_by_make = WORKFLOW / ".venv-vllm" / "bin" / "python"
        default = str(made_by_make) if made_by_make.exists() and not self.modules else "python"
        return shlex.quote(os.environ.get("BIGOTOK_VLLM_PYTHON") or default)

    def check(self, model: Model) -> None:
        """Refuse an interpreter that is not there."""
        (python,) = shlex.split(self.python(model))
        if not (self.modules or shutil.which(python)):
            raise BigotokError(f"BIGOTOK_VLLM_PYTHON is {python}, which is no program. Name a Python that has vLLM.")


def _share_folders_with_container(study: Study) -> None:
    """Let a container see the package, a store on disk, and the models that are in folders."""
    folders = [PACKAGE.parent]
    if not is_uri(study.store):
        store = Path(study.store)
        store.mkdir(parents=True, exist_ok=True)
        folders.append(store)
    folders += [model.folder for model in study.all_models.values() if model.folder]
    share_with_container(folders)
