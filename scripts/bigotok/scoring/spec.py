"""What the `score` step is told."""

from typing import Any

from bigotok.benchmarks.dataset import Style
from bigotok.files.frozen import Frozen
from bigotok.scoring.method import Method


class ScoreSpec(Frozen):
    task: str
    style: Style
    method: Method
    labels: dict[str, Any]  # the cell's columns in the summary
