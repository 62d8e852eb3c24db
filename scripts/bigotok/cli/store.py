"""`bigotok store list | merge | delete`: looking after a store."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from tabulate import tabulate

from bigotok.backends.api.spending import cost_of
from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.calls.prices import Price
from bigotok.errors import BigotokError, unknown
from bigotok.files import stamped
from bigotok.store import StoreLocation, inventory, upkeep
from bigotok.store.location import Section, folder_name, is_uri
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.study.study import Study
from bigotok.workflow.last_run import latest_run

log = logging.getLogger(__name__)
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
_STORE_HELP = "A store, or a study that uses one. By default that of the last study run here, or ./store."
Store = Annotated[str | None, typer.Option(help=_STORE_HELP)]


@app.command("list")
def list_models(
    named: Annotated[str | None, typer.Argument(metavar="[STORE]", help=_STORE_HELP)] = None, store: Store = None
) -> None:
    """Show each model's completions, their tokens, and what they cost."""
    address, study = _find_store(named or store)
    rows = [_row(location, study) for location in inventory.locations(address)]
    headings = ["Entry", "Model", "Where", "Completions", "Refused", "Input tokens", "Output tokens", "US$"]
    text_columns = [headings.index("US$")] if rows else False  # tabulate refuses an index into an empty table
    table = tabulate(rows, headings, intfmt=",", disable_numparse=text_columns)
    print(f"{table}\n")
    print(
        f"The store is {address}. Tokens and money include what was deleted. "
        "Prices are the study's, or the price list's."
    )


@app.command()
def merge(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The store to copy from. It is left as it is.")],
    target: Annotated[str | None, typer.Argument(metavar="[TARGET]", help=_STORE_HELP)] = None,
    store: Store = None,
) -> None:
    """Add the calls that one store has to another, with any secrets masked. No answer is replaced."""
    origin, _ = _find_store(source)
    address, _ = _find_store(target or store, may_be_new=True)
    copied, kept, damaged = upkeep.merge(origin, address)
    print(f"Copied {copied:,} completions from {origin} to {address}.")
    if kept:
        print(f"Both stores had answered {kept:,} other calls, and {address} keeps its own answers to them.")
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
    address, study = _find_store(store)
    locations = _locations_of(model, address, study)
    sections: list[Section] = ["refusals"] if refusals else ["completions", "refusals"]
    counts = ", ".join(
        f"{inventory.count_keys(location, sections):,} calls of {location.name}" for location in locations
    )
    if not (yes or refusals):
        typer.confirm(f"Delete {counts} from {address}? They would have to be paid for again", abort=True)
    for location in locations:
        upkeep.require_idle(location)
    for location in locations:
        upkeep.delete(location, sections)
    print(f"Deleted {counts}.")


def _locations_of(model: str, address: str, study: Study | None) -> list[StoreLocation]:
    """Return the store's entries for a model, which is named by its name in the study, its entry, or its id."""
    identities = {location: inventory.identity_of(location) for location in inventory.locations(address)}
    entry = _entry_of(model, study) if study and model in study.all_models else model
    if named := [location for location in identities if location.name == entry]:
        return named
    if entry != model:
        raise BigotokError(
            f"{address} has no calls of {model} at its address and with its settings. To delete others, name an entry "
            "from `bigotok store list`."
        )

    with_id = {location: identity for location, identity in identities.items() if identity.get("id") == model}
    if not with_id:
        stored_ids = {identity["id"] for identity in identities.values() if identity}
        raise BigotokError(f"{address}: {unknown('model', model, stored_ids)}")
    if len(set(map(inventory.address_in, with_id.values()))) > 1:
        entries = ", ".join(f"{location.name} ({_where(identity)})" for location, identity in with_id.items())
        raise BigotokError(f"{address} has {model} at several addresses. Name one of its entries: {entries}.")
    return list(with_id)


def _entry_of(name: str, study: Study) -> str:
    """Return the name of the entry in which a run of the study keeps this model's calls."""
    decoding = study.all_models[name].decoding()
    revision_file = Grid(study).revision_file(name)
    pin = stamped.read(revision_file, PinnedModel) if revision_file and revision_file.exists() else resolve(decoding)
    return folder_name(pin.identity(decoding))


def _where(identity: dict[str, Any]) -> str | None:
    """Return a model's endpoint, or else its back end and dtype."""
    if not identity:
        return None
    return inventory.address_in(identity) or f"{identity['backend']}, {identity.get('dtype')}"


def _find_store(named: str | None, *, may_be_new: bool = False) -> tuple[str, Study | None]:
    """Return the store's address, and the study through which it was found, if there is one."""
    study = None
    if named is None and (run := latest_run()):
        study = run.read_study()
    elif named and named.lower().endswith((".yaml", ".yml")):
        study = read_study(Path(named))

    if study:
        address = study.store
    elif named and is_uri(named):
        address = named
    else:
        address = str(Path(named or "store").resolve())
    if not (may_be_new or is_uri(address) or _is_store_folder(Path(address))):
        raise BigotokError(
            f"{address} is no store: it has no folder `completions`. Name a store, or a study that has run."
        )
    return address, study


def _is_store_folder(folder: Path) -> bool:
    return any((folder / section).is_dir() for section in inventory.SECTIONS)


def _row(location: StoreLocation, study: Study | None) -> list[object]:
    """Return one entry's row of `bigotok store list`."""
    identity = inventory.identity_of(location)
    paid, damaged = inventory.paid_calls([location])
    for file in damaged:
        log.warning("%s is damaged, and its calls are not counted. Restore it from a backup, or delete it.", file)
    counts = [
        inventory.count_keys(location, ["completions"]),
        inventory.count_keys(location, ["refusals"]),
        sum(completion.tokens_in or 0 for completion in paid),
        sum(completion.tokens_out or 0 for completion in paid),
    ]
    price = _price(identity, study)
    cost = sum(cost_of(completion, price) for completion in paid)
    decimals = 2 if cost >= 0.1 else 4
    dollars = f"{cost:,.{decimals}f}" if price or cost else ""
    return [location.name, identity.get("id"), _where(identity), *counts, dollars]


def _price(identity: dict[str, Any], study: Study | None) -> Price | None:
    """Return the price that the study gives the model at this address, if any."""
    for model in study.all_models.values() if study else ():
        is_at_address = inventory.address_in(identity) in (model.base_url, model.deployment or model.base_url)
        if model.id == identity.get("id") and is_at_address and model.price:
            return model.price
    return None
