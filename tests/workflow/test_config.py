"""Finding the study, the run's options and the command that starts Snakemake."""

from pathlib import Path

import pytest
import yaml

from bigotok.errors import BigotokError
from bigotok.files.paths import WORKFLOW
from bigotok.study.reader import read_study
from bigotok.workflow.config import read_config
from bigotok.workflow.launch import find_study, snakemake_command, study_behind
from bigotok.workflow.options import Options
from support.in_process import FakeSnakemake
from support.scripted import write_study


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_study(Path(), strategies=["vanilla_io", "zeroshot_cot"])


def test_config_is_split_into_the_runs_options_and_the_studys_keys():
    snakemake = FakeSnakemake(command_line_config={"seed": 7, "pilot": 2, "partial": True})
    study, options = read_config(snakemake, {})
    assert study.seed == 7
    assert options == Options(pilot=2, partial=True)


def test_with_no_configfile_the_study_is_the_demo():
    study, _ = read_config(FakeSnakemake(configfiles=()), {})
    assert study.name == "demo"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command_line_config": {"fresh": "yes"}}, "write fresh=true"),
        ({"command_line_config": {"pilot": 0}}, "pilot=0: give a number of items"),
        ({"command_line_config": {"pilot": "few"}}, "pilot=few: give a number of items"),
        ({"configfiles": (Path("a.yaml"), Path("b.yaml"))}, "takes one study"),
        ({"is_module": True}, "was given no study"),
    ],
)
def test_a_config_that_cannot_work_says_why(settings, message):
    with pytest.raises(BigotokError, match=message):
        read_config(FakeSnakemake(**settings), {})


def test_a_module_takes_changed_keys_and_ignores_those_of_the_importing_workflow(file):
    config = yaml.safe_load(file.read_text()) | {"seed": 7, "samples": "the importer's"}
    study, _ = read_config(FakeSnakemake(is_module=True), config)
    assert (study.file, study.seed) == (file, 7)


def test_a_module_refuses_a_key_that_looks_misspelt(file):
    config = yaml.safe_load(file.read_text()) | {"protocl": "paper"}
    with pytest.raises(BigotokError, match="protocl"):
        read_config(FakeSnakemake(is_module=True), config)


@pytest.mark.parametrize(
    ("options", "folder"),
    [(Options(), "results/t"), (Options(pilot=2), "results/t/pilot"), (Options(race="rule:total"), "results/t/race")],
)
def test_a_pilot_and_a_race_have_folders_of_their_own(file, options, folder):
    _, paths, race = options.applied_to(read_study(file))
    assert paths.root == Path(folder)
    assert bool(race) == bool(options.race)


def test_only_selects_the_cells_that_match(file):
    assert Options(only="*/zero*").selected(read_study(file)) == ["m/arithmetic/zeroshot_cot"]


def test_a_shipped_study_is_found_by_name_unless_a_file_here_has_that_name():
    assert find_study(Path("demo")) == WORKFLOW / "config" / "demo.yaml"
    Path("demo").touch()
    assert find_study(Path("demo")) == Path("demo")


def test_the_default_study_must_exist(file):
    assert find_study(None) == file
    file.unlink()
    with pytest.raises(BigotokError, match="bigotok init"):
        find_study(None)


@pytest.mark.parametrize("arguments", [["--profile", "slurm"], ["--profile=slurm"]])
def test_a_shipped_profile_is_found_by_name_unless_this_folder_has_its_own(file, arguments):
    assert snakemake_command(file, arguments)[-2:] == ["--profile", str(WORKFLOW / "profiles" / "slurm")]
    Path("slurm").mkdir()
    assert snakemake_command(file, arguments)[-2:] == ["--profile", "slurm"]


def test_a_study_that_is_not_utf_8_reaches_snakemake_through_a_pointer(file):
    file.write_text(file.read_text(), encoding="utf-16")
    command = snakemake_command(file, [])
    configfile = Path(command[command.index("--configfile") + 1])
    assert configfile != file
    assert study_behind(configfile) == file.absolute()
