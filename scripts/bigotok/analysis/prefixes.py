"""How much of each prompt a cell has sent before, in characters."""

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bigotok.calls.caching import prompt_text
from bigotok.files import parquet


class Prefixes(NamedTuple):
    """The lengths of each call's prompt, and of the beginning that it could read from a cache."""

    whole: np.ndarray
    shared: np.ndarray


def prefixes_of(calls: pa.Table, clusters: np.ndarray) -> Prefixes:
    """Measure what each prompt shares with those of other clusters, or with the earlier calls of its own.

    `clusters` has each call's. New clusters keep coming in production, so the first call of one pays for what only
    that cluster has, such as its passage.
    """
    encoded = calls["messages"].fill_null("[]").combine_chunks().dictionary_encode()
    distinct_texts = [prompt_text(json.loads(messages)) for messages in encoded.dictionary.to_pylist()]
    texts = [distinct_texts[index] for index in encoded.indices.to_pylist()]
    prompts = list(zip(texts, clusters.tolist(), strict=True))
    in_order = sorted(set(prompts))
    with_earlier = _shared_with_other_clusters(in_order)
    with_later = _shared_with_other_clusters(in_order[::-1])

    repeats = np.nan_to_num(parquet.floats(calls, "repeat")).tolist()
    is_resent = (parquet.floats(calls, "repeats_prompt") == 1).tolist()
    sent: dict[tuple[int, float], list[str]] = defaultdict(list)
    shared = []
    for prompt, repeat, resent in zip(prompts, repeats, is_resent, strict=True):
        text, cluster = prompt
        with_own = len(text) if resent else _add_sorted(sent[cluster, repeat], text)
        shared.append(max(with_own, with_earlier[prompt], with_later[prompt]))
    return Prefixes(np.array(list(map(len, texts)), float), np.array(shared, float))


def _shared_with_other_clusters(prompts: Sequence[tuple[str, int]]) -> dict[tuple[str, int], int]:
    """Return what each of these sorted prompts shares with the nearest before it that is of another cluster."""
    shared = {}
    length = 0
    last_text = ""
    last_cluster = math.nan
    for text, cluster in prompts:
        with_last = _common_length(text, last_text)
        length = min(length, with_last) if cluster == last_cluster else with_last
        shared[text, cluster] = length
        last_text = text
        last_cluster = cluster
    return shared


def _add_sorted(texts: list[str], text: str) -> int:
    """Add the text to a sorted list, and return the most that it shares with one there.

    A copy shares nothing: it is an item that is listed twice, which is no sign that production sees any twice.
    """
    place = bisect_left(texts, text)
    neighbours = texts[max(0, place - 1) : place + 1]
    if text in neighbours:
        return 0
    texts.insert(place, text)
    return max((_common_length(text, other) for other in neighbours), default=0)


def _common_length(one: str, other: str) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])
