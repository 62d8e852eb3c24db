"""A back end that answers from a script, and the pipeline's core run against it in this process."""

import asyncio
import uuid

import pyarrow as pa
import yaml

from bigotok.backends.loading import load_backend
from bigotok.backends.model_files import PinnedModel
from bigotok.calls.completion import Completion
from bigotok.cluster.requests import Workload
from bigotok.generation.call_table import collect_calls
from bigotok.generation.job import GenerationJob, run_job
from bigotok.generation.rollout import make_rollouts
from bigotok.scoring.cell import score_cell, scorers_for
from bigotok.store import Reader
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study


def completion(text="7", **fields):
    counts = {"finish_reason": "eos", "tokens_in": 10, "tokens_out": 2, "chars_in": 40}
    return Completion(**{"id": uuid.uuid4().hex, "text": text} | counts | fields)


class Scripted:
    window = 16

    def __init__(self, reply=lambda request: f"The answer is {request.sample}."):
        self.reply = reply
        self.requests = []
        self.loads = 0
        self.in_flight = self.most_in_flight = 0

    def load(self, *_):
        self.loads += 1
        return self

    async def complete(self, request):
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        for _ in range(3):
            await asyncio.sleep(0)
        self.in_flight -= 1
        return completion(self.reply(request))


def write_study(folder, **keys):
    study = {
        "name": "t",
        "store": "store",
        "models": {"m": {"id": "org/model"}},
        "benchmarks": {"arithmetic": {"limit": 3}},
        "strategies": ["vanilla_io"],
    }
    file = folder / "study.yaml"
    file.write_text(yaml.safe_dump(study | keys, sort_keys=False))
    return file


class Pipeline:
    def __init__(self, folder, epochs=None, pin=None, **keys):
        self.study = study = read_study(write_study(folder, **keys))
        self.grid = Grid(study, epochs=epochs or {})
        self.job = GenerationJob(
            store=study.store,
            model=study.models["m"],
            pin=pin or PinnedModel(revision="r1", config={}),
            cells=list(self.grid.cells.values()),
            datasets={name: benchmark.dataset(study.seed, 16) for name, benchmark in study.benchmarks.items()},
        )

    def generate(self, backend=None, part=0, parts=1):
        return run_job(self.job, Workload(calls=1), part, parts, load=backend.load if backend else load_backend)

    def call_batches(self, strategy, benchmark="arithmetic"):
        cell = self.grid.cells[f"m/{benchmark}/{strategy}"]
        rollouts = make_rollouts([cell], self.job.datasets, self.job.pin.identity(cell.decoding))
        return list(collect_calls(rollouts, Reader(self.job.location())))

    def calls(self, *cell):
        return pa.concat_tables(self.call_batches(*cell)).to_pylist()

    def scored(self, *cell):
        return self.scored_table(*cell).to_pylist()

    def scored_table(self, strategy, benchmark="arithmetic"):
        style = self.grid.cells[f"m/{benchmark}/{strategy}"].variant.definition.style
        settings = self.study.benchmarks[benchmark]
        items = self.job.datasets[benchmark].items
        scorers = scorers_for(self.study.scorers[benchmark].load(items), settings.task, style, items)
        return score_cell(items, self.call_batches(strategy, benchmark), scorers, self.study.method)
