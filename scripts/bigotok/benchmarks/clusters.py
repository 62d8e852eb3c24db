"""Clusters: the sets of items that are not independent of one another, in which evidence is counted."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from bigotok.benchmarks.dataset import Item


def clusters(items: Sequence[Item]) -> dict[str, str]:
    """Return each item's cluster, by the item's id. Items with the same prompt or the same group are in one."""
    traits: dict[str, list[Hashable]] = {}
    for item in items:
        prompt = item.history, item.question, item.choices, tuple((item.variables or {}).items())
        traits[item.id] = [prompt] if item.group is None else [prompt, item.group]
    return joined_by(traits)


def joined_by(traits: Mapping[str, Iterable[Hashable]]) -> dict[str, str]:
    """Join the items that share a trait, directly or through others. A cluster is named for the lowest id in it."""
    parents = {item_id: item_id for item_id in traits}

    def root_of(item_id: str) -> str:
        while parents[item_id] != item_id:
            parents[item_id] = parents[parents[item_id]]
            item_id = parents[item_id]
        return item_id

    first_with_trait: dict[Hashable, str] = {}
    for item_id, item_traits in traits.items():
        for trait in item_traits:
            lower, higher = sorted([root_of(item_id), root_of(first_with_trait.setdefault(trait, item_id))])
            parents[higher] = lower
    return {item_id: root_of(item_id) for item_id in traits}
