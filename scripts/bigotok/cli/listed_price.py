"""Today's price of a model, for `bigotok init`, from the data that ships with genai-prices."""

import datetime
from contextlib import suppress
from typing import NamedTuple

import genai_prices
from genai_prices.types import PriceCalculation, TieredPrices

_PRICE_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "reasoning": "output_reasoning_mtok",
}


class ListedPrice(NamedTuple):
    entry: str  # as a study writes it
    source: str  # whose price it is and when, with its limits


def listed_price(model: str, base_url: str) -> ListedPrice | None:
    """The price at this address, or else that of the model's maker. None if neither is listed."""
    now = datetime.datetime.now(datetime.UTC)
    at_address = _look_up(model, base_url, now)
    if not (listing := at_address or _look_up(model, None, now)):
        return None
    by_hour = [listing.model.get_prices(now.replace(hour=hour)) for hour in range(24)]
    rates = {}
    limits = {}
    for name, key in _PRICE_KEYS.items():
        listed = [rate for prices in by_hour if (rate := vars(prices).get(key)) is not None]
        base_rates = {rate.base if isinstance(rate, TieredPrices) else rate for rate in listed}
        if base_rates:
            rates[name] = max(base_rates)
        if len(base_rates) > 1:
            limits["hours"] = "Some hours of the day cost less."
        if listed and isinstance(listed[0], TieredPrices) and listed[0].tiers:
            limits["tiers"] = f"Prompts of over {listed[0].tiers[0].start:,} tokens cost more."
    if not {"input", "output"} <= set(rates):
        return None
    if not at_address:
        limits["address"] = "Your server may charge otherwise."
    entry = ", ".join(f"{name}: {rate.normalize():f}" for name, rate in rates.items())
    source = f"{listing.provider.name}'s price on {now.date()}, from genai-prices {genai_prices.__version__}."
    return ListedPrice(f"{{{entry}}}", " ".join([source, *limits.values()]))


def _look_up(model: str, base_url: str | None, now: datetime.datetime) -> PriceCalculation | None:
    with suppress(LookupError):
        usage = genai_prices.Usage(input_tokens=0, output_tokens=0)
        return genai_prices.calc_price(usage, model, provider_api_url=base_url, genai_request_timestamp=now)
    return None
