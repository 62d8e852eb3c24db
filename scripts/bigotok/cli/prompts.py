"""`bigotok prompts`: the first prompt that a strategy sends for each item."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bigotok.errors import BigotokError, unknown
from bigotok.generation.replay import replay
from bigotok.generation.rollout import make_rollouts
from bigotok.study.reader import read_study


def command(
    study_file: Annotated[Path, typer.Argument(metavar="STUDY.yaml", show_default=False)],
    benchmark: Annotated[str, typer.Option(help="One of the study's benchmarks.")],
    strategy: Annotated[str, typer.Option(help="One of that benchmark's strategies.")],
) -> None:
    """Replay the strategy against an empty store, and print the first request that each item lacks."""
    study = read_study(study_file)
    if benchmark not in study.benchmarks:
        raise BigotokError(f"{study_file}: {unknown('benchmark', benchmark, study.benchmarks)}")
    cells = {cell.variant.name: cell for cell in study.cells.values() if cell.benchmark == benchmark}
    if strategy not in cells:
        raise BigotokError(f"{study_file}, {benchmark}: {unknown('strategy', strategy, cells)}")
    cell = cells[strategy]
    dataset = study.benchmarks[benchmark].load(study.seed, cell.variant.k)
    rollouts = make_rollouts([cell], {benchmark: dataset}, {})
    for rollout, _, missing in replay(rollouts, {}):
        print(json.dumps({"item_id": rollout.item.id, "messages": missing[0].messages}))
