"""What happens on the submit host before the first job: locking, waiting for earlier jobs, and early checks."""

import logging
from functools import cache
from pathlib import Path

from filelock import BaseFileLock

from bigotok.cluster.schedulers import QUEUEING, wait_for_jobs, wrap_slurm_commands
from bigotok.errors import BigotokError
from bigotok.files import events
from bigotok.files.locks import try_lock
from bigotok.files.paths import Paths
from bigotok.race.settings import RaceSettings
from bigotok.store import inventory
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.adapter import Snakemake, guard_kubernetes_plugin, mend_list_changes
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import accept_earlier_code, read_last_run
from bigotok.workflow.options import Options
from bigotok.workflow.pending import PendingWork, new_job_name
from bigotok.workflow.resources import SITE_CHECK, JobResources
from bigotok.workflow.status import has_finished
from bigotok.workflow.steps.check_site import SiteCheck

log = logging.getLogger(__name__)


def start_run(
    snakemake: Snakemake, study: Study, paths: Paths, race: RaceSettings | None, options: Options, jobs: JobResources
) -> PendingWork:
    """Find the work that is left and, unless this is a dry run, claim it.

    Call it while Snakemake builds its graph: targets are unknown before that, and a module has no `onstart`.
    """
    if snakemake.executes and paths.root.exists():
        _lock(paths)
        _wait_for_earlier_jobs(study, paths, jobs.scheduler)
    if snakemake.executes and study.store_is_default:
        _require_store_of_results(study, paths)
    if snakemake.touches:
        accept_earlier_code(paths)
    freshness = Freshness(Grid(study, paths), race)
    pending = PendingWork(freshness, options, snakemake.targets)
    jobs.check({model for model, _ in pending.jobs})
    outdated = pending.outdated_files()
    if snakemake.touches and outdated:
        log.warning("--touch accepts new code, but no change to a study: %d files stay out of date.", len(outdated))
    snakemake.force([*outdated, paths.manifest] if snakemake.is_forced("manifest") else outdated)
    if snakemake.executes:
        _lock(paths)
        pending.save(jobs.scheduler)
        _prepare_executor(snakemake)
        events.send(events.RunStarted())
        for size in pending.rough_sizes():
            events.send(size)
    else:
        mend_list_changes()
        for (model, job), cells in pending.jobs.items():
            log.info("To generate in job %s/%s: %s", model, job, " ".join(cell.id for cell in cells))
    return pending


def start_site_check(snakemake: Snakemake, study: Study, jobs: JobResources) -> SiteCheck:
    """Describe the job of `check_site`. It stands in for the model that asks for the most GPU memory."""

    def demand(name: str) -> tuple[bool, float]:
        """Rank a model that needs an environment of its own above the others, and then by its GPU memory."""
        placement = jobs.placement(name)
        memory = placement.gpus * placement.gpu.gib if placement.gpu else 0
        return study.all_models[name].backend_info.separate_environment, memory

    names = [name for name, model in study.all_models.items() if not model.backend_info.remote]
    if not names:
        raise BigotokError(f"{study.file} has no model that runs in a job, so there is nothing to check.")
    name = max(names, key=demand)
    job = SITE_CHECK + new_job_name()
    jobs.check({name})
    _prepare_executor(snakemake)
    return SiteCheck(
        name=name,
        job=job,
        model=study.all_models[name],
        workload=jobs.rough_workload(name, job),
        store=study.store,
        shares_cache=jobs.scheduler != "kubernetes",
    )


def _require_store_of_results(study: Study, paths: Paths) -> None:
    """Raise an error if the study has results, and only the working folder's store can hold their calls.

    That is so once its file has moved away from its store. A run would pay for every call again.
    """
    has_results = any(paths.root.glob("calls/*"))
    working_store = Path("store").resolve()
    if has_results and not inventory.locations(study.store) and inventory.locations(str(working_store)):
        raise BigotokError(
            f"{paths.root} has results, but the store beside {study.file}, {study.store}, has no calls. To use those "
            f"in the working folder, add `store: {working_store}` to the study. To start anew, add `store: store`."
        )


@cache  # which also holds the lock until the process ends
def _lock(paths: Paths) -> BaseFileLock:
    """Take the study's lock. Snakemake's own is a file that outlives `kill -9`, and then blocks the rerun."""
    if (lock := try_lock(paths.lock)) is None:
        raise BigotokError(f"another run is writing {paths.root}. Wait for it to end, or stop it.")
    return lock


def _wait_for_earlier_jobs(study: Study, paths: Paths, scheduler: str) -> None:
    """Wait for the jobs that the last run left on a cluster, so that their calls are not made twice."""
    run = read_last_run(paths)
    if not run:
        return
    scheduler = run.scheduler or scheduler
    if scheduler not in QUEUEING:
        return
    jobs = {(cell_id.partition("/")[0], job) for cell_id, job in run.cells.items()}
    unfinished = {job for model, job in jobs if not has_finished(study, paths, model, job)}
    if unfinished:
        wait_for_jobs(scheduler, unfinished)


def _prepare_executor(snakemake: Snakemake) -> None:
    snakemake.run_in_threads()
    if snakemake.executor == "slurm":
        wrap_slurm_commands()
    if snakemake.executor == "kubernetes":
        guard_kubernetes_plugin()
