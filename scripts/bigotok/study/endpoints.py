"""What a study's endpoints must agree on: with each other on a cap, and with the strategies on what is sent."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from bigotok.backends.api.parameters import Parameters
from bigotok.backends.api.providers import provider_of
from bigotok.backends.model import Model
from bigotok.calls.completion import Request
from bigotok.errors import BigotokError
from bigotok.files.yaml_document import Document, Place
from bigotok.study.cell import Cell
from bigotok.study.variant import Variant

_RESERVED_FIELDS = {"messages": "it would replace every prompt", "stream": "a streamed reply is not read"}


def with_shared_caps(
    models: Mapping[str, Model], judges: Mapping[str, Model]
) -> tuple[dict[str, Model], dict[str, Model]]:
    """Return the models and the judges, with each spending cap applied to all entries for its model and address.

    An entry keeps a cap of its own. One that has none takes the lowest.
    """
    capped = [model for model in (*models.values(), *judges.values()) if model.max_spend is not None]
    capped_models = {name: _with_cap(model, capped) for name, model in models.items()}
    capped_judges = {name: _with_cap(judge, capped) for name, judge in judges.items()}
    return capped_models, capped_judges


def _with_cap(model: Model, capped: Sequence[Model]) -> Model:
    if model.price and model.price.per_hour:
        return model
    same_endpoint = [other for other in capped if (other.id, other.address) == (model.id, model.address)]
    if model.max_spend is not None or not same_endpoint:
        return model
    strictest = min(same_endpoint, key=lambda other: other.max_spend or 0)
    return model.model_copy(update={"max_spend": strictest.max_spend, "price": model.price or strictest.price})


def check_price(document: Document, place: Place, model: Model) -> None:
    """Raise an error if the model's price lacks what its other settings need."""
    price = model.price
    if price and price.lacks_throughput and model.backend_info.remote:
        problem = "an endpoint's throughput is not measured. Add `input_per_second` and `output_per_second`"
        raise document.error((*place, "price"), f"{problem}: the tokens that one machine serves at full load.")
    if model.max_spend is not None and not price:
        raise document.error((*place, "max_spend"), "it needs the model's `price`. Add that.")
    if model.max_spend is not None and price and price.per_hour:
        raise document.error((*place, "max_spend"), "it caps calls, and this `price` is by the hour. Remove it.")
    if model.cache_hit_rate is not None and not (price and price.cached_input is not None):
        raise document.error((*place, "cache_hit_rate"), "it needs `cached_input` in the model's `price`. Add that.")


def check_sweeps(document: Document, models: Mapping[str, Model], cells: Sequence[Cell]) -> None:
    """Raise an error if an endpoint would ignore a cell's settings, or get the same requests for two cells."""
    for name, model in models.items():
        if not model.backend_info.remote:
            continue
        place = ("models", name)
        model_cells = [cell for cell in cells if cell.model == name]
        _check_fields(document, place, model, model_cells)
        sweeps: dict[object, list[Cell]] = {}
        for cell in model_cells:
            fixed = {key: value for key, value in cell.variant.settings.items() if key != "temperature"}
            in_common = (cell.benchmark, cell.variant.strategy, *sorted(fixed.items()))
            sweeps.setdefault(in_common, []).append(cell)
        for sweep in sweeps.values():
            _check_sweep(document, place, model, sweep)


def _check_fields(document: Document, place: Place, model: Model, cells: Sequence[Cell]) -> None:
    """Raise an error if `extra_body` would undo the study."""
    for field, reason in _RESERVED_FIELDS.items():
        if model.extra_body.get(field):
            raise document.error((*place, "extra_body", field), f"{reason}. Remove it.")
    if model.service_tier and "service_tier" in model.extra_body:
        raise document.error((*place, "extra_body", "service_tier"), "the model has its own. Remove one of the two.")
    if model.extra_body.get("seed") is not None and any(cell.seeds > 1 for cell in cells):
        problem = "every one of the study's `repeats` would be sent this seed. Remove one of the two."
        raise document.error((*place, "extra_body", "seed"), problem)
    votes = [cell.variant.name for cell in cells if cell.variant.p > 1]
    fixes_the_reply = {
        "seed": model.extra_body.get("seed") is not None,
        "temperature": model.extra_body.get("temperature") == 0,
    }
    for field, is_fixed in fixes_the_reply.items():
        if votes and is_fixed:
            problem = f"every chain of {votes[0]} would be sent this, and get the same reply. Remove it."
            raise document.error((*place, "extra_body", field), problem)


def _check_sweep(document: Document, place: Place, model: Model, cells: Sequence[Cell]) -> None:
    """Raise an error unless the provider can honour each cell and tell any two apart.

    The cells differ only in temperature and thinking.
    """
    sent = [(cell.variant, _fields_sent(document, place, model, cell)) for cell in cells]
    provider = provider_of(model.provider, str(model.base_url))
    for (first, first_fields), (second, second_fields) in combinations(sent, 2):
        swept = [name for name, value in _sampling(first).items() if value != _sampling(second)[name]]
        if swept == ["temperature"] and provider.thinking_fixes_temperature and first.think != 0:
            raise document.error(
                place,
                f"this provider ignores `temperature` while the model thinks, so {first.name} and {second.name} "
                "would not differ. Give them `think: off`, or remove one.",
            )
        if not swept or first_fields != second_fields:
            continue
        same = f"{first.name} and {second.name} would send the same requests"
        if "temperature" in swept:
            raise document.error((*place, "extra_body", "temperature"), f"it undoes the sweep: {same}. Remove it.")
        raise document.error(
            place,
            f"{same}, as another field stands where their `{swept[0]}` goes. Vary only one of `think` and `effort`, "
            "and check the model's `thinking_args` and `extra_body`.",
        )


def _sampling(variant: Variant) -> dict[str, Any]:
    return {"temperature": variant.settings.get("temperature", 0.0), "think": variant.think, "effort": variant.effort}


def _fields_sent(document: Document, place: Place, model: Model, cell: Cell) -> dict[str, Any]:
    """Return the fields of the cell's requests. Raises an error if the provider is known not to honour them."""
    temperature, think, effort = _sampling(cell.variant).values()
    request = Request(
        model={},
        messages=(),
        max_tokens=model.max_tokens,
        stops=cell.stops,
        temperature=temperature or model.temperature or 0.0,
        top_k=model.top_k,
        repetition_penalty=model.repetition_penalty,
        thinking=think,
        effort=effort,
        output_format=cell.variant.output_format,
        logprobs=cell.variant.definition.weighs_votes,
    )
    try:
        return Parameters(model).body(request).fields
    except BigotokError as error:
        raise document.error(place, f"for {cell.variant.name}, {error}") from error
