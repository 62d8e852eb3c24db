"""Each model's estimate: its cells' calls and tokens, and the money and hours that they come to."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bigotok.backends.api.account import Account
from bigotok.backends.chat import Chat
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder, resolve
from bigotok.benchmarks.dataset import Dataset
from bigotok.calls.completion import Message
from bigotok.calls.prices import FLEX_SHARE, Price
from bigotok.calls.tokenizer import count_prompt, load_tokenizer
from bigotok.cluster.devices import local_gpu
from bigotok.cluster.placement import Placement, place
from bigotok.cluster.requests import UNSTATED_PARAMETERS, assumed_rate, effort
from bigotok.cluster.site import read_site
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError
from bigotok.files import stamped
from bigotok.files.paths import Paths
from bigotok.generation.estimate.cells import CellEstimate, Estimator
from bigotok.generation.estimate.judges import GRADED_FILLER, Judging, StoredCell, judging_of
from bigotok.generation.job import Receipts
from bigotok.generation.judge_trial import stored_trial
from bigotok.generation.judging import judge_cell
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid
from bigotok.study.study import Study

log = logging.getLogger(__name__)
_FULL_GPU_SECONDS = 60  # a shorter job never filled the GPU, and says little of its speed
_Count = Callable[[Sequence[Message]], int]


@dataclass(frozen=True)
class ModelEstimate:
    """What one model's cells will take, and how far that rests on measurement."""

    name: str
    cells: dict[str, CellEstimate]
    counted: bool  # its prompts were counted with the model's own tokenizer
    price: Price | None
    placement: Placement
    seconds: float  # of generation, on that placement
    timed: bool  # its speed was measured by this study's earlier jobs
    is_judge: bool  # its `cells` are then its grades and its trial
    is_flex: bool = False

    def cost(self, cell: CellEstimate) -> float:
        """Return what the study will pay for one of the cells, or NaN if that is not known."""
        if not self.price:
            return math.nan
        if not self.price.lacks_throughput:
            return (FLEX_SHARE if self.is_flex else 1) * float(self.price.cost(cell.tokens_in, cell.tokens_out))
        whole_effort = sum(effort(each.tokens_in, each.tokens_out) for each in self.cells.values())
        hours = self.seconds / 3600 * effort(cell.tokens_in, cell.tokens_out) / (whole_effort or 1)
        return hours * max(1, self.placement.gpus) * (self.price.per_hour or 0)


class _OpenModel(NamedTuple):
    """What is needed to look a model's calls up, and to count their prompts."""

    pin: PinnedModel
    identity: dict[str, Any]
    store: Reader
    counter: _Count | None


class Prepared(Protocol):
    """The models and benchmarks that a run has prepared. Each is None unless it is up to date."""

    def pin(self, model: str) -> PinnedModel | None: ...

    def dataset(self, benchmark: str) -> Dataset | None: ...


def estimate_models(study: Study, prepared: Prepared | None = None) -> Iterator[ModelEstimate]:
    """Yield each model's estimate, and then each judge's. Downloads tokenizers and data, and writes no results."""
    grid = Grid(study)

    @cache
    def dataset(name: str) -> Dataset:
        ready = prepared.dataset(name) if prepared else None
        return ready or study.benchmarks[name].dataset(study.seed, grid.exemplars(name))

    def open_model(name: str) -> _OpenModel:
        return _open_model(grid, name, prepared.pin(name) if prepared else None)

    stored_cells = {}
    for name in study.models:
        model = open_model(name)
        estimator = Estimator(model.store, model.counter)
        cells = {}
        for cell in grid.cells.values():
            if cell.model == name:
                rollouts = make_rollouts([cell], {cell.benchmark: dataset(cell.benchmark)}, model.identity)
                stored_cells[cell.id] = StoredCell(rollouts, model.store)
                cells[cell.id] = estimator.cell(rollouts)
        yield _with_time(grid, name, model, cells)

    for benchmark, scorer in study.scorers.items():
        if scorer.judge:
            judge = open_model(scorer.judge)
            cell = judge_cell(scorer.judge, study.judges[scorer.judge].decoding(), benchmark)
            judging = judging_of(study, benchmark, dataset(benchmark), stored_cells)
            yield _with_time(grid, scorer.judge, judge, _estimate_judging(judge, cell, judging))


