import csv
import hashlib
import json
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from bigotok.benchmarks import bbh, exemplar_wheel, mmlu, sources
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError
from bigotok.scoring import load_scorer
from bigotok.scoring.self_check import doubts
from support.needs import shared


def load(name, path=None, **settings):
    return BENCHMARKS[name](path=path or shared(f"data/{name}"), **settings).load(seed=1, exemplars=8)


def copy_of(name, folder):
    """A copy of the benchmark's original files that can be changed."""
    copy = shutil.copytree(shared(f"data/{name}"), folder / name, copy_function=shutil.copyfile)
    subfolders = [entry for entry in copy.iterdir() if entry.is_dir()]
    for directory in (copy, *subfolders):
        directory.chmod(0o755)
    return copy


@pytest.mark.parametrize(("name", "items", "subtasks"), [("gsm8k", 1319, 1), ("bbh", 6511, 27), ("mmlu", 1531, 57)])
def test_the_originals_load_whole_and_match_their_checksums(name, items, subtasks):
    dataset = load(name)
    assert (len({item.id for item in dataset.items}), len(dataset.layouts)) == (items, subtasks)
    assert not [warning for warning in dataset.provenance.warnings if "checksum" in warning]


def test_gsm8k_golds_lose_their_commas_and_keep_their_signs():
    golds = [int(item.gold) for item in load("gsm8k").items]
    assert sum(gold < 0 for gold in golds) == 2


def test_a_gold_that_matches_no_option_is_flagged():
    item = bbh.make_item("ruin_names", 0, "Which?\nOptions:\n(A) salt\n(B) pepper & thyme", "salt, pepper & thyme")
    assert item.flag == "gold 'salt, pepper & thyme' matches no option"


def test_no_other_scorer_is_advised_for_bbh_or_any_of_its_tasks():
    items = load("bbh").items
    tasks = [[item for item in items if item.subtask == task] for task in bbh.TASKS]
    assert not any(doubts(part, load_scorer("exact")) for part in [items, *tasks])


def test_bbhs_four_faulty_items_are_flagged():
    flagged = {item.id for item in load("bbh").items if item.flag}
    assert flagged == {"ruin_names/99", "ruin_names/144", "movie_recommendation/163", "snarks/88"}


def test_options_such_as_none_and_na_are_not_read_as_missing(tmp_path):
    file = tmp_path / "venus.csv"
    file.write_text("How many moons has Venus?,None,NA,1/2,null,A\n")
    (row,) = sources.read_csv(file, ("question", "A", "B", "C", "D", "answer"))
    assert [row[letter] for letter in "ABCD"] == ["None", "NA", "1/2", "null"]


def test_a_pinned_file_reads_offline_and_one_changed_byte_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    file = tmp_path / "two.jsonl"
    file.write_text('{"question": "a"}\n{"question": "b"}\n')
    pinned = hashlib.sha256(file.read_bytes()).hexdigest()
    exemplar_wheel.verify(file, pinned)
    assert len(sources.read_json_lines(file, ["question"])) == 2
    file.write_text(file.read_text().replace("b", "c"))
    with pytest.raises(BigotokError, match="checksum"):
        exemplar_wheel.verify(file, pinned)


def gsm8k_with_line(tmp_path, number, text):
    """Load a copy of GSM8K in which this line of the test split holds other text."""
    file = copy_of("gsm8k", tmp_path) / "test.jsonl"
    lines = file.read_text().splitlines()
    lines[number - 1] = text
    file.write_text("\n".join(lines))
    return load("gsm8k", file.parent)


def test_a_wrong_count_is_an_error(tmp_path):
    with pytest.raises(BigotokError, match=r"test.jsonl holds 1318 items where gsm8k has 1319"):
        gsm8k_with_line(tmp_path, 1, "")


def test_a_changed_item_is_a_warning(tmp_path):
    dataset = gsm8k_with_line(tmp_path, 1, json.dumps({"question": "1+1?", "answer": "#### 2"}))
    (warning,) = dataset.provenance.warnings
    assert "checksum of the items" in warning


def test_a_broken_line_is_named(tmp_path):
    with pytest.raises(BigotokError, match=r"test.jsonl, line 7"):
        gsm8k_with_line(tmp_path, 7, "{broken")


def test_a_folder_without_the_files_names_the_one_it_lacks(tmp_path):
    with pytest.raises(BigotokError, match=r"abstract_algebra_val.csv.*original files"):
        load("mmlu", tmp_path)


def rows_as_on_the_hub(name):
    """Yield (config, split, rows), in the columns that lm-eval 0.4.13 loads."""
    folder = shared(f"data/{name}")
    if name == "gsm8k":
        for split in ("test", "train"):
            yield "main", split, [json.loads(line) for line in (folder / f"{split}.jsonl").open()]
    elif name == "bbh":
        for task in bbh.TASKS:
            yield task, "test", json.loads((folder / "tasks" / f"{task}.json").read_text())["examples"]
    else:
        for subject in mmlu.SUBJECTS:
            yield subject, "validation", mmlu_rows(folder / "val" / f"{subject}_val.csv", subject)
            yield subject, "dev", mmlu_rows(folder / "dev" / f"{subject}_dev.csv", subject)


def mmlu_rows(file, subject):
    with file.open(newline="") as opened:
        return [
            {"question": question, "choices": choices, "answer": "ABCD".index(letter), "subject": subject}
            for question, *choices, letter in csv.reader(opened)
        ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gsm8k", "bbh", "mmlu"])
def test_datasets_and_the_exemplar_wheel_give_what_the_original_files_give(name, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    repository = tmp_path / "copy"
    configs = {}
    repository.mkdir()
    for config, split, rows in rows_as_on_the_hub(name):
        pq.write_table(pa.Table.from_pylist(rows), repository / f"{config}-{split}.parquet")
        configs.setdefault(config, []).append({"split": split, "path": f"{config}-{split}.parquet"})
    card = {"configs": [{"config_name": config, "data_files": files} for config, files in configs.items()]}
    (repository / "README.md").write_text(f"---\n{yaml.safe_dump(card)}---\n")
    from_hub = BENCHMARKS[name](hub=str(repository)).load(1, 8)
    local = load(name)
    assert (from_hub.items, from_hub.layouts) == (local.items, local.layouts)


@pytest.mark.parametrize("name", ["bbh", "mmlu"])
def test_limit_is_stratified_seeded_and_nested(name):
    everything = load(name).items
    sizes = Counter(item.subtask for item in everything)
    samples = [{item.id: item.subtask for item in load(name, limit=limit).items} for limit in (1, 10, 100, 700)]
    assert [len(sample) for sample in samples] == [1, 10, 100, 700]
    assert set(samples[0]) < set(samples[1]) < set(samples[2]) < set(samples[3])
    counts = Counter(samples[3].values())
    assert all(abs(counts[subtask] - 700 * size / len(everything)) < 2 for subtask, size in sizes.items())
    reseeded = BENCHMARKS[name](path=shared(f"data/{name}"), limit=100).load(seed=2, exemplars=8)
    assert {item.id for item in reseeded.items} != set(samples[2])
