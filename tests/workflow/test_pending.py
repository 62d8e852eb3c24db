import pytest

from bigotok.files.events import JobSize
from bigotok.study.grid import Grid
from bigotok.study.reader import read_study
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.options import Options
from bigotok.workflow.pending import PendingWork
from support.scripted import write_study


@pytest.fixture
def pending(tmp_path, monkeypatch):
    """The work that is left of a study of two models and three strategies, of which nothing has run."""
    monkeypatch.chdir(tmp_path)
    models = {"a": {"id": "org/a"}, "b": {"id": "org/b"}}
    file = write_study(tmp_path, models=models, strategies=["vanilla_io", "cot_sc2", "cot_sc4"])

    def find(targets=(), **keys):
        options = Options(**keys)
        study, paths, race = options.applied_to(read_study(file))
        return PendingWork(Freshness(Grid(study, paths), race), options, targets)

    return find


def test_each_model_gets_one_job_whose_size_counts_shared_chains_once(pending):
    work = pending()
    assert [(model, len(cells)) for (model, _), cells in work.jobs.items()] == [("a", 3), ("b", 3)]
    assert list(work.rough_sizes()) == [JobSize(model, job, 2 * 3) for model, job in work.jobs]


def test_a_cells_file_as_the_target_selects_that_cell_except_in_a_race(pending):
    cell = "b/arithmetic/cot_sc2"
    assert list(pending([f"results/t/cells/{cell}.parquet"]).job_of) == [cell]
    in_a_race = pending([f"results/t/race/cells/{cell}.parquet"], race="rule:total", only="b/*")
    assert [entrant.variant.name for entrant in in_a_race.reported] == ["vanilla_io", "cot_sc2", "cot_sc4"]


def test_a_partial_run_generates_nothing(pending):
    assert pending(partial=True).jobs == {}


def test_finding_the_work_writes_nothing(pending, tmp_path):
    assert pending().outdated_files() == []
    assert [file.name for file in tmp_path.iterdir()] == ["study.yaml"]
