"""Each model's estimate: its cells' calls and tokens, and the money and hours that they come to."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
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
    name: str
    cells: dict[str, CellEstimate]
    counted: bool  # with the model's own tokenizer
    price: Price | None
    placement: Placement
    seconds: float  # of generation, on that placement
    timed: bool  # by this study's earlier jobs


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

    for name, model in study.models.items():
        pin, count = _pin_and_counter(model, prepared.pin(name) if prepared else None, grid.revision_file(name))
        identity = pin.identity(model.decoding())
        location = StoreLocation(study.store, identity)
        if model.backend_info.remote:
            Account(model, location).warn_if_moved()
        estimator = Estimator(Reader(location), count)
        cells = {}
        for cell in (cell for cell in grid.cells.values() if cell.model == name):
            rollouts = make_rollouts([cell], {cell.benchmark: dataset(cell.benchmark)}, identity)
            cells[cell.id] = estimator.cell(rollouts)
        size = model_size(model, pin, max(cell.longest for cell in cells.values()) + model.max_tokens)
        placement = place(
            name, model, size, [gpu] if (gpu := local_gpu()) else read_site().candidates("slurm", model.gpu_type)
        )
        tokens_in, tokens_out = (sum(getattr(t, side) for t in cells.values()) for side in ("tokens_in", "tokens_out"))
        if rate := _measured_rate(grid.paths, name, model.on_cpu):
            seconds = tokens_out / rate / placement.engines
        elif model.backend_info.remote:
            seconds = math.nan
        else:
            parameters = size.parameters if size else UNSTATED_PARAMETERS
            seconds = effort(tokens_in, tokens_out) / assumed_rate(parameters, placement, model.on_cpu)
        yield ModelEstimate(name, cells, count is not None, model.price, placement, seconds, rate is not None)


def _pin_and_counter(model: Model, pin: PinnedModel | None, kept: Path | None) -> tuple[PinnedModel, _Count | None]:
    """The model's revision, and a function that counts a prompt's tokens, or None if it cannot be fetched."""
    if model.backend_info.remote:
        tokenizer = model.tokenizer and load_tokenizer(model.tokenizer)
        return resolve(model), (lambda messages: count_prompt(tokenizer, messages)) if tokenizer else None
    try:
        pin = pin or (stamped.read(kept, PinnedModel) if kept and kept.exists() else resolve(model.decoding()))
        chat = Chat(model_folder(model, pin, weights=False), model)
    except BigotokError as error:
        unseen = "" if pin else " What the store holds of it cannot be looked up."
        log.warning(
            "%s Its tokens are estimated as characters / 4.%s", str(error).partition("\n")[0].rstrip(".") + ".", unseen
        )
        return pin or PinnedModel(revision="unknown", config={}), None
    return pin, lambda messages: len(chat.encode(messages).ids)


def _measured_rate(paths: Paths, model: str, on_cpu: bool) -> float | None:
    """One engine's output tokens a second, over the pilot and any earlier runs."""
    files = [
        file for root in (paths, paths.pilot) for file in (root.root / "jobs" / model).glob("[0-9]*/receipt.*.json")
    ]
    receipts = [receipt for file in files for receipt in stamped.read(file, Receipts).engines]
    usable = [r for r in receipts if r.tokens_out and (on_cpu or r.generate_seconds >= _FULL_GPU_SECONDS)]
    return sum(r.tokens_out for r in usable) / sum(r.generate_seconds for r in usable) if usable else None
