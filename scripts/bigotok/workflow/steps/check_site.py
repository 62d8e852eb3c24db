"""`snakemake check_site`: a tiny job through the user's profile, which reports what a real one would meet."""

import logging
from pathlib import Path

from bigotok.backends.diagnosis import Probe
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, hub_cache, model_folder, resolve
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
    pin: PinnedModel | None = None  # which `prepare_check` adds

    @property
    def mark(self) -> str:
        """The name of the files that show which folders the job shares with the submit host."""
        return f".bigotok-{self.job}"


def prepare_check(job_file: Path, workload_file: Path, *, check: SiteCheck) -> None:
    """Write the job's inputs, and leave a mark in the weights' cache for it to find. Runs on the submit host."""
    pin = resolve(check.model)
    if check.shares_cache and not check.model.folder:
        model_folder(check.model, pin, weights=False)  # the job may have no network
        hub_cache().mkdir(parents=True, exist_ok=True)
        (hub_cache() / check.mark).touch()
    stamped.write(job_file, check.model_copy(update={"pin": pin}))
    stamped.write(workload_file, check.workload)


def try_shared_folders(job_file: Path) -> dict[str, str]:
    """Look for the weights' folder, and leave a mark in the store. Runs in the job.

    Returns any errors, under the names that they have in a `Probe`.
    """
    check = stamped.read(job_file, SiteCheck)
    errors = {"cache_error": _try_cache(check), "store_error": _leave_mark(check)}
    return {name: error for name, error in errors.items() if error}


def _try_cache(check: SiteCheck) -> str | None:
    """Return why the job could not get the model's weights, or None if it could."""
    expected = check.model.folder or hub_cache() / check.mark
    has_its_own_cache = not (check.shares_cache or check.model.folder)
    try:
        if has_its_own_cache:
            expected.parent.mkdir(parents=True, exist_ok=True)
            expected.touch()
            expected.unlink()
        elif not expected.exists():
            return f"the job does not see the submit host's {check.model.folder or hub_cache()}"
    except OSError as error:
        return f"the job cannot write to {hub_cache()} ({error.strerror})"
    return None


def _leave_mark(check: SiteCheck) -> str | None:
    """Write the job's mark to the store, and return the error if that fails."""
    try:
        files, root = open_file_system(check.store)
        if files.type_name == "local":
            files.create_dir(root)
        files.open_output_stream(f"{root}/{check.mark}").close()
    except OSError as error:
        return f"the job cannot write to {check.store} ({error})"
    return None


def check_site(job_file: Path, probe_file: Path) -> None:
    """Report what the job found, and fail if a real job would. Runs on the submit host."""
    from tabulate import tabulate  # which the job's interpreter may lack

    check = stamped.read(job_file, SiteCheck)
    probe = stamped.read(probe_file, Probe)
    (hub_cache() / check.mark).unlink(missing_ok=True)
    store_error = probe.store_error or _take_mark(check)
    findings = _findings(check, probe, store_error)
    log.info(tabulate(findings.items(), tablefmt="plain", disable_numparse=True))
    if problems := _problems(check, probe, store_error):
        raise BigotokError(" And: ".join(problems))
    log.info("This site can run the study.")


def _findings(check: SiteCheck, probe: Probe, store_error: str | None) -> dict[str, str]:
    """Return the lines of the table that the user sees, by their labels."""
    gpus = "; ".join(probe.gpus) or "none"
    lines = {
        "Job": f"as for {check.name}, on {probe.host}, asking for {check.workload.placement}",
        "Driver": probe.driver or "none",
        "GPUs": f"{gpus} (CUDA_VISIBLE_DEVICES: {probe.devices or 'not set'})",
        "Python": f"{probe.python} ({probe.python_version})",
        "Engine": "none",
        "Model": "not tried",
        "C": probe.compiler_error or "ok: a compiler, and Python.h",
        "Cache": "not tried",
        "Store": "not tried",
    }
    if not probe.import_error:
        built_for = f"CUDA {probe.cuda}" if probe.cuda else "the CPU"
        lines["Engine"] = f"{probe.engine}, for {built_for}"
        if probe.unchecked:
            lines["Model"] = f"not checked ({probe.unchecked})"
        elif check.model.backend == "vllm":
            lines["Model"] = "refused" if probe.refusal else "ok: vLLM takes its architecture and arguments"
        lines["Cache"] = probe.cache_error or f"ok: {check.model.folder or 'the hub cache'}"
        lines["Store"] = store_error or f"ok: {check.store}"
    return lines


def _problems(check: SiteCheck, probe: Probe, store_error: str | None) -> list[str]:
    """Return each reason why a real job would fail, with its cure."""
    problems = [probe.engine_problem(check.model)]
    if not probe.import_error:
        gpus = 0 if check.workload.on_cpu else check.workload.placement.gpus
        problems.append(probe.gpu_problem(gpus))
        assert check.pin is not None
        problems.append(probe.capability_problem(check.model, check.pin.dtype_for(check.model)))
        problems.append(probe.compiler_problem(check.model))
        if probe.cache_error:
            problems.append(f"{probe.cache_error}. Set HF_HOME, or the model's `id`, to a shared folder.")
        if store_error:
            problems.append(f"{store_error}. Set the study's `store` to a shared folder or a bucket.")
    return [problem for problem in problems if problem]


def _take_mark(check: SiteCheck) -> str | None:
    """Delete the job's mark from the store, and return an error if it is not there."""
    files, root = open_file_system(check.store)
    try:
        files.delete_file(f"{root}/{check.mark}")
    except OSError:
        return f"what the job wrote to {check.store} is not on the submit host"
    return None
