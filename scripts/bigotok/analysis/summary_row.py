"""One cell's row of the summary. A GPU job may build one, so this module does not import pandas."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import isnan, nan
from typing import Annotated, Any, Self

from bigotok.big_o.variables import variables_of
from bigotok.calls.prices import HOURLY_KEYS, Price
from bigotok.strategies import STRATEGIES
from bigotok.study.variant import read_settings, setting_in_name

# The types of the numeric columns. Each carries the largest value that a table may give it.
Amount = Annotated[float, 1e12]
Percent = Annotated[float, 100.0]
Whole = Annotated[int, 1e12]
_NUMERIC_SETTING = r"(\w+)=(-?[\d.]+(?:e-?\d+)?)"  # k=3, think=-1 or temperature=1e-05


@dataclass
class SummaryRow:
    """The columns of summary.csv (docs/file-formats.md). The first twelve are those of the paper's Table 6."""

    model: str
    benchmark: str
    strategy: str
    k: Whole = 0
    p: Whole = 1
    n_items: Amount = nan
    tokens_in: Amount = nan
    tokens_out: Amount = nan
    tokens_total: Amount = nan
    accuracy: Percent = nan
    stderr: Percent = nan
    average_tc: float = nan
    average_tc_note: str | None = None
    chance: Percent = nan
    calls: Amount = nan
    tokens_in_once: Amount = nan
    tokens_reasoning: Amount = nan
    cost_usd: Amount = nan
    unparsed: Percent = nan
    cut_off: Percent = nan
    looped: Percent = nan
    loop_tokens_saved: Amount = nan
    marked: Percent = nan
    protocol: str | None = None
    scoring: str | None = None
    unit: str | None = None
    filter: str | None = None
    stderr_method: str | None = None
    base: str = ""
    settings: str | None = None
    formula: str | None = None
    k_by_length: Amount = nan
    model_id: str | None = None
    price_input: Amount = nan
    price_output: Amount = nan
    price_cached_input: Amount = nan
    price_reasoning: Amount = nan
    warning: str | None = None
    scorer: str | None = None
    left_out: Amount = nan
    left_out_why: str | None = None
    cut_off_thinking: Percent = nan
    dropped: str | None = None
    repeats: Whole = 1
    accuracy_min: Percent = nan
    accuracy_max: Percent = nan
    latency_p50: Amount = nan
    latency_p95: Amount = nan
    mvio: Amount = nan
    mvio_method: str | None = None
    exemplar_tokens: Amount = nan
    judge_calls: Amount = nan
    judge_tokens: Amount = nan
    judge_cost_usd: Amount = nan
    price_cache_write: Amount = nan
    hosts: str | None = None
    billed_usd: Amount = nan
    judge_trial: str | None = None
    near_misses: Percent = nan
    near_miss_note: str | None = None
    answer_from: str | None = None
    active_parameters: Amount = nan
    flops: Annotated[float, 1e30] = nan
    max_k: Amount = nan
    clusters: Amount = nan
    failed: Percent = nan
    unknown: Percent = nan
    default_cap: Amount = nan
    served_models: str | None = None
    judge_fault: str | None = None
    partly_right: Percent = nan
    cached: Percent = nan
    usual_hits: str | None = None
    spent_usd: Amount = nan
    price_per_hour: Amount = nan
    price_input_per_second: Amount = nan
    price_output_per_second: Amount = nan
    price_cache_hit_rate: Annotated[float, 1.0] = nan
    variations: Whole = 1
    title: str | None = None
    model_title: str | None = None
    coverage: str | None = None

    @classmethod
    def of(cls, labels: Mapping[str, Any]) -> Self:
        """Make the row that has these values, such as those of a cell's stamp. None stands for one that is unknown."""
        return cls(**{name: value for name, value in labels.items() if value is not None and name in COLUMNS})

    @property
    def id(self) -> str:
        return f"{self.model}/{self.benchmark}/{self.strategy}"

    @property
    def is_logged(self) -> bool:
        """Whether it is production's own cell, whose replies are in a log."""
        return self.strategy == "logged" and bool(self.coverage)

    @property
    def is_hosted(self) -> bool:
        return self.price_per_hour > 0

    @property
    def price(self) -> Price | None:
        parts = {name: getattr(self, f"price_{name}") for name in Price.model_fields}
        stated = {name: value for name, value in parts.items() if not isnan(value)}
        if not self.is_hosted:
            by_token = {name: value for name, value in stated.items() if name not in HOURLY_KEYS}
            return Price(**by_token) if {"input", "output"} <= set(stated) else None
        if not all(stated.get(name) for name in HOURLY_KEYS):
            return Price(per_hour=self.price_per_hour)
        by_hour = {name: value for name, value in stated.items() if name in (*HOURLY_KEYS, "cache_hit_rate")}
        return Price(**by_hour, cached_input=0 if self.price_cached_input == 0 else None)

    @price.setter
    def price(self, price: Price | None) -> None:
        if not price:
            return
        for name, value in price.model_dump(exclude_none=True).items():
            setattr(self, f"price_{name}", value)

    @property
    def setting_values(self) -> dict[str, float]:
        """The numbers in `settings`, by name."""
        return {name: float(value) for name, value in re.findall(_NUMERIC_SETTING, self.settings or "")}

    @property
    def point(self) -> dict[str, float]:
        """The values of the variables in the strategy's formula."""
        values = self.setting_values | {"k": self.k, "p": self.p}
        return {name: values[name] for name in variables_of(self.formula or "", values)}

    @property
    def chosen(self) -> dict[str, str]:
        """The settings that the study chose and did not leave to their defaults, in the order of the name.

        Those are the ones that were appended to the base. The base is a user's text, and says nothing of settings.
        """
        settings = read_settings(self.settings or "") | {"k": str(self.k), "p": str(self.p)}
        appended = f"{self.strategy.removeprefix(self.base)}_"
        places = {key: appended.find(f"{setting_in_name(key, value)}_") for key, value in settings.items()}
        if self.pool != self.strategy:
            places["p"] = 0
        return {key: settings[key] for key in sorted(places, key=places.__getitem__) if places[key] >= 0}

    @property
    def series(self) -> str:
        """The strategy's name without its k: `cot_sc5_k2` is in the series `cot_sc5`."""
        return self._without(self.strategy, "k")

    @property
    def pool(self) -> str:
        """The strategy's name without its p, which is equal for votes over the same chains: `cot_sc_k2`."""
        base_with_p = f"{self.base}{self.p}"
        if self.strategy == base_with_p or self.strategy.startswith(f"{base_with_p}_"):
            return self.base + self.strategy.removeprefix(base_with_p)
        return self.strategy

    @property
    def kind(self) -> str:
        """The strategy's name without the values of its variables. Cells of one kind have one formula."""
        name = self.pool
        for variable in self.point:
            name = self._without(name, variable, "_budget" if variable == "think" else "")
        built_in = STRATEGIES.get(self.base)
        if built_in and built_in.is_single_call and "p" in self.setting_values:
            name = name.replace(self.base, f"{self.base}_vote", 1)
        return name

    def _without(self, name: str, setting: str, replacement: str = "") -> str:
        """Take a chosen setting out of the part of the name that follows the base."""
        if setting not in self.chosen:
            return name
        appended = name.removeprefix(self.base)
        part = setting_in_name(setting, self.chosen[setting])
        shortened = f"{appended}_".replace(f"{part}_", f"{replacement}_", 1).removesuffix("_")
        return name.removesuffix(appended) + shortened


COLUMNS = [field.name for field in fields(SummaryRow)]
MAXIMA = {field.name: limit for field in fields(SummaryRow) for limit in getattr(field.type, "__metadata__", ())}
