"""A results folder made in this process, from a scripted back end."""

import base64
import gzip
import json

from bigotok.analysis.aggregate import summarise
from bigotok.files import parquet
from bigotok.files.csv_writer import write_csv
from bigotok.files.paths import Paths
from bigotok.generation import call_table
from bigotok.report.manifest import write_manifest
from bigotok.scoring import outliers
from bigotok.scoring.cell import write_cell


def write_results(pipeline, folder):
    """As far as the summary and the manifest."""
    paths = Paths(folder)
    study = pipeline.study
    for cell in study.cells.values():
        name = cell.variant.name, cell.benchmark
        parquet.write(paths.calls(cell.id), pipeline.call_batches(*name), call_table.SCHEMA, "calls", {})
        stamp = {"fingerprint": "", "labels": cell.labels(), "method": study.method.model_dump()}
        write_cell(paths.cell(cell.id), pipeline.scored_table(*name), stamp)
        marked = outliers.mark(parquet.read(paths.calls(cell.id))[0])
        parquet.write(paths.filtered(cell.id), marked, outliers.SCHEMA, "filtered", {})
    write_csv(
        paths.summary, summarise([(paths.cell(c), paths.filtered(c)) for c in study.cells], study.model_prices)[0]
    )
    write_manifest(paths, {"study": "t"})
    return paths


def gold_of(pipeline):
    """A function from a request to its item's right answer."""
    golds = {item.question: item.gold for dataset in pipeline.job.datasets.values() for item in dataset.items}
    return lambda request: golds[request.messages[0]["content"].rpartition("Q: ")[2].partition("\nA:")[0]]


def unpacked(text):
    """What `packed` was given."""
    return json.loads(gzip.decompress(base64.b64decode(text)))
