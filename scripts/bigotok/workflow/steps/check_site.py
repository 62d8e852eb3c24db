"""`snakemake check_site`: a tiny job through the user's profile, which reports what a real one would meet."""

import logging
from pathlib import Path

from bigotok.backends.diagnosis import Probe
from bigotok.backends.model import Model
from bigotok.backends.model_files import hub_cache
from bigotok.cluster.requests import Workload
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.store.location import open_file_system

log = logging.getLogger(__name__)


class SiteCheck(Frozen):
    """What the job is to look for."""

    name: str  # the model's, in the study
    job: str
    model: Model
    workload: Workload
    store: str
    shares_cache: bool  # pods have a cache of their own

    @property
    def mark(self) -> str:
        """The name of the files that show which folders the job shares with the submit host."""
        return f".bigotok-{self.job}"


def prepare_check(job_file: Path, workload_file: Path, *, check: SiteCheck) -> None:
    """Write the job's inputs, and leave a mark in the weights' cache for it to find. Runs on the submit host."""
    if check.shares_cache and not check.model.folder:
        hub_cache().mkdir(parents=True, exist_ok=True)
        (hub_cache() / check.mark).touch()
    stamped.write(job_file, check)
    stamped.write(workload_file, check.workload)


def answer_marks(job_file: Path) -> dict[str, str]:
    """In the job: look for the weights' folder, and leave a mark in the store. Returns the errors, as `Probe`'s."""
    check = stamped.read(job_file, SiteCheck)
    errors = {}
    expected = check.model.folder or hub_cache() / check.mark
    try:
        if not (check.shares_cache or check.model.folder):
            expected.parent.mkdir(parents=True, exist_ok=True)
            expected.touch()
            expected.unlink()
        elif not expected.exists():
            errors["cache_error"] = f"the job does not see the submit host's {check.model.folder or hub_cache()}"
    except OSError as error:
        errors["cache_error"] = f"the job cannot write to {hub_cache()} ({error.strerror})"
    try:
        files, root = open_file_system(check.store)
        if files.type_name == "local":
            files.create_dir(root)
        files.open_output_stream(f"{root}/{check.mark}").close()
    except OSError as error:
        errors["store_error"] = f"the job cannot write to {check.store} ({error})"
    return errors


def check_site(job_file: Path, probe_file: Path) -> None:
    """Report what the job found, and fail if a real job would. Runs on the submit host."""
    from tabulate import tabulate  # which the job's interpreter may lack

    check = stamped.read(job_file, SiteCheck)
    probe = stamped.read(probe_file, Probe)
    (hub_cache() / check.mark).unlink(missing_ok=True)
    store_error = probe.store_error or _take_mark(check)
    tried = not probe.import_error
    gpus = 0 if check.workload.on_cpu else check.workload.placement.gpus
    lines = {
        "Job": f"as for {check.name}, on {probe.host}, asking for {check.workload.placement}",
        "Driver": probe.driver or "none",
        "GPUs": f"{'; '.join(probe.gpus) or 'none'} (CUDA_VISIBLE_DEVICES: {probe.devices or 'not set'})",
        "Python": f"{probe.python} ({probe.python_version})",
        "Engine": f"{probe.engine}, for {f'CUDA {probe.cuda}' if probe.cuda else 'the CPU'}" if tried else "none",
        "C": probe.compiler_error or "ok: a compiler, and Python.h",
        "Cache": (probe.cache_error or f"ok: {check.model.folder or 'the hub cache'}") if tried else "not tried",
        "Store": (store_error or f"ok: {check.store}") if tried else "not tried",
    }
    log.info(tabulate(lines.items(), tablefmt="plain", disable_numparse=True))
    problems = [probe.engine_problem(check.model)]
    if tried:
        problems += [
            probe.gpu_problem(gpus),
            probe.compiler_problem(check.model),
            probe.cache_error and f"{probe.cache_error}. Set HF_HOME, or the model's `id`, to a shared folder.",
            store_error and f"{store_error}. Set the study's `store` to a shared folder or a bucket.",
        ]
    if any(problems):
        raise BigotokError(" And: ".join(filter(None, problems)))
    log.info("This site can run the study.")


def _take_mark(check: SiteCheck) -> str | None:
    files, root = open_file_system(check.store)
    try:
        files.delete_file(f"{root}/{check.mark}")
    except OSError:
        return f"what the job wrote to {check.store} is not on the submit host"
    return None
