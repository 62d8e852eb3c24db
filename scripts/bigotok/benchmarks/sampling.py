"""The seeded sample that `limit` takes."""

from collections import defaultdict
from collections.abc import Sequence

from bigotok.benchmarks.dataset import Item
from bigotok.files.hashing import seed_from


def stratified_sample(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """Sample `limit` items, in file order and with subtasks in proportion. A larger sample contains a smaller.

    Each subtask is shuffled and spread evenly over [0, 1) from a random offset. The sample is the
    start of that one merged order.
    """
    if limit is None or limit >= len(items):
        return list(items)
    ids_by_subtask = defaultdict(list)
    for item in items:
        ids_by_subtask[item.subtask].append(item.id)
    points = {}  # each item's, in [0, 1)
    for subtask, ids in ids_by_subtask.items():
        offset = seed_from(seed, "offset", subtask) / 2**63
        shuffled_ids = sorted(ids, key=lambda item_id: seed_from(seed, item_id))
        for rank, item_id in enumerate(shuffled_ids):
            points[item_id] = (rank + offset) / len(ids)
    merged_order = sorted(points, key=points.__getitem__)
    chosen = set(merged_order[:limit])
    return [item for item in items if item.id in chosen]
