"""A study's comparisons: each model's strategies on a benchmark, and the models against one another."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bigotok.analysis.cost_rules import RULES
from bigotok.analysis.costs import summary_costs
from bigotok.analysis.outcomes import Outcomes, read_outcomes, scored_in_all
from bigotok.analysis.summary import ALL_MODELS, Summary, rows_of
from bigotok.decision.evidence import Evidence, gather
from bigotok.decision.goal import BEST, Goal, GoalError, named_baseline
from bigotok.decision.intervals import wilson_bounds
from bigotok.decision.pool import Pool, against_the_plain_vote, at_equal_cost, largest_votes, pool_curve
from bigotok.decision.recommendation import recommend_for
from bigotok.decision.replacement import replacement_for
from bigotok.decision.verdict import Recommendation
from bigotok.files import parquet
from bigotok.files.paths import Paths

MAX_FIELDS = 100  # JSON fields of one cell in the table; those that most golds have are kept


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
            if cell.base == "imported":
                outcomes = read_outcomes(self.paths, cell.id, cell.price)
            else:
                outcomes = self._outcomes[cell.strategy]
            if pool := Pool.of(cell.strategy, outcomes):
                pools.append(pool)
        return pools

    def pool_curves(self) -> pd.DataFrame:
        """Tabulate the vote of p chains and pass@p, at every p that each pool of chains allows."""
        return _stacked([pool_curve(pool, self.evidence.distinct_rules) for pool in self._pools])

    def equal_costs(self) -> pd.DataFrame:
        """Tabulate each strategy beside a vote of as many chains as its cost would buy."""
        cells = self.cells.set_index("strategy")
        parts = []
        for pool in self._pools:
            is_rival = (cells.base != "cot_sc") & (cells.pool != cells.pool[pool.name])
            rivals = {name: self._outcomes[name] for name in cells[is_rival].index}
            paired = {name: outcomes for name, outcomes in rivals.items() if outcomes.has_items_of(pool.outcomes)}
            if paired:
                parts.append(at_equal_cost(pool, paired, self.evidence.distinct_rules))
        return _stacked(parts)

    def weighted_votes(self) -> pd.DataFrame:
        """Tabulate each vote that is weighted by confidence beside the plain vote of the same chains."""
        is_weighted = (self.cells.base == "confidence_sc") & (self.cells.scorer != "judge")
        names = [name for name in self.cells[is_weighted].strategy if name in self._outcomes]
        rows = [against_the_plain_vote(name, self._outcomes[name]) for name in names]
        return pd.DataFrame([row for row in rows if row])

    def fields(self) -> pd.DataFrame:
        """Tabulate the accuracy of each JSON field, for the cells that the `json` scorer scores."""
        parts = []
        for cell in rows_of(self.cells[self.cells.scorer == "json"]):
            if self.paths and self._outcomes:
                part = _field_accuracies(self.paths, cell.id, self._outcomes[cell.strategy].items)
                part.insert(0, "strategy", cell.strategy)
                parts.append(part)
        return _stacked(parts)

    def subtasks(self) -> pd.DataFrame:
        """Tabulate each strategy's accuracy and tokens by subtask, if the benchmark has several."""
        if all(len(set(outcomes.subtasks)) < 2 for outcomes in self._outcomes.values()):
            return pd.DataFrame()
        parts = []
        for name, outcomes in self._outcomes.items():
            items = pd.DataFrame({"accuracy": 100 * outcomes.correct, "tokens_total": outcomes.costs["total"]})
            by_subtask = items.groupby(pd.Series(outcomes.subtasks, name="subtask"))
            means = by_subtask.mean().assign(strategy=name, n_items=by_subtask.size())
            parts.append(means.reset_index())
        columns = ["subtask", "strategy", "n_items", "tokens_total", "accuracy"]
        return pd.concat(parts).sort_values("subtask", kind="stable")[columns]


