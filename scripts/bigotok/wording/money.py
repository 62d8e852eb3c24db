"""The words for what a verdict's money rests on."""

from collections.abc import Iterator

from bigotok.analysis.cost_rules import RULES
from bigotok.decision.footing import Hosting
from bigotok.decision.verdict import Verdict
from bigotok.wording.figures import listed


def reasons(verdict: Verdict) -> Iterator[str]:
    """Yield the sentences on the cache, and on each hosted model."""
    if shares := [f"{share:.0%} of the input of {name}" for name, share in verdict.cached.items()]:
        yield f"In a steady stream, the cache is taken to serve {listed(shares)}."
    for hosting in verdict.hosting:
        yield " ".join(_on_hosting(hosting, verdict.goal.per_month))


def _on_hosting(hosting: Hosting, items: float | None) -> Iterator[str]:
    dollars = RULES["money"].total
    yield (
        f"One machine for {hosting.name} costs {dollars(hosting.machine_cost)} a month, and serves up to "
        f"{_volume(hosting.capacity)} items."
    )
    if items and hosting.machines:
        machines = "1 machine" if hosting.machines == 1 else f"{hosting.machines:,} machines"
        yield f"{items:,.0f} items take {machines}, for {dollars(hosting.machines * hosting.machine_cost)}."
    else:
        yield "Its cost for an item is that at full load."
    if hosting.break_even:
        yield f"It breaks even with {hosting.rival} at {_volume(hosting.break_even)} items a month."
    elif hosting.rival:
        yield f"At no volume is it cheaper than {hosting.rival}."


def _volume(items: float) -> str:
    """Write a number of items to three significant digits."""
    return f"{float(f'{items:.3g}'):,.0f}"
