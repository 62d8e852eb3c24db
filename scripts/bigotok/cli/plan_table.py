"""A forecast as text. A figure that is estimated has a ~ before it, and any other is counted."""

import math
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from bigotok.generation.estimate.cells import TYPICAL_OUTPUT, Tally
from bigotok.generation.estimate.models import Forecast

_HEADINGS = ["Cell", "Items", "Calls stored", "Calls to make", "Input tokens", "Output tokens", "US$"]


def in_words(forecasts: Sequence[Forecast]) -> str:
    cells = [(name, tally, forecast) for forecast in forecasts for name, tally in forecast.cells.items()]
    rows = [[name, *_figures([(tally, forecast)])] for name, tally, forecast in cells]
    rows.append([f"All {len(cells)} cells", *_figures([(tally, forecast) for _, tally, forecast in cells])])
    table = tabulate(rows, _HEADINGS, disable_numparse=True, colalign=["left", *["right"] * 6])
    if not any(tally.calls for _, tally, _ in cells):
        return f"{table}\n\nThe store holds every call: a run would generate nothing."
    return "\n".join([table, "", *map(_time, forecasts), *_gpu_total(forecasts), "", *_notes(forecasts)])


def _figures(cells: list[tuple[Tally, Forecast]]) -> list[str]:
    def total(name: str, estimated: bool = False) -> str:
        return f"{'~' * estimated}{sum(getattr(tally, name) for tally, _ in cells):,}"

    to_make = [(tally, forecast) for tally, forecast in cells if tally.calls]
    later = any(tally.guessed_prompts for tally, _ in to_make)
    rough = later or not all(forecast.counted for _, forecast in to_make)
    money = [f.price.cost(tally.tokens_in, tally.tokens_out) for tally, f in to_make if f.price]
    dollars = f"~{sum(money):,.{2 if sum(money) >= 0.1 else 4}f}" if money and len(money) == len(to_make) else ""
    figures = [total("calls", later), total("tokens_in", rough), total("tokens_out", bool(to_make))]
    return [total("items"), total("stored"), *figures, dollars]


def _time(forecast: Forecast) -> str:
    if math.isnan(forecast.seconds):
        return f"{forecast.model}: an endpoint, whose speed is not known before a pilot."
    gpus = forecast.placement.gpus
    duration = (
        f"{forecast.seconds / 3600:.1f} hours" if forecast.seconds >= 3600 else f"{forecast.seconds / 60:.1f} min"
    )
    where = f"on {forecast.placement}, ~{gpus * forecast.seconds / 3600:.2f} GPU hours" if gpus else "with no GPU"
    speed = "the speed of this study's earlier jobs" if forecast.timed else "an assumed speed"
    return f"{forecast.model}: ~{duration} of generation {where}, at {speed}. Loading comes on top."


def _gpu_total(forecasts: Sequence[Forecast]) -> Iterator[str]:
    if sum(bool(forecast.placement.gpus) for forecast in forecasts) > 1:
        seconds = sum(f.placement.gpus * f.seconds for f in forecasts if f.placement.gpus)
        yield f"In all: ~{seconds / 3600:.2f} GPU hours."


def _notes(forecasts: Sequence[Forecast]) -> Iterator[str]:
    tallies = [tally for forecast in forecasts for tally in forecast.cells.values() if tally.calls]
    yield "Figures with ~ are estimated, and the others counted. Tokens and money are for the calls to make; a call"
    yield "that two cells share stands under the first."
    if piloted := [tally for tally in tallies if tally.donors]:
        fewest = min(tally.donors for tally in piloted)
        line = f"Output in {len(piloted)} cells is estimated from the stored replies to {fewest} or more items each"
        if all(tally.donors > 1 for tally in piloted) and (output := sum(tally.tokens_out for tally in piloted)):
            line += f"; sampling could put it out by {sum(tally.margin for tally in piloted) / output:.0%}"
        yield f"{line}."
    if unseen := len(tallies) - len(piloted):
        yield f"Output in {unseen} cells is a guess of {TYPICAL_OUTPUT} tokens a call, or the cap if that is lower."
        yield "To measure it, add --pilot 10. The study reuses the pilot's completions."
    if any(tally.guessed_prompts for tally in tallies):
        yield "Calls that follow from earlier replies are estimated, and so are their prompts."
    if unpriced := [forecast.model for forecast in forecasts if not forecast.price]:
        yield f"For money, set a `price` on: {', '.join(unpriced)}."
