"""Scoring a cell's calls."""

from pathlib import Path

from bigotok.benchmarks.dataset import Dataset
from bigotok.files import parquet, stamped
from bigotok.scoring import cell
from bigotok.scoring.spec import ScoreSpec


def score(spec: str, fingerprint: str, calls: Path, benchmark: Path, output: Path) -> None:
    asked = ScoreSpec.model_validate_json(spec)
    dataset = stamped.read(benchmark, Dataset)
    k = asked.labels["k"]  # which stands as it is for a strategy whose style does not say which exemplars it shows
    labels = asked.labels | {"k_by_length": dataset.weight(asked.style, k) or k}
    rows = cell.score_cell(dataset.items, parquet.rows(calls, cell.CALL_COLUMNS), asked.task, asked.style, asked.method)
    cell.write_cell(output, rows, labels, asked.method, fingerprint)
