"""Loading a benchmark, and checking that its gold answers score right."""

import logging

from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.files.user_reads import files_read
from bigotok.scoring import self_check
from bigotok.workflow.context import Context
from bigotok.workflow.prepared import read_dataset

log = logging.getLogger(__name__)


def prepare_benchmark(context: Context) -> None:
    """Write the benchmark's items and exemplars."""
    name = context.benchmark
    benchmark = context.study.benchmarks[name]
    origin = Origin.of(context.fingerprint, context.paths, benchmark.local_files())  # first, so that any edit is seen
    dataset = benchmark.dataset(context.study.seed, context.grid.exemplars(name))
    if context.scorer.file and (rows := benchmark.rows()):  # a user's scorer may read any column
        dataset = dataset.with_items(item.model_copy(update={"row": rows[item.id]}) for item in dataset.items)
    for warning in dataset.provenance.warnings:
        log.warning("%s: %s.", name, warning)
    log.info("%s: %d items, from %s.", name, len(dataset.items), dataset.provenance.source)
    stamped.write(context.paths.benchmark(name), dataset, origin)


def check_golds(context: Context) -> None:
    """Write the record of the check. A judge is not asked, and golds that a cell is yet to give are not checked."""
    name = context.benchmark
    doubts = []
    if not context.study.reference_of(name):
        doubts = self_check.check_golds(name, read_dataset(context.paths, name).items, context.scorer)
    for doubt in doubts:
        log.warning("%s: %s.", name, doubt)
    origin = Origin.of(context.fingerprint, context.paths, files_read() if context.scorer.file else [])
    stamped.write(context.paths.gold_check(name), self_check.GoldCheck(warnings=doubts), origin)
