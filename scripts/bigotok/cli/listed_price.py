"""Today's price of a model, for `bigotok init`, from the data that ships with genai-prices."""

import datetime
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import genai_prices
from genai_prices.types import PriceCalculation, TieredPrices

_PRICE_KEYS = {  # a study's name for each rate, and genai-prices' name
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "reasoning": "output_reasoning_mtok",
}


class ListedPrice(NamedTuple):
    """A price for the study that `bigotok init` writes, and the comment that goes beside it."""

    entry: str  # as a study writes it
    source: str  # whose price it is and when, with its limits
    is_for_address: bool  # otherwise it is the maker's, and the server may charge anything


def listed_price(model: str, base_url: str) -> ListedPrice | None:
    """Return the model's price at this address, or else its maker's. Returns None if neither is listed."""
    now = datetime.datetime.now(datetime.UTC)
    at_address = _look_up(model, base_url, now)
    listing = at_address or _look_up(model, None, now)
    if not listing:
        return None
    rates, caveats = _highest_rates(listing, now)
    if not {"input", "output"} <= set(rates):
        return None
    if not at_address:
        caveats.append("Use it only if your server charges the same.")
    entry = ", ".join(f"{name}: {rate.normalize():f}" for name, rate in rates.items())
    source = f"{listing.provider.name}'s price on {now.date()}, from genai-prices {genai_prices.__version__}."
    return ListedPrice("{" + entry + "}", " ".join([source, *caveats]), is_for_address=bool(at_address))


def _highest_rates(listing: PriceCalculation, now: datetime.datetime) -> tuple[dict[str, Decimal], list[str]]:
    """Return each base rate at the day's dearest hour, and a sentence for each way in which a bill may differ."""
    hourly_prices = [vars(listing.model.get_prices(now.replace(hour=hour))) for hour in range(24)]
    rates = {}
    caveats = {}
    for name, key in _PRICE_KEYS.items():
        hourly_rates = [prices[key] for prices in hourly_prices if prices.get(key) is not None]
        if not hourly_rates:
            continue
        base_rates = {rate.base if isinstance(rate, TieredPrices) else rate for rate in hourly_rates}
        rates[name] = max(base_rates)
        if len(base_rates) > 1:
            caveats["hours"] = "Some hours of the day cost less."
        first = hourly_rates[0]
        if isinstance(first, TieredPrices) and first.tiers:
            caveats["tiers"] = f"Prompts of over {first.tiers[0].start:,} tokens cost more."
    return rates, list(caveats.values())


def _look_up(model: str, base_url: str | None, now: datetime.datetime) -> PriceCalculation | None:
    with suppress(LookupError):
        usage = genai_prices.Usage(input_tokens=0, output_tokens=0)
        return genai_prices.calc_price(usage, model, provider_api_url=base_url, genai_request_timestamp=now)
    return None
