"""`bigotok init`: the study that it writes, and what it says."""

from pathlib import Path

import pytest

from bigotok.study.reader import read_study


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sums.csv").write_text("question,answer\n" + "".join(f"What is {n} + 0?,{n}\n" for n in range(40)))


def test_init_writes_a_study_named_after_the_data_and_says_how_it_read_it(cli):
    code, output, _ = cli("init", "sums.csv")
    assert code == 0
    assert read_study(Path("study.yaml")).name == "sums"
    assert "Question: question. Answer: answer.\n" in output
    assert output.endswith("Next: `bigotok plan` for what it will take, and `bigotok run`.\n")


def test_a_study_in_another_folder_finds_its_data_and_is_named_in_the_next_commands(cli):
    Path("studies").mkdir()
    output = cli("init", "sums.csv", "--out", "studies/mine.yaml")[1]
    (benchmark,) = read_study(Path("studies/mine.yaml")).benchmarks.values()
    assert benchmark.path.resolve() == Path("sums.csv").resolve()
    assert "`bigotok run studies/mine.yaml`" in output


def test_of_two_unknown_columns_the_longer_is_guessed_to_be_the_question(cli):
    Path("odd.csv").write_text("foo,bar\n" + "".join(f"{n},What is {n} + 0?\n" for n in range(40)))
    assert "Question: bar. Answer: foo (guessed from the values: check them)." in cli("init", "odd.csv")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sums.csv", "--out", "sums.csv"], "sums.csv exists"),
        (["sums.csv", "--base-url", "http://127.0.0.1/v1"], "--base-url needs --model"),
        (["other.csv"], "there is no file other.csv"),
        (["sums.csv", "--out", "missing/study.yaml"], "cannot write missing/study.yaml"),
    ],
)
def test_init_says_why_it_wrote_nothing(cli, arguments, message):
    code, _, error = cli("init", *arguments)
    assert code == 1
    assert message in error
    assert list(Path().iterdir()) == [Path("sums.csv")]
