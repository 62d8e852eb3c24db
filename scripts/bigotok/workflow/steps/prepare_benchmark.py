"""Loading a benchmark, and checking that its gold answers score right."""

import logging
from typing import Any

from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.files.paths import Paths
from bigotok.files.user_reads import files_read
from bigotok.scoring import ScorerChoice
from bigotok.scoring.self_check import GoldCheck, check_golds

log = logging.getLogger(__name__)


def prepare_benchmark(
    *,
    paths: Paths,
    name: str,
    task: str,
    settings: dict[str, Any],
    seed: int,
    exemplars: int,
    scorer: ScorerChoice,
    fingerprint: str,
    check_fingerprint: str,
) -> None:
    """Write the benchmark, and the record of its check. A judge is not asked."""
    benchmark = BENCHMARKS[task](**settings)
    origin = Origin.of(fingerprint, paths, benchmark.local_files())  # first, so that any later edit is seen
    dataset = benchmark.dataset(seed, exemplars)
    rows = benchmark.rows() if scorer.file else None  # a user's scorer may read any column
    if rows:
        dataset = dataset.with_items(item.model_copy(update={"row": rows[item.id]}) for item in dataset.items)
    doubts = [] if benchmark.reference() else check_golds(name, dataset.items, scorer)
    for warning in (*dataset.provenance.warnings, *doubts):
        log.warning("%s: %s.", name, warning)
    log.info("%s: %d items, from %s.", name, len(dataset.items), dataset.provenance.source)
    stamped.write(paths.benchmark(name), dataset, origin)
    check_origin = Origin.of(check_fingerprint, paths, files_read())
    stamped.write(paths.gold_check(name), GoldCheck(warnings=doubts), check_origin)