def _field_accuracies(paths: Paths, cell_id: str, items: Collection[str]) -> pd.DataFrame:
    """Return a row for each field of the golds. A field's accuracy is over the items whose gold has that field."""
    from bigotok.scoring.json import field_results  # slow to import, and few benchmarks need it

    results = []
    for row in parquet.rows_of_items(paths.cell(cell_id), ["gold", "also_gold", "answer"], items):
        golds = [row["gold"], *(row.get("also_gold") or ())]
        for path, is_right in field_results(golds, row["answer"]).items():
            dotted_path = path.strip("/").replace("/", ".")
            results.append((dotted_path, is_right))
    by_field = pd.DataFrame(results, columns=["field", "is_right"]).groupby("field", sort=False).is_right
    table = pd.DataFrame({"n_items": by_field.size(), "accuracy": 100 * by_field.mean()})
    table = table.sort_values("n_items", ascending=False, kind="stable").head(MAX_FIELDS)
    low, high = wilson_bounds(np.asarray(table.accuracy, float), np.asarray(table.n_items))
    return table.assign(accuracy_low=low, accuracy_high=high).reset_index()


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
    """Map each set of rows in which several models can compete to the cost rules under which they can."""
    costs = summary_costs(cells)
    rules_by_rows: dict[tuple[int, ...], list[str]] = {}
    for name, rule in RULES.items():
        with_cost = cells[costs[name].notna()]
        if rule.compares_models and with_cost.model.nunique() > 1:
            rules_by_rows.setdefault(tuple(with_cost.index), []).append(name)
    return rules_by_rows


def priced_cells(comparisons: Sequence[Evidence]) -> list[str]:
    """Return the cells whose cost in money is known, as MODEL/STRATEGY."""
    priced = [evidence for evidence in comparisons if "money" in evidence.rules]
    return [name for evidence in priced for name in evidence.cell_names]


def widest_comparisons(comparisons: Sequence[Evidence]) -> list[Evidence]:
    """Return the comparisons, without any of a single model that is part of one across models."""
    across_models = [evidence for evidence in comparisons if evidence.model == ALL_MODELS]
    covered = {(evidence.benchmark, name) for evidence in across_models for name in evidence.cell_names}
    return [
        evidence
        for evidence in comparisons
        if evidence.model == ALL_MODELS or (evidence.benchmark, evidence.cell_names[0]) not in covered
    ]


def verdicts_for(goal: Goal, comparisons: Sequence[Evidence]) -> list[tuple[Evidence, Recommendation]]:
    """Return each comparison that can answer the goal, with its verdict."""
    if goal.as_good_as:
        answering = _comparisons_with_baseline(goal, comparisons)
    else:
        answering = [evidence for evidence in comparisons if goal.rule in evidence.rules]
    if goal.max_latency is not None:
        _require_latency(answering)
    verdict_for = replacement_for if goal.as_good_as else recommend_for
    return [(evidence, verdict_for(evidence, goal)) for evidence in answering]


def _comparisons_with_baseline(goal: Goal, comparisons: Sequence[Evidence]) -> list[Evidence]:
    """Return, for each benchmark, the comparison across models, or else that of the baseline's model."""
    usable = widest_comparisons([evidence for evidence in comparisons if goal.rule in evidence.rules])
    if goal.as_good_as == BEST:
        return usable
    cell_names = [name for evidence in comparisons for name in evidence.cell_names]
    baseline = named_baseline(goal, cell_names)
    with_baseline = [evidence for evidence in usable if baseline in evidence.cell_names]
    if not with_baseline:
        raise GoalError(f"the cost of {baseline} under the rule '{goal.rule}' is not known. {RULES[goal.rule].cure}.")
    return with_baseline


def _require_latency(comparisons: Sequence[Evidence]) -> None:
    for evidence in comparisons:
        if not evidence.latency:
            raise GoalError(
                f"the latency of {evidence.model} on {evidence.benchmark} is not known. Only an endpoint's calls are "
                "timed. Name such a model, or leave out the limit on `latency`."
            )


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames) if frames else pd.DataFrame()
