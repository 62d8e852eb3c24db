"""Time the analysis alone: from a store of synthetic completions, shaped like the paper's study, to the report."""

import json
import random
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import typer
import yaml

from bench.measure import BIGOTOK, measure
from bigotok.backends.model_files import resolve
from bigotok.calls.completion import Completion, Request
from bigotok.files.paths import WORKFLOW
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.store import Reader, StoreLocation, Writer
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.study.study import Study

# Generated tasks stand in for the benchmarks, at their sizes and with prompts of about their length.
_STAND_INS = {
    "bbh": ({"task": "whereabouts", "people": 8, "moves": 16}, 6511),
    "gsm8k": ({"task": "arithmetic", "steps": 3, "largest": 99}, 1319),
    "mmlu": ({"task": "whereabouts", "people": 8, "moves": 16}, 1531),
}
_FILE_ROWS = 2000  # about 20 s of a GPU's work


def main(scale: float = 1.0) -> None:
    """SCALE multiplies the number of items."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = _write_study(folder, scale)
        with ProcessPoolExecutor(len(study.models)) as processes:
            stored = sum(processes.map(partial(_fill_store, study), study.models))
        seconds, peak_gb, _ = measure([*BIGOTOK, "run", study.file], folder)
        manifest = json.loads((folder / "results/paper/manifest.json").read_text())
        calls = sum(cell["calls"] for cell in manifest["cells"].values())
        page_mb = (folder / "results/paper/report.html").stat().st_size / 1e6
    print(f"{len(study.cells)} cells, {stored} completions, {calls} calls.")
    print(f"{seconds:.0f} s, {peak_gb:.2f} GB at the peak, and a page of {page_mb:.1f} MB.")


def _write_study(folder: Path, scale: float) -> Study:
    """Write and read the paper's study, with empty folders for its models and generated tasks for its benchmarks."""
    study = yaml.safe_load((WORKFLOW / "config" / "paper.yaml").read_text())
    for name in study["models"]:
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps({"name": name}))
        study["models"][name] = {"id": f"./{name}"}
    for name, (task, items) in _STAND_INS.items():
        study["benchmarks"][name] |= task | {"limit": round(items * scale)}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | {"store": "store"}))
    return read_study(folder / "study.yaml")


def _fill_store(study: Study, model: str) -> int:
    """Store a synthetic completion for each of the model's requests, and return how many there are."""
    decoding = study.models[model].decoding()
    grid = Grid(study)
    rng = random.Random(0)
    identity = resolve(decoding).identity(decoding)
    datasets = {name: benchmark.load(study.seed, grid.exemplars(name)) for name, benchmark in study.benchmarks.items()}
    cells = [cell for cell in grid.cells.values() if cell.model == model]
    location = StoreLocation(study.store, identity)
    stored = 0
    wanted = _distinct_requests(make_rollouts(cells, datasets, identity), location)
    while batch := list(islice(wanted, _FILE_ROWS)):
        with Writer(location) as writer:
            for rollout, request in batch:
                chars = len(request.messages[-1]["content"])
                text = _reply(rollout, rng)
                completion = Completion(
                    uuid.uuid4().hex, text, "eos", tokens_in=chars // 4, tokens_out=len(text) // 4, chars_in=chars
                )
                writer.add(request, completion)
        stored += len(batch)
    return stored


def _distinct_requests(rollouts: list[Rollout], location: StoreLocation) -> Iterator[tuple[Rollout, Request]]:
    seen = set()
    for rollout, _, requests in replay(rollouts, Reader(location)):
        for request in requests:
            if request.key not in seen:
                seen.add(request.key)
                yield rollout, request


def _reply(rollout: Rollout, rng: random.Random) -> str:
    """Make up a reply: working of about the paper's length, and an answer that is right over half of the time."""
    exemplars = rng.choices(rollout.layouts["chains"].exemplars, k=6)
    chains = [exemplar.target for exemplar in exemplars]
    working = "\n".join(chain.partition(" The answer")[0] for chain in chains)
    if rng.random() < 0.55:
        gold = f"({rollout.item.gold})" if rollout.item.choices else rollout.item.gold
        return f"{working} The answer is {gold}."
    exemplars_answer = chains[-1].partition(" The answer")[2]
    return f"{working} The answer{exemplars_answer}"


if __name__ == "__main__":
    typer.run(main)
