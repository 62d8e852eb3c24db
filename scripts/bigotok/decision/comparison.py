"""A study's comparisons: each model's strategies on a benchmark, and all priced models against one another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bigotok.analysis.costs import summary_costs
from bigotok.analysis.outcomes import Outcomes, read_outcomes, scored_in_all
from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.decision.evidence import Evidence, gather
from bigotok.decision.pool import Pool, at_equal_cost, pool_curve, pool_of
from bigotok.files.paths import Paths


@dataclass(frozen=True)
class Comparison:
    cells: pd.DataFrame  # the summary's rows, in the order of the evidence's names
    evidence: Evidence
    outcomes: list[Outcomes] | None
    paths: Paths | None

    @property
    def across_models(self) -> bool:
        return self.evidence.model == ALL_MODELS

    @cached_property
    def _pools(self) -> list[Pool]:
        """The largest self-consistency cell of each prompt and temperature."""
        if not self.outcomes or self.evidence.method != "paired" or self.across_models:
            return []
        cells = self.cells.reset_index(drop=True)
        votes = cells[(cells.base == "cot_sc") & (cells.p > 1) & (cells.calls == cells.p)].sort_values("p")
        votes = votes[votes.scorer != "judge"]  # which grades only the winner of a vote
        votes = votes[~votes.strategy.str.replace(r"^cot_sc\d+", "", regex=True).duplicated(keep="last")]
        return [pool_of(name, self.outcomes[index]) for index, name in zip(votes.index, votes.strategy, strict=True)]

    def pool_curves(self) -> pd.DataFrame:
        return _stacked([pool_curve(pool, self.evidence.rules) for pool in self._pools])

    def equal_costs(self) -> pd.DataFrame:
        named = zip(self.evidence.names, self.outcomes or (), self.cells.base, strict=False)
        others = {name: outcomes for name, outcomes, base in named if base != "cot_sc"}
        return _stacked([at_equal_cost(pool, others, self.evidence.rules) for pool in self._pools])

    def subtasks(self) -> pd.DataFrame:
        if not self.outcomes or self.across_models or len(set(self.outcomes[0].subtasks)) < 2:
            return pd.DataFrame()
        parts = []
        for name, outcomes in zip(self.evidence.names, self.outcomes, strict=True):
            items = pd.DataFrame({"accuracy": 100 * outcomes.correct, "tokens_total": outcomes.costs["total"]})
            groups = items.groupby(pd.Series(outcomes.subtasks, name="subtask"))
            parts.append(groups.mean().assign(strategy=name, n_items=groups.size()).reset_index())
        columns = ["subtask", "strategy", "n_items", "tokens_total", "accuracy"]
        return pd.concat(parts).sort_values("subtask", kind="stable")[columns]


def make_comparisons(summary: Summary, paths: Paths | None) -> Iterator[Comparison]:
    """Yield each comparison in which some cost is known. `paths` has the cells' files, if there are any."""
    for _, cells in summary.cells.groupby("benchmark", sort=False):
        cells = cells.reset_index(drop=True)
        outcomes = [read_outcomes(paths, row.id, row.price) for row in rows_of(cells)] if paths else None
        groups = [(str(model), own) for model, own in cells.groupby("model", sort=False)]
        if (priced := cells[summary_costs(cells).money.notna()]).model.nunique() > 1:
            groups.insert(0, (ALL_MODELS, priced))
        for model, own in groups:
            chosen = outcomes and scored_in_all([outcomes[index] for index in own.index])
            if (evidence := gather(model, own, chosen)).rules:
                yield Comparison(own, evidence, chosen, paths)


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames) if frames else pd.DataFrame()
