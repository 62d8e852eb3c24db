"""`bigotok store list | merge | delete`: looking after a store."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from tabulate import tabulate

from bigotok.backends.api.spending import cost_of
from bigotok.calls.prices import Price, read_prices
from bigotok.errors import BigotokError, unknown
from bigotok.files.paths import DEFAULT_PRICES
from bigotok.store import StoreLocation, inventory, upkeep
from bigotok.store.location import Section, is_uri
from bigotok.study.reader import read_study
from bigotok.study.study import Study
from bigotok.workflow.last_run import latest_run

log = logging.getLogger(__name__)
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
_WHICH = "A store, or a study that uses one. By default that of the last study run here, or ./store."
Store = Annotated[str | None, typer.Option(help=_WHICH)]


@app.command("list")
def list_models(
    named: Annotated[str | None, typer.Argument(metavar="[STORE]", help=_WHICH)] = None, store: Store = None
) -> None:
    """Show each model's completions, their tokens, and what they cost."""
    place, study = _find(named or store)
    rows = [_row(location, study) for location in inventory.locations(place)]
    headings = ["Entry", "Model", "Where", "Completions", "Refused", "Input tokens", "Output tokens", "US$"]
    print(f"{tabulate(rows, headings, intfmt=',', disable_numparse=[7] if rows else False)}\n")
    print(
        f"The store is {place}. Tokens and money include what was deleted. Prices are the study's, or the price list's."
    )


@app.command()
def merge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The store to copy from. It is left as it is.")],
    target: Annotated[str | None, typer.Argument(metavar="[TARGET]", help=_WHICH)] = None,
    into: Annotated[str | None, typer.Option("--into", "--store", help="The same as TARGET.")] = None,
) -> None:
    """Copy what one store has into another, with any secrets masked."""
    (origin, _) = _find(source)
    (place, _) = _find(target or into, new=True)
    copied, damaged = upkeep.merge(origin, place)
    print(f"Copied {copied:,} completions from {origin} to {place}.")
    if damaged:
        raise BigotokError(
            f"these files are damaged, and were not copied: {', '.join(damaged)}. Restore them, and merge again."
        )


@app.command()
def delete(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An id or entry from `list`, or a model of the study.")],
    store: Store = None,
    refusals: Annotated[
        bool, typer.Option("--refusals", help="Only the refused calls, so that a run asks again.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a model's completions for good. What they cost still counts against its `max_spend`."""
    place, study = _find(store)
    ids = {location: inventory.identity_of(location).get("id") for location in inventory.locations(place)}
    wanted = study.all_models[model].id if study and model in study.all_models else model
    if not (chosen := [location for location, own in ids.items() if wanted in (own, location.name)]):
        raise BigotokError(f"{place}: {unknown('model', model, set(filter(None, ids.values())))}")
    sections: list[Section] = ["refusals"] if refusals else ["completions", "refusals"]
    counts = ", ".join(f"{inventory.count_keys(each, sections):,} calls of {each.name}" for each in chosen)
    if not (yes or refusals):
        typer.confirm(f"Delete {counts} from {place}? They would have to be paid for again", abort=True)
    for location in chosen:
        upkeep.require_idle(location)
    for location in chosen:
        upkeep.delete(location, sections)
    print(f"Deleted {counts}.")


def _find(named: str | None, *, new: bool = False) -> tuple[str, Study | None]:
    """The store's address, and the study if it was found by one."""
    study = None
    if named is None and (run := latest_run()):
        study = run.read_study()
    elif named and named.lower().endswith((".yaml", ".yml")):
        study = read_study(Path(named))
    place = study.store if study else named if named and is_uri(named) else str(Path(named or "store").resolve())
    if not (new or is_uri(place) or any((Path(place) / section).is_dir() for section in inventory.SECTIONS)):
        raise BigotokError(
            f"{place} is no store: it has no folder `completions`. Name a store, or a study that has run."
        )
    return place, study


def _row(location: StoreLocation, study: Study | None) -> list[object]:
    identity = inventory.identity_of(location)
    paid, damaged = inventory.paid_calls([location])
    for file in damaged:
        log.warning("%s is damaged, and its calls are not counted. Restore it from a backup, or delete it.", file)
    where = identity.get("deployment") or identity.get("base_url")
    if identity and not where:
        where = f"{identity['backend']}, {identity.get('dtype')}"
    counts = [
        inventory.count_keys(location, ["completions"]),
        inventory.count_keys(location, ["refusals"]),
        sum(completion.tokens_in or 0 for completion in paid),
        sum(completion.tokens_out or 0 for completion in paid),
    ]
    price = _price(identity, study)
    cost = sum(cost_of(completion, price) for completion in paid)
    decimals = 2 if cost >= 0.1 else 4
    return [location.name, identity.get("id"), where, *counts, f"{cost:,.{decimals}f}" if price or cost else ""]


def _price(identity: dict[str, Any], study: Study | None) -> Price | None:
    own = [model.price for model in study.all_models.values() if model.id == identity.get("id")] if study else []
    return next(filter(None, own), None) or read_prices(DEFAULT_PRICES).find(identity.get("id"))
