"""The study's own forms of the paper's Tables 8 and 9, from its manifest and its calls."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bigotok.analysis.summary import Summary, rows_of
from bigotok.analysis.summary_row import SummaryRow
from bigotok.errors import LeftOutError
from bigotok.files import parquet
from bigotok.files.paths import Paths
from bigotok.report.claims import manifest_of
from bigotok.report.references import BENCHMARK_FACTS
from bigotok.report.titles import benchmark_title

HASH_CHARS = 12


def manifest_of_run(paths: Paths | None) -> dict[str, Any]:
    """Return the manifest of results that bigotok generated. Raises a `LeftOutError` for any others."""
    manifest = manifest_of(paths)
    if "strategies" not in manifest:
        raise LeftOutError("it needs a run")
    return manifest


def as_sent(paths: Paths, cells: Iterable[SummaryRow], column: str) -> list[float]:
    """Return the different values that a column has in these cells' calls."""
    values = np.concatenate([parquet.floats(parquet.read(paths.calls(cell.id), [column])[0], column) for cell in cells])
    return sorted(set(values[~np.isnan(values)].round(6).tolist()))


def listed(values: Iterable[float]) -> str:
    return " or ".join(f"{value:.10g}" for value in values)


def revision_of(model: dict[str, Any]) -> str:
    revision = str(model.get("revision") or "unpinned")
    return revision[:HASH_CHARS] if len(revision) >= 40 else revision


def models(summary: Summary, paths: Paths | None) -> pd.DataFrame:
    manifest = manifest_of_run(paths)
    assert paths is not None
    rows = []
    for name, frame in summary.frame.groupby("model", sort=False):
        cells = rows_of(frame)
        model = manifest["models"][name]
        engines = {engine for cell in cells for engine in manifest["cells"][cell.id]["engines"] if engine}
        context = model["settings"].get("context") or model["settings"].get("max_context")
        rows.append(
            {
                "model": name,
                "id": cells[0].model_id,
                "revision": revision_of(model),
                "engine": "; ".join(sorted(engines)),
                "precision": model.get("dtype"),
                "max_context": context and str(context),
                "max_tokens": listed(as_sent(paths, cells, "max_tokens")),
                "temperature": listed(as_sent(paths, cells, "temperature")) or "the server's",
            }
        )
    return pd.DataFrame(rows)


def benchmarks(summary: Summary, paths: Paths | None) -> pd.DataFrame:
    manifest = manifest_of_run(paths)
    rows = []
    for name, cells in summary.frame.groupby("benchmark", sort=False):
        benchmark = manifest["benchmarks"][name]
        settings = benchmark["settings"]
        facts = BENCHMARK_FACTS.get(benchmark["task"])
        ks = sorted(set(cells.k) - {0})
        exemplars = facts.exemplars if facts else "rows of the same source"
        rows.append(
            {
                "benchmark": benchmark_title(str(name)),
                "source": source_of(benchmark),
                "split": facts.split if facts else settings.get("split"),
                "exemplars": exemplars if ks else "none",
                "k": listed(ks) or None,
                "n_items": f"{cells.n_items.max():,.0f} of {benchmark['n_items']:,}",
                "scorer": ", ".join(cells.scorer.dropna().unique()),
            }
        )
    return pd.DataFrame(rows)


def source_of(benchmark: dict[str, Any]) -> str:
    """Return where a benchmark was read from, without the folders of a local path."""
    path = benchmark["settings"].get("path")
    if not path:
        return str(benchmark["source"])
    return "a local copy" if benchmark["task"] in BENCHMARK_FACTS else Path(path).name
