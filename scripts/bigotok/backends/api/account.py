"""What has been paid to an endpoint: all of a store's calls to one model at one address, from any study."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from bigotok.backends.model import Model
from bigotok.calls.completion import Completion, Request
from bigotok.errors import BigotokError
from bigotok.store import StoreLocation, inventory
from bigotok.store.location import as_parquet, short_name
from bigotok.store.locks import sole_caller
from bigotok.store.writer import as_row

log = logging.getLogger(__name__)


@contextmanager
def turn_to_call(store: str, models: Iterable[Model]) -> Iterator[None]:
    """Wait for this process's turn to call those of the models that are endpoints.

    All processes take their locks in one order, so that no two wait for each other.
    """
    accounts = {(model.id, address) for model in models for address in _addresses_of(model)}
    with ExitStack() as locks:
        for model_id, address in sorted(accounts):
            locks.enter_context(sole_caller(store, model_id, address))
        yield


def _addresses_of(model: Model) -> list[str]:
    """Return the model's URL and its `deployment`. What was spent under the URL still counts once it has a name."""
    return [address for address in (model.base_url, model.deployment) if address]


class Account:
    """The store's record of the calls to one model at one endpoint, which is what `max_spend` is measured against."""

    def __init__(self, model: Model, location: StoreLocation) -> None:
        """`location` is where the model's completions go with its present settings."""
        self._model = model
        self._location = location

    def paid_calls(self) -> list[Completion]:
        """Return every call that counts against the cap. Raises an error if a damaged file may hide some."""
        addresses = _addresses_of(self._model)
        locations = [
            location
            for location, identity in self._locations_with_same_id()
            if not identity or inventory.address_in(identity) in addresses
        ]
        completions, damaged = inventory.paid_calls(locations)
        if damaged:
            raise BigotokError(
                f"the store file {damaged[0]} is damaged, so what was spent on {self._model.id} is not known, and "
                "`max_spend` cannot hold. Restore it from a backup. Or delete it, and take what its calls cost off "
                "`max_spend`, since they will no longer count."
            )
        return completions

    def keep_unusable(self, request: Request, completion: Completion) -> None:
        """Record a call that may have been billed and gave no completion, so that later runs count it."""
        counts = inventory.counts_of(as_row(request, completion))
        content = as_parquet([counts])
        try:
            self._location.beside("spent").add(content)
        except OSError as error:
            raise self._location.unreachable(error) from error

    def warn_if_moved(self) -> None:
        """Suggest `deployment` if the store has no calls to the model at this address, but has some at another."""
        if self._model.deployment or self._location.files():
            return
        addresses = {inventory.address_in(identity) for _, identity in self._locations_with_same_id()} - {None}
        if addresses and self._model.base_url not in addresses:
            log.warning(
                "the store has %s at %s, and none of those calls is reused for %s. If this is one server that moves, "
                "give the model a `deployment`, such as `deployment: my-server`: from then on, its calls are kept "
                "under that name at any address.",
                self._model.id,
                ", ".join(sorted(map(str, addresses))),
                self._model.base_url,
            )

    def _locations_with_same_id(self) -> Iterator[tuple[StoreLocation, dict[str, Any]]]:
        """Yield each location of a model with this id, and the model's identity there.

        A location that cannot be read is included if its name fits. Its identity is then empty.
        """
        for location in inventory.locations(self._location.store):
            if location.name.rpartition("-")[0] == short_name(self._model.id):
                identity = inventory.identity_of(location)
                if identity.get("id", self._model.id) == self._model.id:
                    yield location, identity
