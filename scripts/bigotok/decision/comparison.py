"""A study's comparisons: each model's strategies on a benchmark, and all priced models against one another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bigotok.analysis.costs import summary_costs
from bigotok.analysis.outcomes import Outcomes, read_outcomes, scored_in_all
from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.decision.evidence import Evidence, gather
from bigotok.decision.fields import field_accuracies
from bigotok.decision.goal import Goal, GoalError
from bigotok.decision.pool import Pool, at_equal_cost, pool_curve, pool_of
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.replacement import comparisons_for, replacement_for
from bigotok.decision.verdict import Recommendation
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

    def fields(self) -> pd.DataFrame:
        if not (self.paths and self.outcomes) or self.across_models:
            return pd.DataFrame()
        parts = []
        for row, outcomes in zip(rows_of(self.cells), self.outcomes, strict=True):
            if row.scorer == "json":
                parts.append(field_accuracies(self.paths, row.id, outcomes.items))
                parts[-1].insert(0, "strategy", row.strategy)
        return _stacked(parts)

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


def priced_cells(comparisons: Sequence[Evidence]) -> list[str]:
    """The cells whose cost in money is known, as MODEL/STRATEGY."""
    return [name for evidence in comparisons if "money" in evidence.rules for name in evidence.cell_names]


def verdicts_for(goal: Goal, comparisons: Sequence[Evidence]) -> list[tuple[Evidence, Recommendation]]:
    """The verdict of each comparison that can answer the goal."""
    if goal.as_good_as:
        answering = comparisons_for(goal, comparisons)
    else:
        answering = [evidence for evidence in comparisons if goal.rule in evidence.rules]
    if goal.max_latency is not None and (untimed := [evidence for evidence in answering if not evidence.latency]):
        raise GoalError(
            f"the latency of {untimed[0].model} on {untimed[0].benchmark} is not known. Only an endpoint's calls are "
            "timed. Name such a model, or leave out the limit on `latency`."
        )
    verdict_for = replacement_for if goal.as_good_as else recommend_for
    return [(evidence, verdict_for(evidence, goal)) for evidence in answering]


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames) if frames else pd.DataFrame()
