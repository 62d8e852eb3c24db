"""`bigotok init` for a log: a study that sets one model against production."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bigotok.benchmarks.log.benchmark import PRODUCTION, LogBenchmark
from bigotok.benchmarks.log.lines import open_log
from bigotok.benchmarks.log.sample import sample_of
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.cli.listed_price import listed_price
from bigotok.files.paths import folder_name


def log_fields(files: Sequence[Path], out: Path, base_url: str, per_month: float | None) -> dict[str, Any]:
    """Read the log, and return the template's fields for it. Of several models, the most called is production."""
    with open_log(files) as log:
        _, census = sample_of(log, 1, 1, None)
        logged_model = next((name for name, _ in census.models.most_common(1)), None)
        has_several = len(census.models) > 1
        if has_several:
            _, census = sample_of(log, 1, 1, logged_model)
    LogBenchmark(log=tuple(files), model=logged_model).require_one_model(census)
    name = folder_name(files[0].name.partition(".")[0], "traffic")
    paths = [os.path.relpath(file.resolve(), out.resolve().parent) for file in files]
    return {
        "name": "traffic" if name in BENCHMARKS else name,
        "log": paths if len(paths) > 1 else paths[0],
        "production": PRODUCTION,
        "logged_model": logged_model,
        "has_several": has_several,
        "logged_price": listed_price(str(logged_model), base_url),
        "per_month": round(per_month) if per_month else census.per_month,
        "is_logs_rate": not per_month,
        "calls": census.usable,
        "limit": LogBenchmark.size,
        "coverage": census.describe(),
    }


def describe_log(fields: dict[str, Any], out: Path) -> str:
    """Say what was read, and what the user must still fill in."""
    sampled = min(fields["calls"], fields["limit"])
    lines = [f"Wrote {out}: {sampled:,} calls to {fields['logged_model']} will be replayed.", fields["coverage"]]
    if not fields["logged_price"]:
        lines.append(f"No price is listed for {fields['logged_model']}. Fill in its `price` in the study.")
    if not (fields["price"] and fields["price"].is_for_address):
        lines.append(f"No price is listed for {fields['model']} at this address. Fill in its `price` in the study.")
    if not fields["per_month"]:
        lines.append("The log does not show a day of traffic. For a saving a month, fill in the goal's `per_month`.")
    return "\n".join(lines)
