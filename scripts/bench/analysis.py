"""From a store of synthetic completions, in the shape of the paper's study, to the report."""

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
    with tempfile.TemporaryDirectory() as name:
        study = _write_study(Path(name), scale)
        with ProcessPoolExecutor(len(study.models)) as processes:
            stored = sum(processes.map(partial(_fill, study), study.models))
        seconds, peak_gb, _ = measure([*BIGOTOK, "run", study.file], Path(name))
        calls = sum(
            cell["calls"]
            for cell in json.loads(Path(name, "results/paper/manifest.json").read_text())["cells"].values()
        )
        page_mb = Path(name, "results/paper/report.html").stat().st_size / 1e6
    print(f"{len(study.cells)} cells, {stored} completions, {calls} calls.")
    print(f"{seconds:.0f} s, {peak_gb:.2f} GB at the peak, and a page of {page_mb:.1f} MB.")


def _write_study(folder: Path, scale: float) -> Study:
    study = yaml.safe_load((WORKFLOW / "config" / "paper.yaml").read_text())
    for name in study["models"]:
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps({"name": name}))
        study["models"][name] = {"id": f"./{name}"}
    for name, (task, items) in _STAND_INS.items():
        study["benchmarks"][name] |= task | {"limit": round(items * scale)}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | {"store": "store"}))
    return read_study(folder / "study.yaml")


def _fill(study: Study, model: str) -> int:
    decoding = study.models[model].decoding()
    grid = Grid(study)
    rng = random.Random(0)
    identity = resolve(decoding).identity(decoding)
    datasets = {name: b.load(study.seed, grid.exemplars(name)) for name, b in study.benchmarks.items()}
    cells = [cell for cell in grid.cells.values() if cell.model == model]
    location = StoreLocation(study.store, identity)
    stored = 0
    wanted = _distinct_requests(make_rollouts(cells, datasets, identity), location)
    while batch := list(islice(wanted, _FILE_ROWS)):
        with Writer(location) as writer:
            for rollout, request in batch:
                chars = len(request.messages[-1]["content"])
                text = _reply(rollout, rng)
                writer.add(request, Completion(uuid.uuid4().hex, text, "eos", chars // 4, len(text) // 4, chars))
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
    """Working of about the paper's length, and an answer that is right somewhat over half of the time."""
    *chains, last = (exemplar.target for exemplar in rng.choices(rollout.layouts["chains"].exemplars, k=6))
    working = "\n".join(chain.partition(" The answer")[0] for chain in [*chains, last])
    right = f"({rollout.item.gold})" if rollout.item.choices else rollout.item.gold
    return f"{working} The answer{f' is {right}.' if rng.random() < 0.55 else last.partition(' The answer')[2]}"


if __name__ == "__main__":
    typer.run(main)
