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
    subtasks = defaultdict(list)
    for item in items:
        subtasks[item.subtask].append(item.id)
    place = {}
    for subtask, ids in subtasks.items():
        offset = seed_from(seed, "offset", subtask) / 2**63
        for rank, item_id in enumerate(sorted(ids, key=lambda i: seed_from(seed, i))):
            place[item_id] = (rank + offset) / len(ids)
    chosen = set(sorted(place, key=place.__getitem__)[:limit])
    return [item for item in items if item.id in chosen]
