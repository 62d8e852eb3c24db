"""One strategy against another over all models and benchmarks, as data. `wording/claim.py` puts it into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bigotok.analysis.items import Rows, without_untaken
from bigotok.analysis.summary import ALL_MODELS
from bigotok.analysis.summary_row import SummaryRow
from bigotok.analysis.terms import ScoreKind, Terms
from bigotok.decision.comparison import Comparison
from bigotok.decision.pair import MIN_CLUSTERS
from bigotok.decision.pooling import ALL_BENCHMARKS, Effect, Pooling
from bigotok.decision.premises import Caution, blocked_by_unknowns
from bigotok.errors import BigotokError
from bigotok.study.variant import pairs_with_both


@dataclass(frozen=True)
class Claim:
    """What the results show of one strategy against another."""

    mine: Sequence[SummaryRow]  # a cell for each of `effects`
    base: Sequence[SummaryRow]
    effects: Sequence[Effect]  # of each model and benchmark
    by_benchmark: Sequence[Effect]  # over its models
    pooled: Effect
    disagree: bool  # some model and benchmark measurably differs from the pooled difference
    margin: float | None
    no_worse: bool | None  # it is shown to be within the margin; None if there is none
    cautions: Sequence[Caution]
    is_paired: bool

    @property
    def terms(self) -> Terms:
        return ScoreKind.of([*self.mine, *self.base]).terms

    @property
    def is_blocked(self) -> bool:
        return any(caution.blocks for caution in self.cautions)


def claim_of(
    mine: str,
    base: str,
    cells: Sequence[SummaryRow],
    table: Sequence[Rows],
    margin: float | None = None,
) -> Claim:
    """Compare two strategies wherever both ran. `table` has their cells' rows, and is empty for a summary table."""
    if margin is not None and not 0 <= margin <= 100:
        raise BigotokError(f"the margin is {margin:g}. Give it in points of accuracy, from 0 to 100.")
    pairs = pairs_with_both(mine, base, [(cell.model, cell.benchmark, cell.strategy) for cell in cells])
    comparisons = list(_comparisons(mine, base, pairs, cells, table))
    cautions = [*dict.fromkeys(caution for each in comparisons for caution in each.cautions)]
    cautions += _own_cautions(mine, base, cells, comparisons)

    is_paired = all(each.paired for each in comparisons)
    pooling = Pooling(comparisons, is_paired)
    pooled = pooling.effect(ALL_MODELS, ALL_BENCHMARKS)
    no_worse = None
    if margin is not None:
        has_evidence = sum(each.clusters.min() for each in comparisons) >= MIN_CLUSTERS or not table
        has_skill = any(each.at_worst.beats_guessing[::2].any() for each in comparisons)
        no_worse = bool(has_evidence and has_skill and pooled.difference_bounds[0] > -margin)
        if has_evidence and has_skill and not no_worse and pooling.hopeful_difference() > -margin:
            cautions = blocked_by_unknowns(cautions)
        no_worse &= not any(caution.blocks for caution in cautions)
    return Claim(
        mine=[cell for each in comparisons for cell in each.cells[::2]],
        base=[cell for each in comparisons for cell in each.cells[1::2]],
        effects=[pooling.effect(*pair) for pair in pooling.pairs],
        by_benchmark=[pooling.effect(ALL_MODELS, each.benchmark) for each in comparisons],
        pooled=pooled,
        disagree=pooling.disagree(),
        margin=margin,
        no_worse=no_worse,
        cautions=sorted(cautions, key=lambda caution: not caution.blocks),
        is_paired=is_paired,
    )


def _comparisons(
    mine: str, base: str, pairs: Sequence[tuple[str, str]], cells: Sequence[SummaryRow], table: Sequence[Rows]
) -> Iterator[Comparison]:
    """Yield a comparison for each benchmark. Its cells are mine and the base's, for each model in turn."""
    for benchmark in dict.fromkeys(benchmark for _, benchmark in pairs):
        ids = [f"{model}/{benchmark}/{name}" for model, own in pairs if own == benchmark for name in (mine, base)]
        rows = without_untaken([each for each in table if each.cell.benchmark == benchmark]) if table else []
        rows_by_id = {each.cell.id: each for each in rows}
        cell_by_id = {cell.id: cell for cell in [*cells, *(each.cell for each in rows)]}
        yield Comparison(ALL_MODELS, [cell_by_id[name] for name in ids], [rows_by_id[name] for name in ids if rows])


def _own_cautions(
    mine: str, base: str, cells: Sequence[SummaryRow], comparisons: Sequence[Comparison]
) -> Iterator[Caution]:
    compared = {cell.id for each in comparisons for cell in each.cells}
    if lone := [cell.id for cell in cells if cell.strategy in (mine, base) and cell.id not in compared]:
        yield Caution("left out", f"These are left out, as the other strategy did not run there: {', '.join(lone)}.")
    if len({bool(each.cells[0].answer_from) for each in comparisons}) > 1:
        text = "Some benchmarks are scored against golds, and others against a cell's answers. Compare on them apart."
        yield Caution("golds", text, blocks=True)
    for each in comparisons:
        if each.table and not each.paired:
            yield Caution("items", f"{each.benchmark} has too few shared items for an interval. Add some.", blocks=True)
    guessing = np.concatenate([~each.at_worst.beats_guessing[::2] for each in comparisons])
    if guessing.any():
        text = f"{mine} is not shown to beat guessing in {guessing.sum()} of its {len(guessing)} cells."
        yield Caution("guessing", text)
