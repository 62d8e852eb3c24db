"""From the store to each cell's files: its calls, their outlier marks, a judge's calls, and its scored items."""

from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter

from bigotok.backends.model_files import PinnedModel
from bigotok.benchmarks.dataset import Dataset
from bigotok.benchmarks.sampling import stratified_sample
from bigotok.calls.secrets import hidden_in_model
from bigotok.calls.thinking import OPEN
from bigotok.files import parquet, stamped
from bigotok.files.parquet import Row
from bigotok.files.paths import Paths
from bigotok.generation import call_table, judging
from bigotok.generation.bare_lengths import BareLengths
from bigotok.generation.replay import replay
from bigotok.generation.rollout import make_rollouts
from bigotok.scoring import ScorerChoice, judge, outliers
from bigotok.scoring.base import Scorer, remembering
from bigotok.scoring.cell import CALL_COLUMNS, is_fractional, score_cell, scorers_for, with_opened_traces, write_cell
from bigotok.scoring.method import Method
from bigotok.store import Reader, StoreLocation
from bigotok.study.cell import Cell
from bigotok.workflow.call_files import CallFiles


def score(
    *,
    paths: Paths,
    store: str,
    task: str,
    scorer: ScorerChoice,
    judge_cell: Cell | None,
    method: Method,
    cells: list[Cell],
    fingerprints: dict[str, tuple[str, str]],
    rebuild: list[str],
    limit: int | None = None,
) -> None:
    """Bring cells of one model and benchmark up to date, and `rebuild` those with these ids. `limit` takes a sample.

    `fingerprints` has each cell's two: of its calls, and of its scores. The store is opened only to collect calls.
    """
    identity = (pin := stamped.read(paths.model(cells[0].model), PinnedModel)).identity(cells[0].decoding)
    dataset = stamped.read(paths.benchmark(cells[0].benchmark), Dataset)
    dataset = dataset.model_copy(update={"items": tuple(stratified_sample(dataset.items, limit, cells[0].seed))})
    lengths = cache(lambda: BareLengths(dataset, method.measure, cells[0].decoding, pin))
    call_files = CallFiles(paths, identity, dataset, cache(lambda: Reader(StoreLocation(store, identity))))
    grader = judge_cell and _Grader(paths, store, judge_cell, dataset, scorer.rubric)
    # A family's cells share chains, so they are taken together, and a chain is scored once for all of them.
    shared_in = lru_cache(maxsize=1)(lambda family: cache(remembering))
    for cell in sorted(cells, key=attrgetter("family")):
        calls, filtered, scored = paths.calls(cell.id), paths.filtered(cell.id), paths.cell(cell.id)
        of_calls, of_scores = fingerprints[cell.id]
        if cell.id in rebuild or not call_files.is_current(cell, of_calls):
            call_files.write(cell, of_calls)
        if parquet.fingerprint_of(scored) != of_scores or not filtered.exists():
            marked = outliers.mark(parquet.read(calls, outliers.CALL_COLUMNS)[0])
            parquet.write(filtered, marked, outliers.SCHEMA, "filtered", {})
            paths.judge_calls(cell.id).unlink(missing_ok=True)
            chosen, judged = grader.grade(cell) if grader else (scorer.load(dataset.items), {})
            style, k = cell.variant.definition.style, cell.variant.k
            scorers = {
                scoring: shared_in(cell.family)(each)
                for scoring, each in scorers_for(chosen, task, style, dataset.items).items()
            }
            items = score_cell(
                dataset.items, with_opened_traces(partial(parquet.rows, calls, CALL_COLUMNS)), scorers, method
            )
            # k stands as it is for a strategy whose style does not say which exemplars it shows.
            labels = cell.labels() | {
                "k_by_length": dataset.weight(style, k) or k,
                "scorer": scorers[method.scoring].name,
            }
            dropped = parquet.read(calls, ["dropped"])[0]["dropped"].drop_null().unique().to_pylist()
            labels["dropped"] = ", ".join(sorted({name for names in dropped for name in names.split(",")})) or None
            labels |= lengths().labels(style, k, marked)
            stamp = {"fingerprint": of_scores, "labels": labels, "method": method.model_dump()}
            write_cell(scored, items, stamp | judged, fractional=is_fractional(chosen, cell.repeats))


class _Grader:
    """Reads a judge's grades from the store."""

    def __init__(self, paths: Paths, store: str, cell: Cell, dataset: Dataset, rubric: str | None) -> None:
        self._paths, self._store, self._cell, self._dataset, self._rubric = paths, store, cell, dataset, rubric
        self._identity = stamped.read(paths.model(cell.model), PinnedModel).identity(cell.decoding)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(StoreLocation(self._store, self._identity))

    def grade(self, cell: Cell) -> tuple[Scorer, Row]:
        """Write the judge's calls for a cell. Returns the scorer, and what the cell's stamp says of the judge.

        A cell for which some of those calls are missing gets no fingerprint, so that the next run asks for them.
        """
        items = judging.to_grade(
            cell,
            self._dataset.items,
            with_opened_traces(partial(parquet.rows, self._paths.calls(cell.id), CALL_COLUMNS)),
        )
        dataset = judging.judge_dataset(self._dataset, items, self._rubric)
        rollouts = make_rollouts([self._cell], {cell.benchmark: dataset}, self._identity)
        finished = [rollout for rollout, transcript, _ in replay(rollouts, self._reader) if transcript]
        rows = list(call_table.collect_calls(finished, self._reader))
        questions = {item.id: item.question for item in items}
        grades = {
            questions[row["item_id"]]: judge.read_grade(OPEN * row["opens_thinking"] + row["text"])
            for row in rows
            if row["votes"]
        }
        own = [row | {"item_id": row["item_id"].removeprefix(f"{cell.id}/")} for row in rows]
        parquet.write(
            self._paths.judge_calls(cell.id),
            own,
            call_table.SCHEMA,
            "calls",
            {"model": hidden_in_model(self._identity)},
        )
        counts = {name: [row[name] for row in rows] for name in ("tokens_in", "tokens_out")}
        totals = {name: None if None in values else sum(values) for name, values in counts.items()}
        about: Row = {"judge": {"model": self._cell.model, "calls": len(rows), **totals}}
        return judge.from_grades(grades), about | ({"fingerprint": None} if len(finished) < len(rollouts) else {})
