"""Clusters of items that are not independent."""

import random
from collections import defaultdict

import pytest

from bigotok.benchmarks.clusters import clusters, joined_by
from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.benchmarks.dataset import Item, Turn
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError

READING = "id,passage,question,answer\na,Oaks,Tall?,1\nb,Oaks,Old?,2\nc,Elms,Tall?,3\nd,Firs,Green?,4\n"


def members(cluster_of):
    by_cluster = defaultdict(set)
    for item_id, cluster in cluster_of.items():
        by_cluster[cluster].add(item_id)
    return sorted(map(sorted, by_cluster.values()))


def items_of(folder, text, **keys):
    file = folder / "t.csv"
    file.write_text(text)
    return CustomBenchmark(path=file, exemplars=0, **keys).load(1, 0).items


@pytest.mark.parametrize("seed", range(20))
def test_items_are_joined_exactly_if_a_chain_of_shared_traits_links_them(seed):
    rng = random.Random(seed)
    traits = {f"{number:02}": rng.sample(range(40), rng.randint(0, 2)) for number in rng.sample(range(30), 30)}
    for item_id, cluster in joined_by(traits).items():
        linked = {item_id}
        for _ in traits:
            shared = {trait for member in linked for trait in traits[member]}
            linked |= {other for other in traits if shared & set(traits[other])}
        assert cluster == min(linked)


@pytest.mark.parametrize(
    ("difference", "is_joined"),
    [
        ({"gold": "2"}, True),
        ({"subtask": "other"}, True),
        ({"question": "Why?"}, False),
        ({"choices": ("1", "2")}, False),
        ({"history": (Turn("system", "Be brief."),)}, False),
        ({"variables": {"tier": "gold"}}, False),
    ],
)
def test_items_are_one_cluster_if_the_model_is_asked_the_same(difference, is_joined):
    item = Item(id="a", subtask="all", position=0, question="How many?", gold="1", kind="number")
    other = item.model_copy(update={"id": "b", **difference})
    assert clusters([item, other]) == {"a": "a", "b": "a" if is_joined else "b"}


def test_a_group_joins_rows_and_its_column_is_still_shown(tmp_path):
    grouped = items_of(tmp_path, READING, group="Passage")
    assert members(clusters(grouped)) == [["a", "b"], ["c"], ["d"]]
    assert "Oaks" in grouped[0].question
    assert tuple(item.model_copy(update={"group": None}) for item in grouped) == items_of(tmp_path, READING)


def test_a_shared_prompt_joins_two_groups(tmp_path):
    items = items_of(tmp_path, READING.replace("Tall?,3", "Tall?,1"), group="passage", question="question")
    assert members(clusters(items)) == [["a", "b", "c"], ["d"]]


def test_a_missing_group_column_is_named_with_those_that_there_are(tmp_path):
    with pytest.raises(BigotokError, match=r"no column is named 'story'. It has: .*passage"):
        items_of(tmp_path, READING, group="story")


def test_an_empty_group_is_refused_with_its_line(tmp_path):
    with pytest.raises(BigotokError, match=r"t\.csv.*3: 'passage' is empty, and `group` names it"):
        items_of(tmp_path, READING.replace("b,Oaks", "b,"), group="passage")


@pytest.mark.parametrize("task", ["arithmetic", "whereabouts"])
def test_every_generated_item_stands_alone(task):
    items = BENCHMARKS[task]().load(1, 0).items
    assert clusters(items) == {item.id: item.id for item in items}
