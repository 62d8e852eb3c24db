"""A sample of production's log as a benchmark. Production's own replies stand in for the golds."""

import json
from collections.abc import Hashable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from bigotok.benchmarks.base import Benchmark, provenance_of
from bigotok.benchmarks.clusters import joined_by
from bigotok.benchmarks.dataset import Dataset, Item, Logged
from bigotok.benchmarks.layouts import worked_layouts
from bigotok.benchmarks.log.lines import Call, open_log
from bigotok.benchmarks.log.sample import Census, sample_of
from bigotok.calls.logged import as_turns, transcript
from bigotok.errors import BigotokError
from bigotok.files.hashing import digest

PRODUCTION = "production"  # the name of the model behind a log, unless the study has one with `backend: log`
LOGGED = "logged"  # the strategy of its cell
AS_LOGGED = "as_logged"
_MAX_SAMPLE_BYTES = 100_000_000
_Files = Annotated[tuple[Path, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]


class LogBenchmark(Benchmark):
    """The requests in a log. Those of one conversation are one cluster."""

    task = "log"
    size = 2000

    k: NonNegativeInt = 0
    limit: PositiveInt = size
    log: _Files = Field(min_length=1)
    reviews: Path = Path("reviews.csv")
    model: str | None = None  # whose calls are taken, if the log has those of several
    answer_from: str = f"{PRODUCTION}/{LOGGED}"  # reading the study fills it in

    def reference(self) -> str:
        return self.answer_from

    def data_files(self) -> list[Path]:
        return list(self.log)

    def expected_items(self) -> int:
        return self.limit

    def load(self, seed: int, exemplars: int) -> Dataset:
        calls = {}
        logged = {}
        sample_bytes = 0
        with open_log(self.log) as log:
            lines, census = sample_of(log, self.limit, seed, self.model)
            self.require_one_model(census)
            for line in lines:
                call = calls[log.item_id(line)] = log.call_at(line)
                request = json.dumps({name: value for name, value in call.request.items() if name != "model"})
                response = json.dumps(call.response)
                logged[log.item_id(line)] = Logged(request, response)
                sample_bytes += len(request) + len(response)
                if sample_bytes > _MAX_SAMPLE_BYTES:
                    problem = f"{len(calls)} of its calls already hold {_MAX_SAMPLE_BYTES // 10**6} MB"
                    raise BigotokError(f"{self.log[0]}: {problem}. Set a `limit` well below that number.")

        conversations = _conversations(calls)
        items = [
            Item(
                id=item_id,
                subtask="all",
                position=position,
                question=transcript(call.request),
                gold="",
                kind="freeform",
                group=conversations[item_id],
                logged=logged[item_id],
            )
            for position, (item_id, call) in enumerate(calls.items())
        ]
        layouts = {"all": worked_layouts(None, [])}
        provenance = provenance_of(", ".join(map(str, self.log)), items, layouts)
        provenance = provenance.model_copy(update={"n_items": census.usable, "coverage": census.describe()})
        return Dataset(items=tuple(items), layouts=layouts, provenance=provenance)

    def require_one_model(self, census: Census) -> None:
        """Raise an error unless the log has calls to replay, all to one model, which has one price."""
        models = ", ".join(f"{name} ({count:,})" for name, count in census.models.most_common(10))
        if not census.models:
            raise BigotokError(f"{self.log[0]} has no call that can be replayed (docs/logs.md). {census.describe()}")
        if not census.usable or (self.model is None and len(census.models) > 1):
            raise BigotokError(f"{self.log[0]} has calls to {models}. Name one as the benchmark's `model`.")


def _conversations(calls: Mapping[str, Call]) -> dict[str, str]:
    """Return each call's conversation. A request continues another if it begins with all of that one's turns.

    To share only their first turns is not enough, since all requests with the same examples do that.
    """
    beginnings = {
        item_id: list(accumulate(as_turns(call.request), lambda before, turn: digest([before, turn]), initial=""))
        for item_id, call in calls.items()
    }
    whole_requests = {digests[-1] for digests in beginnings.values()}
    traits: dict[str, list[Hashable]] = {}
    for item_id, digests in beginnings.items():
        traits[item_id] = [*whole_requests.intersection(digests), *filter(None, [calls[item_id].trace])]
    return joined_by(traits)
