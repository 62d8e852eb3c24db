"""Which of a model's files are fetched, and how large the model is taken to be."""

import json

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel, model_folder, resolve
from bigotok.cluster.size import model_size
from bigotok.errors import BigotokError

INDEX = json.dumps({"weight_map": {"a": "part-1.safetensors", "b": "part-2.safetensors"}})


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The files of a repository, which `snapshot_download` copies from by its own filter."""
    from huggingface_hub.utils import filter_repo_objects

    files = {"config.json": "{}"}

    def download(_, revision, **patterns):
        for name in filter_repo_objects(files, **patterns):
            (tmp_path / name).write_text(files[name])
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return files


@pytest.mark.parametrize(
    ("offered", "fetched"),
    [
        (["model.safetensors", "consolidated.safetensors", "pytorch_model.bin"], ["model.safetensors"]),
        (["consolidated.safetensors", "original/consolidated.pth"], ["consolidated.safetensors"]),
        (["pytorch_model.bin", "training_args.bin"], ["pytorch_model.bin"]),
        (
            ["model.safetensors.index.json", "part-1.safetensors", "part-2.safetensors", "consolidated.safetensors"],
            ["part-1.safetensors", "part-2.safetensors"],
        ),
    ],
)
def test_one_copy_of_the_weights_is_fetched_whatever_their_name(hub, offered, fetched):
    hub |= dict.fromkeys(offered, INDEX)
    folder = model_folder(Model(id="org/model"), PinnedModel(revision="r", config={}), weights=True)
    assert sorted(file.name for file in folder.iterdir() if file.suffix != ".json") == fetched


def test_a_repository_without_weights_is_refused(hub):
    hub["model.gguf"] = ""
    with pytest.raises(BigotokError, match="has no weights"):
        model_folder(Model(id="org/model"), PinnedModel(revision="r", config={}), weights=True)


def test_a_local_models_revision_follows_its_weights_whatever_their_name(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    revisions = set()
    for content in ("one", "two"):
        (tmp_path / "consolidated.safetensors").write_text(content)
        revisions.add(resolve(Model(id=str(tmp_path))).revision)
    assert len(revisions) == 2


def compressed(bits):
    return {"quant_method": "compressed-tensors", "config_groups": {"group_0": {"weights": {"num_bits": bits}}}}


@pytest.mark.parametrize(
    ("config", "bits"),
    [
        ({"dtype": "bfloat16"}, 16),
        ({}, 32),  # it is loaded as float32
        ({"quantization_config": compressed(8)}, 8),
        ({"compression_config": compressed(4)}, 4),
        ({"quantization_config": {"quant_method": "fp8"}}, 8),
        ({"quantization_config": {"quant_method": "modelopt", "quant_algo": "FP8"}}, 8),
        ({"quantization_config": {"quant_method": "modelopt", "quant_algo": "NVFP4"}}, 4),
        ({"quantization_config": {"quant_method": "awq", "bits": 4}}, 4),
        ({"quantization_config": {"quant_method": "bitsandbytes", "load_in_8bit": True}}, 8),
    ],
)
def test_weights_are_sized_as_they_will_be_loaded(tmp_path, config, bits):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama"} | config))
    model = Model(id=str(tmp_path), backend="vllm", parameters=2**30 / 1e9)
    # An eighth of the parameters are taken for embeddings, and the others bring a quarter of a bit for their scales.
    mean_bits = bits if bits >= 16 else 16 / 8 + (bits + 0.25) * 7 / 8
    assert model_size(model, resolve(model)).weights_gib == pytest.approx(mean_bits / 8)


@pytest.mark.parametrize(
    ("keys", "dtype"),
    [({"device": "cpu"}, "float32"), ({"gpus": 1}, "bfloat16"), ({"device": "cpu", "dtype": "float16"}, "float16")],
)
def test_a_model_and_its_decoding_settings_resolve_to_one_dtype(keys, dtype):
    model = Model(id="org/model", backend="vllm", **keys)
    pin = PinnedModel(revision="r", config={"torch_dtype": "bfloat16"})
    assert pin.dtype_for(model) == pin.dtype_for(model.decoding()) == dtype
