"""A generation job: load the model once, and fill the store for all of the job's cells.

Prompts that share exemplars are neighbours in the queue, and likely long replies start first. Tokenizing and writing
happen outside vLLM's process, and a completion leaves memory once it is in the store.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bigotok.backends.api.account import turn_to_call
from bigotok.backends.base import Backend
from bigotok.backends.metering import load_metered
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.requests import Workload
from bigotok.files.events import NOTICE
from bigotok.files.frozen import Frozen
from bigotok.generation.progress import Progress
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.generation.runner import OptionalRound, Runner, generate
from bigotok.store import Reader, StoreLocation, Writer, recover_rescued
from bigotok.store.locks import in_use
from bigotok.study.cell import Cell, uncovered

if TYPE_CHECKING:
    from bigotok.generation.judge_trial import Trial

log = logging.getLogger(__name__)
_Load = Callable[[Model, PinnedModel, int, StoreLocation], Backend]


class GenerationJob(Frozen):
    """All that a job needs, so that it can run where the study's files are not."""

    store: str
    model: Model
    pin: PinnedModel
    cells: Sequence[Cell]
    datasets: Mapping[str, Dataset]
    trial: Dataset | None = None  # on which a judge is tried before it grades anything

    def identity(self) -> dict[str, Any]:
        return self.pin.identity(self.model.decoding())

    def location(self) -> StoreLocation:
        return StoreLocation(self.store, self.identity())

    def members(self) -> dict[str, "GenerationJob"]:
        """The job's part for each model that it calls. Only a race across models has more than one."""
        return {self.cells[0].model: self}

    def rollouts(self) -> list[Rollout]:
        """The job's rollouts, without those of cells whose calls another cell makes too."""
        return make_rollouts(uncovered(self.cells), self.datasets, self.identity())

    def trial_rollouts(self) -> list[Rollout]:
        if not self.trial:
            return []
        return make_rollouts(self.cells, {self.cells[0].benchmark: self.trial}, self.identity())

    def has_failed_trial(self, store: Reader) -> bool:
        """Whether this is the job of a judge that is to grade nothing."""
        return self.trial is not None and self._stored_trial(store).is_failed

    def rounds(self, stores: Mapping[str, Reader], part: int, parts: int) -> Iterator[list[Rollout]]:
        """Yield what is to be generated, each list once the one before is in the store. An ordinary job has one."""
        (store,) = stores.values()
        share = self._share(part, parts)
        pending = unfinished(share, store)
        log.info("%d of %d items are in the store.", len(share) - len(pending), len(share))
        if pending and self.trial:
            yield from self._trial_rounds(store)
        if not self.has_failed_trial(store):
            yield pending

    def _share(self, part: int, parts: int) -> list[Rollout]:
        """The rollouts that fall to one part, when each benchmark's items are dealt out in turn."""
        part_of_item = {}
        for benchmark, dataset in self.datasets.items():
            for position, item in enumerate(dataset.items):
                part_of_item[benchmark, item.id] = position % parts
        return [rollout for rollout in self.rollouts() if part_of_item[rollout.cell.benchmark, rollout.item.id] == part]

    def _trial_rounds(self, store: Reader) -> Iterator[list[Rollout]]:
        """Yield the judge's trial unless it has been tried, and then say how it did.

        A few of its calls may fail. If too many do to tell how it did, they are asked for again, and must not fail.
        """
        if not self._stored_trial(store).is_complete:
            yield OptionalRound(self.trial_rollouts())
        if not self._stored_trial(store).is_complete:
            yield unfinished(self.trial_rollouts(), store)
        result = self._stored_trial(store)
        level = logging.WARNING if result.fault else logging.INFO
        log.log(level, "%s: %s", self.cells[0].benchmark, result.fault or result.describe(), extra=NOTICE)

    def _stored_trial(self, store: Reader) -> "Trial":
        from bigotok.generation.judge_trial import stored_trial  # slow to import, and few jobs need it

        return stored_trial(self.trial_rollouts(), store)


class Receipt(Frozen):
    """What one engine process did."""

    devices: str | None = None
    calls: int = 0
    tokens_out: int = 0
    load_seconds: float = 0.0
    generate_seconds: float = 0.0
    failure: str | None = None  # why it stopped, if another attempt would stop for the same reason


class Receipts(Frozen):
    """What one shard of a job did."""

    engines: list[Receipt]


def unfinished(rollouts: Iterable[Rollout], store: Reader) -> list[Rollout]:
    """Return the rollouts that make a call which the store lacks."""
    return [rollout for rollout, transcript, _ in replay(rollouts, store) if transcript is None]


def run_job(
    job: GenerationJob,
    workload: Workload,
    part: int = 0,
    parts: int = 1,
    load: _Load = load_metered,
    progress_file: Path | None = None,
) -> Receipt:
    """Generate the missing calls of one of `parts` shares of the items. An item's cells are all in one share."""
    if not workload.calls:
        return Receipt()
    members = job.members().values()
    with ExitStack() as held:
        for member in members:
            member.location().require_writable()
            held.enter_context(in_use(member.location()))
        held.enter_context(turn_to_call(job.store, [member.model for member in members]))
        return _fill_store(job, workload, part, parts, load, progress_file)


def _fill_store(
    job: GenerationJob, workload: Workload, part: int, parts: int, load: _Load, progress_file: Path | None
) -> Receipt:
    """Load the job's models, unless nothing is missing, and generate its rounds."""
    members = job.members()
    stores = {name: _open_store(member.location()) for name, member in members.items()}
    rounds = job.rounds(stores, part, parts)
    first_round = next(rounds, None)
    if not first_round:
        return Receipt()

    started = time.monotonic()
    backends = {name: _load_placed(member, workload, load) for name, member in members.items()}
    load_seconds = time.monotonic() - started

    with ExitStack() as writers, Progress(progress_file) as progress:
        done = progress.counts
        runners = {}
        for name, member in members.items():
            writer = writers.enter_context(Writer(member.location()))
            runners[name] = Runner(backends[name], stores[name], writer, done, member.model.price)
        generate(chain([first_round], rounds), runners)
    log.info("Generated %d completions, %d tokens, in %.0f s.", done.calls, done.tokens, done.seconds)
    return Receipt(calls=done.calls, tokens_out=done.tokens, load_seconds=load_seconds, generate_seconds=done.seconds)


def _open_store(location: StoreLocation) -> Reader:
    recover_rescued(location)
    store = Reader(location)
    if store.duplicates:
        log.info("%d completions were stored by two jobs at once; the first written is used.", store.duplicates)
    return store


def _load_placed(job: GenerationJob, workload: Workload, load: _Load) -> Backend:
    """Load the job's model on the GPUs that its workload was placed on."""
    log.info("Loading %s with %s.", job.model.id, job.model.backend)
    placed = job.model.model_copy(update={"gpus": workload.placement.gpus, "parallel": workload.placement.parallel})
    return load(placed, job.pin, workload.context, job.location())
