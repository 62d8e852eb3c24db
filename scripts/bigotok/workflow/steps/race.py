"""A race's steps on the submit host: setting it up, and writing its results."""

import shutil
from typing import Any

import pandas as pd

from bigotok.analysis.chance import chance
from bigotok.analysis.summary_files import read_summary
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.decision.comparison import make_comparisons
from bigotok.decision.race_verdict import race_outcome
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.generation.job import GenerationJob
from bigotok.report.manifest import write_manifest
from bigotok.store import Reader
from bigotok.study.cell import Cell
from bigotok.workflow.racing import RaceSettings, races, rounds
from bigotok.workflow.steps.score import score
from bigotok.workflow.steps.summary import write_summary


def with_race(job: GenerationJob, settings: dict[str, Any]) -> GenerationJob:
    """The job with the race's settings, and what guessing scores on each benchmark."""
    guessing = {
        name: chance(
            pd.DataFrame([(i.gold, i.options, i.subtask) for i in data.items], columns=["gold", "options", "subtask"])
        )
        for name, data in job.datasets.items()
    }
    return job.model_copy(update={"race": settings | {"chance": guessing}})


def remaining_work(job: GenerationJob) -> GenerationJob:
    """The most that the race may yet generate: every item of the cells that are still running."""
    racings = races(job)
    next(rounds(racings, Reader(job.location()), quiet=True), None)
    cells = [racing.cells[name] for racing in racings if racing.race.next_look for name in racing.race.left]
    return job.model_copy(update={"cells": cells})


def conclude(
    *,
    paths: Paths,
    store: str,
    models: dict[str, Model],
    cells: list[Cell],
    race: dict[str, Any],
    manifest: dict[str, Any],
) -> None:
    """Write the cells that ran to each race's last look, which share their items, and the summary of those."""
    for folder in (
        paths.calls("x"),
        paths.cell("x"),
        paths.filtered("x"),
    ):  # a race with another goal may have left some
        shutil.rmtree(folder.parent, ignore_errors=True)
    settings, finished = RaceSettings.model_validate(race), {}
    datasets = {cell.benchmark: stamped.read(paths.benchmark(cell.benchmark), Dataset) for cell in cells}
    finalists: list[Cell] = []
    for name in dict.fromkeys(cell.model for cell in cells):
        own, pin = [cell for cell in cells if cell.model == name], stamped.read(paths.model(name), PinnedModel)
        job = with_race(GenerationJob(store=store, model=models[name], pin=pin, cells=own, datasets=datasets), race)
        if next(rounds(racings := races(job), Reader(job.location()), quiet=True), None):
            raise BigotokError(f"the store lacks some of the calls of {name}'s race. Run it again to generate them.")
        for racing in racings:
            benchmark, last = racing.benchmark, [racing.cells[each] for each in racing.race.finalists]
            about: dict[str, Any] = {
                "task": settings.tasks[benchmark],
                "scorer": settings.scorers[benchmark],
                "judge_cell": None,
            }
            stamps = dict.fromkeys((cell.id for cell in last), ("race", "race"))
            score(
                paths=paths,
                store=store,
                method=settings.method,
                cells=last,
                fingerprints=stamps,
                rebuild=list(stamps),
                limit=racing.race.seen,
                **about,
            )
            finished[name, benchmark], finalists = racing, finalists + last
    write_summary(
        paths, [cell.id for cell in finalists], {name: model.price for name, model in models.items() if model.price}
    )
    evidence = {
        (each.evidence.model, each.evidence.benchmark): each.evidence
        for each in make_comparisons(read_summary(paths), paths)
    }
    outcomes = [race_outcome(r.race, evidence[pair], r.tokens_spent, r.tokens_of_grid) for pair, r in finished.items()]
    described = {
        "cells": {cell.id: {} for cell in finalists},
        "race": {"goal": str(settings.goal), "outcomes": outcomes},
    }
    write_manifest(paths, manifest | described)
