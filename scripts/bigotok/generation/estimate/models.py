"""Each model's estimate: its cells' calls and tokens, and the money and hours that they come to."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from bigotok.backends.api.account import Account
from bigotok.backends.chat import Chat
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder, resolve
from bigotok.benchmarks.dataset import Dataset
from bigotok.calls.completion import Message
from bigotok.calls.prices import Price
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
from bigotok.generation.job import Receipts
from bigotok.generation.rollout import make_rollouts
from bigotok.store import Reader, StoreLocation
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


class Prepared(Protocol):
    """The models and benchmarks that a run has prepared. Each is None unless it is up to date."""

    def pin(self, model: str) -> PinnedModel | None: ...

    def dataset(self, benchmark: str) -> Dataset | None: ...


def estimate_models(study: Study, prepared: Prepared | None = None) -> Iterator[ModelEstimate]:
    """Yield each model's estimate. Downloads tokenizers and data but no weights, and writes no results."""
    grid = Grid(study)

    @cache
    def dataset(name: str) -> Dataset:
        ready = prepared.dataset(name) if prepared else None
        return ready or study.benchmarks[name].dataset(study.seed, grid.exemplars(name))

    for name in study.models:
        yield _estimate_model(grid, name, prepared.pin(name) if prepared else None, dataset)


def _estimate_model(
    grid: Grid, name: str, prepared_pin: PinnedModel | None, dataset: Callable[[str], Dataset]
) -> ModelEstimate:
    model = grid.study.models[name]
    pin, count = _pin_and_counter(model, prepared_pin, grid.revision_file(name))
    identity = pin.identity(model.decoding())
    location = StoreLocation(grid.study.store, identity)
    if model.backend_info.remote:
        Account(model, location).warn_if_moved()

    estimator = Estimator(Reader(location), count)
    cells = {}
    for cell in grid.cells.values():
        if cell.model == name:
            rollouts = make_rollouts([cell], {cell.benchmark: dataset(cell.benchmark)}, identity)
            cells[cell.id] = estimator.cell(rollouts)

    context = max(estimate.longest for estimate in cells.values()) + model.max_tokens
    size = model_size(model, pin, context)
    gpu = local_gpu()
    gpus = [gpu] if gpu else read_site().candidates("slurm", model.gpu_type)
    placement = place(name, model, size, gpus)

    tokens_in = sum(estimate.tokens_in for estimate in cells.values())
    tokens_out = sum(estimate.tokens_out for estimate in cells.values())
    rate = _measured_rate(grid.paths, name, model.on_cpu)
    if rate:
        seconds = tokens_out / rate / placement.engines
    elif model.backend_info.remote:
        seconds = math.nan
    else:
        parameters = size.parameters if size else UNSTATED_PARAMETERS
        seconds = effort(tokens_in, tokens_out) / assumed_rate(parameters, placement, model.on_cpu)
    return ModelEstimate(name, cells, count is not None, model.price, placement, seconds, rate is not None)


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