def _open_model(grid: Grid, name: str, prepared_pin: PinnedModel | None) -> _OpenModel:
    model = grid.study.all_models[name]
    pin, count = _pin_and_counter(model, prepared_pin, grid.revision_file(name))
    identity = pin.identity(model.decoding())
    location = StoreLocation(grid.study.store, identity)
    if model.backend_info.remote:
        Account(model, location).warn_if_moved()
    return _OpenModel(pin, identity, Reader(location), count)


def _estimate_judging(judge: _OpenModel, cell: Cell, judging: Judging) -> dict[str, CellEstimate]:
    """Return the estimates of a judge's grades, and of its trial if it has something to grade, by their rows' names."""
    estimator = Estimator(judge.store, judge.counter, GRADED_FILLER)

    trial_rollouts = make_rollouts([cell], {cell.benchmark: judging.trial}, judge.identity)
    if stored_trial(trial_rollouts, judge.store).is_failed:
        return {f"{cell.model} (failed its trial)": estimator.cell([])}
    grades = estimator.cell(make_rollouts([cell], {cell.benchmark: judging.replies}, judge.identity))
    grades.guessed_prompts |= judging.has_stand_ins
    estimates = {f"{cell.model} (grades)": grades}
    if grades.calls:
        estimates[f"{cell.model} (trial)"] = estimator.cell(trial_rollouts)
    return estimates


def _with_time(grid: Grid, name: str, opened: _OpenModel, cells: dict[str, CellEstimate]) -> ModelEstimate:
    """Place the model, and add the time that its cells will take."""
    model = grid.study.all_models[name]
    context = max(estimate.longest for estimate in cells.values()) + model.max_tokens
    size = model_size(model, opened.pin, context)
    gpu = local_gpu()
    gpus = [gpu] if gpu else read_site().candidates("slurm", model.gpu_type)

    tokens_in = sum(estimate.tokens_in for estimate in cells.values())
    tokens_out = sum(estimate.tokens_out for estimate in cells.values())
    placement = place(name, model, size, gpus, tokens=effort(tokens_in, tokens_out) / model.shards)
    rate = _measured_rate(grid.paths, name, model.on_cpu)
    if rate:
        seconds = tokens_out / rate / placement.engines
    elif model.backend_info.remote:
        seconds = math.nan
    else:
        parameters = size.parameters if size else UNSTATED_PARAMETERS
        seconds = effort(tokens_in, tokens_out) / assumed_rate(parameters, placement, model.on_cpu)
    counted = opened.counter is not None
    is_judge = name in grid.study.judges
    is_flex = model.service_tier == "flex"
    return ModelEstimate(name, cells, counted, model.price, placement, seconds, rate is not None, is_judge, is_flex)


def _pin_and_counter(
    model: Model, pin: PinnedModel | None, revision_file: Path | None
) -> tuple[PinnedModel, _Count | None]:
    """The model's revision, and a function that counts a prompt's tokens, or None if it cannot be fetched."""
    if model.backend_info.remote:
        tokenizer = model.tokenizer and load_tokenizer(model.tokenizer)
        return resolve(model), partial(count_prompt, tokenizer) if tokenizer else None
    try:
        if not pin and revision_file and revision_file.exists():
            pin = stamped.read(revision_file, PinnedModel)
        pin = pin or resolve(model.decoding())
        chat = Chat(model_folder(model, pin, weights=False), model)
    except BigotokError as error:
        reason = str(error).partition("\n")[0].rstrip(".") + "."
        store_note = "" if pin else " What the store holds of it cannot be looked up."
        log.warning("%s Its tokens are estimated as characters / 4.%s", reason, store_note)
        return pin or PinnedModel(revision="unknown", config={}), None
    return pin, lambda messages: len(chat.encode(messages).ids)


def _measured_rate(paths: Paths, model: str, on_cpu: bool) -> float | None:
    """One engine's output tokens a second, over the pilot and any earlier runs. None if no job shows it."""
    receipts = []
    for run in (paths, paths.pilot):
        for file in (run.root / "jobs" / model).glob("[0-9]*/receipt.*.json"):
            receipts += stamped.read(file, Receipts).engines
    usable = [
        receipt
        for receipt in receipts
        if receipt.tokens_out and (on_cpu or receipt.generate_seconds >= _FULL_GPU_SECONDS)
    ]
    if not usable:
        return None
    return sum(receipt.tokens_out for receipt in usable) / sum(receipt.generate_seconds for receipt in usable)
