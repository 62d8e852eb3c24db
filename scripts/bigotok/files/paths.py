"""The paths of a study's results. With no arguments, they hold Snakemake's wildcards."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

PACKAGE = Path(__file__).parents[1]
# The folder of the Snakefile: inside the package in a wheel, and two folders up in a checkout.
WORKFLOW = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
DEFAULT_PRICES = PACKAGE / "data" / "prices.yaml"
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"  # becomes a folder, so it cannot leave results/
CELL = "{model}/{benchmark}/{strategy}"


def folder_name(text: str, otherwise: str) -> str:
    """Return the text as a name that matches NAME, with room for a suffix, or `otherwise` if nothing is left of it."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", text).lstrip("._-")[:90] or otherwise


@dataclass(frozen=True)
class Paths:
    """Where each file of one study's results lies under `root` (docs/file-formats.md)."""

    root: Path

    @classmethod
    def of(cls, study: str) -> Self:
        return cls(Path("results") / study)

    def model(self, name: str = "{model}") -> Path:
        return self.root / "prepared" / "models" / f"{name}.json"

    def benchmark(self, name: str = "{benchmark}") -> Path:
        return self.root / "prepared" / "benchmarks" / f"{name}.json"

    def gold_check(self, benchmark: str = "{benchmark}") -> Path:
        return self.root / "prepared" / "gold_checks" / f"{benchmark}.json"

    def job(self, file: str, model: str = "{model}", job: str = "{job}") -> Path:
        return self.root / "jobs" / model / job / file

    def calls(self, cell: str = CELL) -> Path:
        return self.root / "calls" / f"{cell}.parquet"

    def cell(self, cell: str = CELL) -> Path:
        return self.root / "cells" / f"{cell}.parquet"

    def filtered(self, cell: str = CELL) -> Path:
        return self.root / "filtered" / f"{cell}.parquet"

    def judge_calls(self, cell: str = CELL) -> Path:
        return self.root / "judge" / f"{cell}.parquet"

    def course(self, model: str = "{model}", benchmark: str = "{benchmark}") -> Path:
        """The record of how a model's race on a benchmark went."""
        return self.root / "parts" / "races" / model / f"{benchmark}.json"

    def table(self, file: str) -> Path:
        return self.root / "tables" / file

    @property
    def table_guide(self) -> Path:
        return self.table("README.md")

    def table_part(self, name: str) -> Path:
        return self.root / "parts" / f"{name}.parquet"

    @property
    def panels(self) -> Path:
        return self.root / "parts" / "panels.json"

    @property
    def closing(self) -> Path:
        """The text that the terminal shows at the end of a run."""
        return self.root / "parts" / "closing.txt"

    @property
    def pilot(self) -> "Paths":
        return Paths(self.root / "pilot")

    @property
    def race(self) -> "Paths":
        return Paths(self.root / "race")

    @property
    def summary(self) -> Path:
        return self.table("summary.csv")

    @property
    def sensitivity(self) -> Path:
        return self.table("sensitivity.csv")

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def manifest(self) -> Path:
        return self.root / "manifest.json"

    def methods(self, extension: str) -> Path:
        """The study's methods, as `md` or `tex`, or their references as `bib`."""
        return self.root / f"methods.{extension}"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def lock(self) -> Path:
        return self.root / ".lock"

    @property
    def job_index(self) -> Path:
        """The record of which file the study was read from, and which job last had each cell."""
        return self.root / "jobs" / "index.json"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"
