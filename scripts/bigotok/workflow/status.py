"""How far each of a study's cells has come, and why not further."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from bigotok.files import events, parquet
from bigotok.files.locks import try_lock
from bigotok.files.paths import Paths
from bigotok.study.cell import Cell
from bigotok.study.study import Study
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import read_last_run


class Status(NamedTuple):
    """One cell's row in `bigotok status`, with the reason and the log if it has stopped."""

    cell: str
    state: Literal["done", "partial", "failed", "pending"]
    items: str  # how many are stored, such as 20/60
    why: str = ""
    log: Path | str | None = None


def cell_statuses(freshness: Freshness) -> Iterator[Status]:
    """Yield the status of each cell of the study, or of each entrant of its race."""
    paths = freshness.grid.paths
    run = read_last_run(paths)
    running = is_running(paths)
    for cell in freshness.grid.cells.values():
        if freshness.race and cell.id not in freshness.race.entrants:
            continue
        job = run.cells.get(cell.id) if run else None
        yield _status(freshness, cell, job, running)


def _status(freshness: Freshness, cell: Cell, job: str | None, running: bool) -> Status:
    """Work out the cell's status from its results and logs. `job` is the one that last had the cell."""
    paths = freshness.grid.paths
    dataset = freshness.dataset(cell.benchmark)
    is_collected = freshness.is_current(freshness.results.calls(cell.id))
    stored = _count_stored_items(freshness, cell, is_collected)
    items = f"{stored}/{len(dataset.items)}" if dataset else ""
    if freshness.is_current(freshness.results.scores(cell.id)):
        return Status(cell.id, "done", items)

    is_generated = is_collected or (dataset is not None and stored == len(dataset.items))
    if is_generated or has_finished(freshness.study, paths, cell.model, job):
        job = None  # its logs cannot say why the cell is not done
    job_owner = "*" if freshness.race and freshness.race.across_models else cell.model
    logs = [log for log in _logs(paths, cell, job, job_owner) if log.exists()]
    for log in logs:
        if failure := events.failure_beside(log):
            return Status(cell.id, "failed", items, failure, log)
    if is_generated:
        return Status(cell.id, "partial", items, "generated, and not yet scored")

    # A job's logs are logs/RULE/MODEL/JOB.log.
    generation_log = next((log for log in logs if log.parent.parent.name == "generate"), None)
    was_prepared = any(log.stem == job and log.parent.parent.name != "probe" for log in logs)
    if job and was_prepared and not running:
        where = generation_log or _pod_log(paths, cell, job)
        return Status(cell.id, "partial" if stored else "failed", items, "its job did not finish", where)
    return Status(cell.id, "partial" if stored else "pending", items, "", generation_log)


def _count_stored_items(freshness: Freshness, cell: Cell, is_collected: bool) -> int:
    if not is_collected:
        return sum(map(bool, freshness.transcripts(cell)))
    calls, _ = parquet.read(freshness.grid.paths.calls(cell.id), ["item_id"])
    return len(calls["item_id"].unique())


def is_running(paths: Paths) -> bool:
    return paths.lock.exists() and try_lock(paths.lock) is None


def has_finished(study: Study, paths: Paths, model: str, job: str | None) -> bool:
    """Whether every shard of the job wrote its receipt."""
    pattern = paths.job("receipt.*.json", model, job or "none")
    receipts = list(pattern.parent.glob(pattern.name))
    shards = study.all_models[model].shards if model in study.all_models else 1
    return len(receipts) >= shards


def _logs(paths: Paths, cell: Cell, job: str | None, job_owner: str) -> list[Path]:
    """The logs that bear on the cell, in the order in which the rules run. `job_owner` is a model, or a glob."""
    logs = [paths.log(f"prepare_model/{cell.model}"), paths.log(f"prepare_benchmark/{cell.benchmark}")]
    logs.append(paths.log(f"check_golds/{cell.benchmark}"))
    if job:  # of preparing the job, and then of its shards
        for pattern in (f"*/{job_owner}/{job}.log", f"generate/{job_owner}/{job}.*.log"):
            logs += sorted(paths.logs.glob(pattern))
    logs.append(paths.log(f"stop_race/{cell.model}/{cell.benchmark}"))
    return logs + [paths.log(f"{rule}/{cell.id}") for rule in ("collect", "collect_grades", "score")]


def _pod_log(paths: Paths, cell: Cell, job: str) -> str:
    """Where to look for a job that left no log here: the bucket for a pod, or else Snakemake's own log."""
    bucket = os.environ.get("BIGOTOK_BUCKET", "").rstrip("/")
    if not bucket:
        return ".snakemake/log/"
    log = paths.log(f"generate/{cell.model}/{job}.*")
    return f"{bucket}/jobs/{log}"
