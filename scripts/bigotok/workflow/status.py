"""How far each of a study's cells has come, and why not further."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from bigotok.files.locks import try_lock
from bigotok.files.paths import Paths
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.freshness import has_calls, has_scores, transcripts
from bigotok.workflow.job_index import read_job_index
from bigotok.workflow.logs import error_in


class Status(NamedTuple):
    cell: str
    state: Literal["done", "partial", "failed", "pending"]
    items: str  # stored, of all
    why: str = ""
    log: Path | str | None = None


def statuses(grid: Grid) -> Iterator[Status]:
    study, paths = grid.study, grid.paths
    jobs = index.cells if (index := read_job_index(paths)) else {}
    running = is_running(paths)
    for cell in grid.cells.values():
        total = len(dataset.items) if (dataset := grid.dataset(cell.benchmark)) else None
        if has_scores(grid, cell):
            yield Status(cell.id, "done", f"{total}/{total}" if total else "")
            continue
        stored = total if total and has_calls(grid, cell) else sum(map(bool, transcripts(grid, cell)))
        items, whole = f"{stored}/{total}" if total else "", stored == total
        job = None if whole or has_finished(study, paths, cell.model, jobs.get(cell.id)) else jobs.get(cell.id)
        logs = [file for file in _logs(paths, cell, job) if file.exists()]
        generating = [file for file in logs if file.parent.parent.name == "generate"]
        if errors := [(error, file) for file in logs if (error := error_in(file))]:
            yield Status(cell.id, "failed", items, *errors[0])
        elif whole:
            yield Status(cell.id, "partial", items, "generated, and not yet scored")
        elif not running and any(file.stem == job and file.parent.parent.name != "probe" for file in logs):
            log = generating[0] if generating else _pod_log(paths, cell, jobs[cell.id])
            yield Status(cell.id, "partial" if stored else "failed", items, "its job did not finish", log)
        else:
            yield Status(cell.id, "partial" if stored else "pending", items, "", next(iter(generating), None))


def is_running(paths: Paths) -> bool:
    return paths.lock.exists() and try_lock(paths.lock) is None


def has_finished(study: Study, paths: Paths, model: str, job: str | None) -> bool:
    """Whether every shard of the job wrote its receipt."""
    receipts = paths.job("receipt.*.json", model, job or "none")
    return len(list(receipts.parent.glob(receipts.name))) >= (
        study.all_models[model].shards if model in study.all_models else 1
    )


def _logs(paths: Paths, cell: Cell, job: str | None) -> list[Path]:
    """The logs that bear on the cell, in the order in which the rules run."""
    logs = [paths.log(f"prepare_model/{cell.model}"), paths.log(f"prepare_benchmark/{cell.benchmark}")]
    if job:  # of preparing the job, and then of its shards
        for pattern in (f"*/{cell.model}/{job}.log", f"generate/{cell.model}/{job}.*.log"):
            logs += sorted(paths.log("any").parent.glob(pattern))
    return [*logs, paths.log(f"score/{cell.model}/{cell.benchmark}"), paths.log(f"score_cell/{cell.id}")]


def _pod_log(paths: Paths, cell: Cell, job: str) -> str:
    """Where to look for a job that left no log here: the bucket for a pod, or else Snakemake's own log."""
    bucket = os.environ.get("BIGOTOK_BUCKET", "").rstrip("/")
    return f"{bucket}/jobs/{paths.log(f'generate/{cell.model}/{job}.*')}" if bucket else ".snakemake/log/"
