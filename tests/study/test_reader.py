import pytest

from bigotok.errors import BigotokError
from bigotok.study.reader import read_study
from support.needs import ROOT

GOOD = """\
name: mine
models:
  smol: {id: org/model, backend: transformers, max_tokens: 256}
benchmarks:
  gsm8k: {limit: 50}
strategies: [vanilla_io, cot_sc5]
"""


@pytest.fixture
def read(tmp_path):
    """A function that reads the study GOOD, with `new` in place of `old`."""

    def changed(old="", new="", encoding="utf-8", **options):
        assert old in GOOD
        (tmp_path / "study.yaml").write_text(GOOD.replace(old, new, 1), encoding=encoding)
        return read_study(tmp_path / "study.yaml", **options)

    return changed


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("strategies", "stratgies", 6, "unknown key 'stratgies'. Did you mean 'strategies'?"),
        ("max_tokens", "max_token", 3, "Did you mean 'max_tokens'?"),
        ("limit", "limt", 5, "Did you mean 'limit'?"),
        ("gsm8k", "gsm8", 5, "unknown benchmark 'gsm8'. Did you mean 'gsm8k'?"),
        ("vanilla_io", "zeroshot_cott", 6, "Did you mean 'zeroshot_cot'?"),
        ("transformers", "vlm", 3, "Did you mean 'vllm'?"),
        ("name: mine", "protocol: papr", 1, "Did you mean 'paper'?"),
        ("name: mine", "name: a\nname: b", 2, "'name' is already set on line 1"),
        ("name: mine", "name: ../elsewhere", 1, "cannot name a folder"),
        ("smol:", "a/b:", 3, "cannot name a folder"),
        ("limit: 50", "limit: 0", 5, "greater than 0"),
        ("limit: 50", "limit: yes", 5, "valid integer"),
        ("limit: 50", "limit: 2.5", 5, "valid integer"),
        ("limit: 50", "path: nowhere", 5, "there is no folder"),
        ("limit: 50", "k: 9", 5, "cot_sc5 asks for 9 exemplars, and gsm8k has 8"),
        ("{limit: 50}", "50", 5, "expected `key: value` settings"),
        ("id: org/model, ", "", 3, "the key 'id' is missing"),
        ("org/model", "./nowhere", 3, "there is no folder"),
        ("transformers", "vllm, device: mps", 3, "set `backend: transformers`"),
        ("transformers", "transformers, gpus: 2, parallel: tensor", 3, "needs `backend: vllm`"),
        ("transformers", "vllm, gpu_type: h10", 3, "Did you mean 'h100'?"),
        ("256", "256, max_context: 200", 3, "leaves no room for a prompt"),
        ("256", "256, top_p: nan", 3, "not possible"),
        ("cot_sc5", "cot_sc", 6, "needs its number of chains"),
        ("cot_sc5", "cot_sc0", 6, "greater than or equal to 1"),
        ("cot_sc5", "{cot_sc5: {temperature: 0}}", 6, "greater than 0"),
        ("cot_sc5", "{fewshot_cot: {k: [1, 9]}}", 6, "fewshot_cot_k9 asks for 9 exemplars"),
        ("cot_sc5", "{fewshot_cot: {k: []}}", 6, "at least one value"),
        ("cot_sc5", "{fewshot_cot: {rounds: 2}}", 6, "unknown setting of fewshot_cot 'rounds'"),
        ("cot_sc5", "{vanilla_io: {k: 2}}", 6, "unknown setting of vanilla_io 'k'"),
        ("[vanilla_io, cot_sc5]", "vanilla_io", 6, "expected a list"),
        ("[vanilla_io, cot_sc5]", "[]", 5, "no strategy is listed"),
        ("  gsm8k", "\tgsm8k", 5, "not valid YAML"),
        ("name: mine", "name: &a [*a]", 1, "levels deep"),
    ],
)
def test_a_fault_is_named_with_its_line_and_its_cure(read, old, new, line, message):
    with pytest.raises(BigotokError) as caught:
        read(old, new)
    assert f"study.yaml, line {line}" in str(caught.value)
    assert message in str(caught.value)


def test_scalars_mean_what_their_key_needs(read):
    assert read("mine", "no").name == "no"
    assert read("mine", "007").name == "007"
    assert read("256", "256, top_p: 1e-3").models["smol"].top_p == 0.001
    assert read("256", "256, revision: 1e50").models["smol"].revision == "1e50"


def test_engine_arguments_get_the_types_that_they_look_like(read):
    arguments = read("transformers", "vllm, engine_args: {a: True, b: 0.8, c: fp8}").models["smol"].engine_args
    assert arguments == {"a": True, "b": 0.8, "c": "fp8"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_read_in_the_encodings_that_windows_saves(read, encoding):
    assert read(encoding=encoding).cells == read().cells


def test_anchors_can_share_settings(read):
    models = read("smol: {", "base: &b {id: org/b, top_k: 5, max_tokens: 9}\n  smol: {<<: *b, ").models
    assert (models["smol"].top_k, models["smol"].max_tokens) == (5, 256)


def test_sweeps_name_their_cells(read):
    study = read("cot_sc5", "{fewshot_cot: {k: [0, 2]}}, {cot_sc: {k: [1], p: [3, 5]}}, cot_sc5, fewshot_cot_k2")
    assert {cell.variant.name: (cell.variant.k, cell.variant.p) for cell in study.cells.values()} == {
        "vanilla_io": (0, 1),
        "fewshot_cot_k0": (0, 1),
        "fewshot_cot_k2": (2, 1),
        "cot_sc3_k1": (1, 3),
        "cot_sc5_k1": (1, 5),
        "cot_sc5": (8, 5),
    }


def test_relative_paths_start_at_the_study_file(read, tmp_path):
    (tmp_path / "data").mkdir()
    assert read("limit: 50", "path: data").benchmarks["gsm8k"].path == tmp_path / "data"
    assert read("name: mine", "store: kept").store == str(tmp_path / "kept")


def test_a_wrong_override_names_the_command_line(read):
    with pytest.raises(BigotokError, match=r"--config \(onyl\): unknown key 'onyl'. Did you mean 'only'"):
        read(overrides={"onyl": "*"})


def test_a_glob_selects_cells_by_their_ids(read):
    assert read().matching("*/cot*", "only") == ["smol/gsm8k/cot_sc5"]


def test_a_glob_that_matches_nothing_is_an_error(read):
    with pytest.raises(BigotokError, match="Did you mean 'smol/gsm8k/cot_sc5'"):
        read().matching("smol/gsm8k/cot_sc", "only")


def test_the_papers_study_has_table_8s_settings():
    study = read_study(ROOT / "config" / "paper.yaml")
    assert (study.method.protocol, len(study.cells)) == ("paper", 108)
    assert {model.id: (model.max_context, model.max_tokens) for model in study.models.values()} == {
        "meta-llama/Llama-3.1-8B-Instruct": (128000, 16384),
        "Qwen/Qwen2.5-14B-Instruct": (128000, 8192),
        "Qwen/Qwen2.5-32B-Instruct": (128000, 8192),
    }
    assert study.cells["qwen2.5-32b/mmlu/cot_sc10"].variant.settings == {"k": 4, "p": 10, "temperature": 0.5}
