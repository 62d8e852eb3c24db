"""`bigotok import`: the whole analysis of another tool's results, with no generation."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from bigotok.analysis.summary import frame_of
from bigotok.calls.prices import read_prices
from bigotok.cli.out_folder import Prices, claim, write_report
from bigotok.errors import BigotokError
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import CELL, DEFAULT_PRICES, folder_name
from bigotok.importers.cells import count_tokens, write_cell
from bigotok.importers.imported import ImportedCell
from bigotok.importers.scoring import score_unscored
from bigotok.importers.sources import read_source
from bigotok.report.manifest import describe_tables, write_manifest


def command(
    sources: Annotated[
        list[str], typer.Argument(metavar="[STRATEGY=]PATH...", help="Logs, folders of them, or per-item tables.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("results/imported"),
    model: Annotated[str | None, typer.Option(help="One name for the model of every source.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="One name for the benchmark of every source.")] = None,
    tokenizer: Annotated[str | None, typer.Option(help="Counts the text where a log has no token counts.")] = None,
    filter: Annotated[str | None, typer.Option(help="Which of lm-eval's filters.")] = None,
    metric: Annotated[str | None, typer.Option(help="Which of lm-eval's metrics, or of Inspect's scorers.")] = None,
    prices: Prices = None,
) -> None:
    price_list = read_prices(prices := prices or DEFAULT_PRICES)
    cells = [cell for source in sources for cell in read_source(source, filter, metric)]
    for cell in cells:
        if twice := [name for name, count in Counter(r.id for r in cell.results).items() if count > 1]:
            raise BigotokError(
                f"{cell.files[0]}: {cell.strategy} has the item '{twice[0]}' twice. Keep one row for it."
            )
        score_unscored(cell)
    measure, counted = count_tokens(cells, tokenizer)
    files = list(dict.fromkeys(file for cell in cells for file in cell.files))
    paths, rows, described = claim(out, files, unless_it_holds="prepared"), [], []
    for cell, labels, tokens in zip(cells, _labels(cells, model, benchmark), counted, strict=True):
        rows.append(write_cell(paths, labels, cell, measure, price_list.find(labels["model"], labels["model_id"])))
        described.append(f"{rows[-1].id}: {len(cell.results)} items. Scores: {cell.scored_by}. Tokens: {tokens}.")
        print(described[-1] + "".join(f"\n  Note: {note}." for note in cell.notes))
    write_csv(paths.summary, frame_of(rows))
    write_manifest(paths, describe_tables(out.resolve().name, files) | {"imported": described})
    write_report(paths, prices, has_cells=True)
    print(f"\n{paths.closing.read_text('utf-8')}")


def _labels(cells: Sequence[ImportedCell], model: str | None, benchmark: str | None) -> Iterator[dict[str, Any]]:
    """Each cell's identifying columns, with names that can be folders. A second run of one cell gets `_run2`."""
    seen = Counter[str]()
    for cell in cells:
        names = {"model": _short(model or cell.model), "benchmark": benchmark or cell.benchmark}
        labels = {key: folder_name(name, "unnamed") for key, name in (names | {"strategy": cell.strategy}).items()}
        seen[name := CELL.format(**labels).lower()] += 1
        labels["strategy"] += f"_run{seen[name]}" * (seen[name] > 1)
        yield labels | {"k": cell.k, "p": cell.p, "model_id": model or cell.model, "base": "imported"}


def _short(model: str) -> str:
    """The model's name without its publisher, also where it is a folder of the hub's cache."""
    cached = re.search(r"models--[^/]*--([^/]+)/snapshots/", model)
    return cached[1] if cached else model.rstrip("/").rpartition("/")[2]
