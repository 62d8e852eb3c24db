"""The keys of `--config` that steer one run and are no part of the study."""

from bigotok.files.frozen import Frozen
from bigotok.files.paths import Paths
from bigotok.race.settings import RaceSettings, for_racing, goal_from
from bigotok.study.study import Study


class Options(Frozen):
    """Which cells a run generates, and whether it is an ordinary run, a pilot or a race."""

    only: str | None = None  # generate only the cells that match these patterns
    redo: str | None = None  # generate the cells that match these patterns again, though the store has them
    fresh: bool = False  # redo every selected cell, even one whose last redo looks unfinished
    partial: bool = False  # generate nothing, and report what there is
    pilot: int | None = None  # run this many items of each benchmark, into a folder of their own
    race: str | None = None  # a goal such as rule:total/worth:200, to race for in a folder of its own

    def selected(self, study: Study) -> list[str]:
        """The ids of the cells that `only` allows."""
        return study.matching(self.only, "only") if self.only else list(study.cells)

    def applied_to(self, study: Study) -> tuple[Study, Paths, RaceSettings | None]:
        """Return the study as this run has it, the folder of its results, and the race's settings if it is a race."""
        paths = Paths.of(study.name)
        if self.pilot:
            study = study.limited(self.pilot)
            paths = paths.pilot
        if not self.race:
            return study, paths, None
        study, race = for_racing(study, goal_from(self.race), self.selected(study))
        return study, paths.race, race
