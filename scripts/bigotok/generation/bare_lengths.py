"""The length of a benchmark's own text: its bare questions and answers (the paper's MVIO), and its exemplars."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from statistics import mean
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bigotok.backends.model import Decoding
from bigotok.backends.model_files import PinnedModel, cached_file
from bigotok.benchmarks.dataset import Dataset, Style
from bigotok.files.parquet import Row
from bigotok.scoring.method import CHARS_PER_TOKEN

_SAMPLE = 200  # items whose exemplars are measured


@lru_cache(maxsize=8)  # a large one takes 100 MB, so a model's benchmarks share it
def _load_tokenizer(file: str) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(file)


class BareLengths:
    """Measures a benchmark's own text, in the study's measure.

    If that is tokens and no tokenizer is at hand, characters are converted at the rate of the cell's prompts.
    """

    def __init__(self, dataset: Dataset, measure: str, model: Decoding, pin: PinnedModel) -> None:
        self._dataset = dataset
        self._measure = measure
        self._tokenizer = None
        if measure == "tokenizer" and (file := cached_file(model, pin, "tokenizer.json")):
            self._tokenizer = _load_tokenizer(str(file))
        answers = [f"({item.gold})" if item.kind == "choice" else item.gold for item in dataset.items]
        self._mvio = self._mean_length([item.question for item in dataset.items]) + self._mean_length(answers)

    def labels(self, style: Style, k: int, calls: pa.Table) -> Row:
        """A cell's `mvio`, `mvio_method` and `exemplar_tokens`, the mean length of an exemplar's answer or chain."""
        scale = 1.0 if self._tokenizer else 1 / CHARS_PER_TOKEN
        method = "counted"
        if self._measure == "tokenizer" and not self._tokenizer:
            tokens = pc.sum(calls["tokens_in"], skip_nulls=False).as_py()
            chars = pc.sum(calls["chars_in"], skip_nulls=False).as_py()
            if not (tokens and chars):
                return {}
            scale = tokens / chars
            method = "from characters"
        labels: Row = {"mvio": scale * self._mvio, "mvio_method": method}
        if targets := self._exemplar_targets(style, k):
            labels["exemplar_tokens"] = scale * self._mean_length(targets)
        return labels

    def _exemplar_targets(self, style: Style, k: int) -> list[str]:
        """The answers or chains of the exemplars that an evenly spaced sample of the items is shown."""
        stride = 1 + len(self._dataset.items) // _SAMPLE
        targets = []
        for item in self._dataset.items[::stride]:
            layout = self._dataset.layouts[item.subtask][style]
            targets += [layout.exemplars[index].target for index in islice(layout.order(item.position, k), k)]
        return targets

    def _mean_length(self, texts: Sequence[str]) -> float:
        """The mean length in tokens if there is a tokenizer, and else in characters."""
        if not self._tokenizer:
            return mean(map(len, texts))
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return mean(map(len, encodings))
