"""A generation job's order: all that it needs, checked before it queues."""

from collections.abc import Mapping, Sequence

from bigotok.backends.chat import Chat
from bigotok.backends.local import check_fit
from bigotok.benchmarks.dataset import Dataset
from bigotok.cluster.cards import Card
from bigotok.cluster.placement import place
from bigotok.cluster.requests import UNSTATED_PARAMETERS, Work
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError
from bigotok.frozen import Frozen
from bigotok.generation.replay import replay
from bigotok.generation.spec import CellSpec
from bigotok.generation.unit import Unit, units_of
from bigotok.model_files import Pin, model_folder
from bigotok.store import Reader, Shelf
from bigotok.study.model import Model

# For a model whose config does not say.
_UNSTATED_POSITIONS = 2**20
# The context is part of the key of vLLM's compile cache, so like jobs round it to the same value.
_CONTEXT_STEP = 2048


class Order(Frozen):
    """Self-contained, so that the job can run where the study's files are not."""

    store: str
    model: Model
    pin: Pin
    cells: Sequence[CellSpec]
    datasets: Mapping[str, Dataset]

    def shelf(self) -> Shelf:
        return Shelf(self.store, self.pin.identity(self.model.decoding()))

    def units(self) -> list[Unit]:
        """Of the cells that may need a call which no other of them makes."""
        cells = [cell for cell in self.cells if not any(other.covers(cell) for other in self.cells)]
        return units_of(cells, self.datasets, self.pin.identity(self.model.decoding()))


def size_up(order: Order, cards: Sequence[Card]) -> Work:
    """Count the missing calls, place the model, and refuse what does not fit. Loads the tokenizer only."""
    model, limit = order.model, _context_limit(order.model, order.pin)
    chat: Chat | None = None
    lengths: dict[str, int] = {}
    for unit, _, missing in replay(order.units(), Reader(order.shelf())):
        for request in missing:
            chat = chat or Chat(model_folder(model, order.pin, weights=False), model)
            lengths[request.key] = len(chat.encode(request.messages).ids)
            try:
                check_fit(lengths[request.key], request.max_tokens, limit)
            except BigotokError as error:
                raise unit.blame(error) from error
    if not lengths:
        return Work(shards=model.shards)
    # vLLM must find memory for its whole context, so it gets no more than is needed.
    needed = max(lengths.values()) + model.max_tokens
    context = min(limit, needed + -needed % _CONTEXT_STEP) if model.backend == "vllm" and not model.context else limit
    size = model_size(model, order.pin.config, model.context or needed)
    return Work(
        calls=len(lengths),
        tokens_in=sum(lengths.values()),
        max_tokens=model.max_tokens,
        context=context,
        shards=model.shards,
        on_cpu=not model.torch_device.startswith("cuda"),
        parameters=size.parameters if size else UNSTATED_PARAMETERS,
        memory_gib=model.cache_gb + 2 * (size.weights_gib if size else 0),  # loading holds two copies
        placement=place(order.cells[0].model, model, size, cards),
    )


def _context_limit(model: Model, pin: Pin) -> int:
    positions = pin.positions or _UNSTATED_POSITIONS
    if model.context and model.context > positions:
        raise BigotokError(f"`context` is {model.context}, and {model.id} allows {positions}. Lower it.")
    return model.context or min(positions, model.max_context or positions)
