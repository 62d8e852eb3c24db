"""From a store of synthetic completions, in the shape of the paper's study, to the report."""

import json
import random
import tempfile
import uuid
from pathlib import Path

import typer
import yaml

from bench.measure import BIGOTOK, measure
from bigotok.completion import Completion
from bigotok.generation.replay import replay
from bigotok.generation.unit import units_of
from bigotok.model_files import resolve
from bigotok.store import Reader, Shelf, Writer
from bigotok.study.reader import read_study
from bigotok.study.study import Study
from bigotok.workflow.launch import workflow_folder
from bigotok.workflow.recipe import Recipe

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
        stored = sum(_fill(study, model) for model in study.models)
        seconds, peak_gb = measure([*BIGOTOK, "run", study.file], Path(name))
        calls = sum(
            cell["calls"]
            for cell in json.loads(Path(name, "results/paper/manifest.json").read_text())["cells"].values()
        )
    print(
        f"{len(study.cells)} cells, {stored} completions, {calls} calls: {seconds:.0f} s, {peak_gb:.2f} GB at the peak"
    )


def _write_study(folder: Path, scale: float) -> Study:
    study = yaml.safe_load((workflow_folder() / "config" / "paper.yaml").read_text())
    for name in study["models"]:
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps({"name": name}))
        study["models"][name] = {"id": f"./{name}"}
    for name, (task, items) in _STAND_INS.items():
        study["benchmarks"][name] |= task | {"limit": round(items * scale)}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | {"store": "store"}))
    return read_study(folder / "study.yaml")


def _fill(study: Study, model: str) -> int:
    decoding, recipe, rng = study.models[model].decoding(), Recipe(study, {}), random.Random(0)
    identity = resolve(decoding).identity(decoding)
    datasets = {name: b.load(study.seed, recipe.benchmark(name).exemplars) for name, b in study.benchmarks.items()}
    cells = [recipe.cell(cell.id) for cell in study.cells.values() if cell.model == model]
    shelf, missing = Shelf(study.store, identity), {}
    for unit, _, requests in replay(units_of(cells, datasets, identity), Reader(shelf)):
        missing.update({request.key: (request, unit.layouts["chains"].exemplars) for request in requests})
    wanted = list(missing.values())
    for start in range(0, len(wanted), _FILE_ROWS):
        with Writer(shelf) as writer:
            for request, exemplars in wanted[start : start + _FILE_ROWS]:
                *working, last = (exemplar.target for exemplar in rng.choices(exemplars, k=6))
                text = "\n".join([*(chain.partition(" The answer")[0] for chain in working), last])
                chars = len(request.messages[-1]["content"])
                writer.add(request, Completion(uuid.uuid4().hex, text, "eos", chars // 4, len(text) // 4, chars))
    return len(wanted)


if __name__ == "__main__":
    typer.run(main)
