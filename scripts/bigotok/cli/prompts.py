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
    study: Annotated[Path, typer.Argument(metavar="STUDY.yaml", show_default=False)],
    benchmark: Annotated[str, typer.Option(help="One of the study's benchmarks.")],
    strategy: Annotated[str, typer.Option(help="One of that benchmark's strategies.")],
) -> None:
    read = read_study(study)
    read.warn()
    if benchmark not in read.benchmarks:
        raise BigotokError(f"{study}: {unknown('benchmark', benchmark, read.benchmarks)}")
    cells = {cell.variant.name: cell for cell in read.cells.values() if cell.benchmark == benchmark}
    if strategy not in cells:
        raise BigotokError(f"{study}, {benchmark}: {unknown('strategy', strategy, cells)}")
    dataset = read.benchmarks[benchmark].load(read.seed, cells[strategy].variant.k)
    for rollout, _, missing in replay(make_rollouts([cells[strategy]], {benchmark: dataset}, {}), {}):
        print(json.dumps({"item_id": rollout.item.id, "messages": missing[0].messages}))
