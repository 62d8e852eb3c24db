"""What a step is told of its job."""

from bigotok.race.settings import RaceSettings
from bigotok.scoring import ScorerChoice
from bigotok.study.cell import Cell
from bigotok.study.grid import Grid


class Context:
    """The study as it was at the start of the run, with the job's wildcards and the fingerprint of its output."""

    def __init__(
        self,
        grid: Grid,
        race: RaceSettings | None,
        *,
        model: str = "",
        benchmark: str = "",
        strategy: str = "",
        job: str = "",
        fingerprint: str | None = None,
    ) -> None:
        self.grid = grid
        self.study = grid.study
        self.paths = grid.paths
        self.race = race
        self.model = model
        self.benchmark = benchmark
        self.strategy = strategy
        self.job = job
        self.fingerprint = fingerprint

    @property
    def cell(self) -> Cell:
        return self.grid.cells[f"{self.model}/{self.benchmark}/{self.strategy}"]

    @property
    def scorer(self) -> ScorerChoice:
        return self.study.scorers[self.benchmark]

    @property
    def scorer_files(self) -> set[str]:
        """The files of the user's scorers that the step may run."""
        scorers = [self.scorer] if self.benchmark else self.study.scorers.values()
        return {str(scorer.file) for scorer in scorers if scorer.file}
