"""A study's comparisons: each model's strategies on a benchmark, and the models against one another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.costs import summary_costs
from bigotok.analysis.outcomes import Outcomes, read_outcomes, scored_in_all
from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.decision.evidence import Evidence, gather
from bigotok.decision.fields import field_accuracies
from bigotok.decision.goal import Goal, GoalError
from bigotok.decision.pool import Pool, against_the_plain_vote, at_equal_cost, largest_votes, pool_curve
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.replacement import comparisons_for, replacement_for
from bigotok.decision.verdict import Recommendation
from bigotok.files.paths import Paths


@dataclass(frozen=True)
class Comparison:
    """One set of competing cells. Each public method gives its rows of one table, which may be none."""

    cells: pd.DataFrame  # the summary's rows, in the order of the evidence's names
    evidence: Evidence
    paths: Paths | None

    @property
    def across_models(self) -> bool:
        return self.evidence.model == ALL_MODELS

    @property
    def _outcomes(self) -> dict[str, Outcomes]:
        """One model's outcomes by strategy. The tables of items have no rows across models."""
        if self.across_models or not self.evidence.outcomes:
            return {}
        return dict(zip(self.evidence.names, self.evidence.outcomes, strict=True))

    @cached_property
    def _pools(self) -> list[Pool]:
        if not (self._outcomes and self.paths):
            return []
        pools = []
        for cell in largest_votes(self.cells):
            # An imported pool keeps the items on which only another strategy's call failed.
            is_imported = cell.base == "imported"
            outcomes = read_outcomes(self.paths, cell.id, cell.price) if is_imported else self._outcomes[cell.strategy]
            if pool := Pool.of(cell.strategy, outcomes):
                pools.append(pool)
        return pools

    def pool_curves(self) -> pd.DataFrame:
        return _stacked([pool_curve(pool, self.evidence.distinct_rules) for pool in self._pools])

    def equal_costs(self) -> pd.DataFrame:
        cells = self.cells.set_index("strategy")
        parts = []
        for pool in self._pools:
            others = cells[(cells.base != "cot_sc") & (cells.pool != cells.pool[pool.name])].index
            paired = {name: self._outcomes[name] for name in others if self._outcomes[name].has_items_of(pool.outcomes)}
            if paired:
                parts.append(at_equal_cost(pool, paired, self.evidence.distinct_rules))
        return _stacked(parts)

    def weighted_votes(self) -> pd.DataFrame:
        weighted = self.cells[(self.cells.base == "confidence_sc") & (self.cells.scorer != "judge")].strategy
        rows = [against_the_plain_vote(name, self._outcomes[name]) for name in weighted if name in self._outcomes]
        return pd.DataFrame(list(filter(None, rows)))

    def fields(self) -> pd.DataFrame:
        parts = []
        for cell in rows_of(self.cells[self.cells.scorer == "json"]):
            if self.paths and self._outcomes:
                part = field_accuracies(self.paths, cell.id, self._outcomes[cell.strategy].items)
                part.insert(0, "strategy", cell.strategy)
                parts.append(part)
        return _stacked(parts)

    def subtasks(self) -> pd.DataFrame:
        if all(len(set(outcomes.subtasks)) < 2 for outcomes in self._outcomes.values()):
            return pd.DataFrame()
        parts = []
        for name, outcomes in self._outcomes.items():
            items = pd.DataFrame({"accuracy": 100 * outcomes.correct, "tokens_total": outcomes.costs["total"]})
            groups = items.groupby(pd.Series(outcomes.subtasks, name="subtask"))
            parts.append(groups.mean().assign(strategy=name, n_items=groups.size()).reset_index())
        columns = ["subtask", "strategy", "n_items", "tokens_total", "accuracy"]
        return pd.concat(parts).sort_values("subtask", kind="stable")[columns]


def make_comparisons(summary: Summary, paths: Paths | None) -> Iterator[Comparison]:
    """Yield each comparison in which some cost is known. `paths` has the cells' files, if there are any."""
    for _, cells in summary.cells.groupby("benchmark", sort=False):
        cells = cells.reset_index(drop=True)
        outcomes = [read_outcomes(paths, row.id, row.price) for row in rows_of(cells)] if paths else []
        groups = [(ALL_MODELS, cells.loc[list(rows)], rules) for rows, rules in _across_models(cells).items()]
        groups += [(str(model), members, []) for model, members in cells.groupby("model", sort=False)]
        for model, members, rules in groups:
            aligned = scored_in_all([outcomes[index] for index in members.index]) if outcomes else None
            evidence = gather(model, members, aligned, rules)
            if evidence.rules:
                yield Comparison(members, evidence, paths)


def _across_models(cells: pd.DataFrame) -> dict[tuple[int, ...], list[str]]:
    """Each set of rows in which several models can compete, with the rules under which they can."""
    costs = summary_costs(cells)
    groups: dict[tuple[int, ...], list[str]] = {}
    for name, rule in RULES.items():
        known = cells[costs[name].notna()]
        if rule.compares_models and known.model.nunique() > 1:
            groups.setdefault(tuple(known.index), []).append(name)
    return groups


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
