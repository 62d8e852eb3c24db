"""The length of a benchmark's own text: its bare questions and answers (the paper's MVIO), and its exemplars."""

from collections.abc import Sequence
from itertools import islice
from statistics import mean

import pyarrow as pa
import pyarrow.compute as pc

from bigotok.backends.model import Decoding
from bigotok.backends.model_files import PinnedModel, cached_file
from bigotok.benchmarks.dataset import Dataset, Style
from bigotok.files.parquet import Row
from bigotok.scoring.method import CHARS_PER_TOKEN

_SAMPLE = 200  # items whose exemplars are measured


class BareLengths:
    """Counts in the study's measure. With no tokenizer at hand, characters are scaled as the prompts' were."""

    def __init__(self, dataset: Dataset, measure: str, model: Decoding, pin: PinnedModel) -> None:
        self._dataset = dataset
        self._measure = measure
        self._tokenizer = None
        if measure == "tokenizer" and (file := cached_file(model, pin, "tokenizer.json")):
            from tokenizers import Tokenizer

            self._tokenizer = Tokenizer.from_file(str(file))
        answers = [f"({item.gold})" if item.kind == "choice" else item.gold for item in dataset.items]
        self._mvio = self._length([item.question for item in dataset.items]) + self._length(answers)

    def labels(self, style: Style, k: int, calls: pa.Table) -> Row:
        """A cell's `mvio`, `mvio_method` and `exemplar_tokens`, the mean length of an exemplar's answer or chain."""
        scale = 1.0 if self._tokenizer else 1 / CHARS_PER_TOKEN
        method = "counted"
        if self._measure == "tokenizer" and not self._tokenizer:
            tokens, chars = (pc.sum(calls[name], skip_nulls=False).as_py() for name in ("tokens_in", "chars_in"))
            if not (tokens and chars):
                return {}
            scale = tokens / chars
            method = "from characters"
        items = self._dataset.items[:: 1 + len(self._dataset.items) // _SAMPLE]
        layouts = ((self._dataset.layouts[item.subtask][style], item.position) for item in items)
        targets = [
            layout.exemplars[i].target for layout, position in layouts for i in islice(layout.order(position, k), k)
        ]
        shown = {"exemplar_tokens": scale * self._length(targets)} if targets else {}
        return {"mvio": scale * self._mvio, "mvio_method": method, **shown}

    def _length(self, texts: Sequence[str]) -> float:
        """The mean length in tokens if there is a tokenizer, and else in characters."""
        return mean(
            map(
                len,
                self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False) if self._tokenizer else texts,
            )
        )
