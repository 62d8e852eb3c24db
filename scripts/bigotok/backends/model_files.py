"""A model's files: fixing their revision once, and fetching them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bigotok.backends.model import Decoding, Model
from bigotok.calls.secrets import revealed
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest, file_digest

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_USUAL_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_OTHER_WEIGHTS = ["*.safetensors", "*.bin", "*.pt"]  # such as Mistral's consolidated.safetensors
_INDEX = "model.safetensors.index.json"


class PinnedModel(Frozen):
    """A model's fixed revision, and its config at that revision."""

    revision: str  # the hub's commit, or a hash of a local folder's files
    config: dict[str, Any]  # the scalars of its config.json
    weight_bytes: int | None = None  # the size of its weight files; None if unknown, as in an earlier release's pin

    @property
    def is_quantised(self) -> bool:
        return bool(self.config.get("quant_method") or self.config.get("quant_algo"))

    @property
    def stated_dtype(self) -> str | None:
        return self.config.get("dtype") or self.config.get("torch_dtype")

    @property
    def positions(self) -> int | None:
        """The longest context that the model allows."""
        return self.config.get("max_position_embeddings") or self.config.get("n_positions")

    def dtype_for(self, model: Decoding) -> str:
        """Return the model's dtype, with `auto` resolved.

        The result is part of the store's keys, so the fallback for a checkpoint that states no dtype must not change.
        """
        decoding = model.decoding() if isinstance(model, Model) else model  # on the CPU, that makes `auto` float32
        if decoding.dtype != "auto":
            return decoding.dtype
        if self.stated_dtype:
            return self.stated_dtype
        # vLLM's quantised kernels refuse float32, so there vLLM is left to choose.
        return "auto" if self.is_quantised and model.backend == "vllm" else "float32"

    def identity(self, model: Decoding) -> dict[str, Any]:
        """Return the model's part of a request's key. A local folder is identified by its content, so it can be moved.

        The result holds any secret in `extra_body`, so it is only ever hashed, or written by way of `hidden_in_model`.
        """
        identity = {
            "id": "local" if model.folder else model.id,
            "revision": self.revision,
            "dtype": None if model.backend_info.remote else self.dtype_for(model),
            "backend": model.backend,
            "chat_template": model.chat_template,
            **model.model_dump(include={"engine_args", "deployment", "thinking_args"}),
            "base_url": None if model.deployment else model.base_url,
            "extra_body": revealed(model.extra_body),
        }
        return {name: value for name, value in identity.items() if value}


def local_files(folder: Path) -> list[Path]:
    """The files that make up a local model: its configuration, tokenizer and weights."""
    return sorted(_matching(folder, _SMALL_FILES) + _weight_files(folder))


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return [file for pattern in patterns for file in folder.glob(pattern)]


def _weight_files(folder: Path) -> list[Path]:
    return _matching(folder, _USUAL_WEIGHTS) or _matching(folder, _OTHER_WEIGHTS)


def resolve(model: Decoding) -> PinnedModel:
    """Pin the model's revision. A hub model needs the network, and a token if it is gated."""
    if model.backend_info.remote:
        return PinnedModel(revision=model.revision or "unpinned", config={})
    if model.folder:
        config = model.folder / "config.json"
        file_digests = [(file.name, file_digest(file)) for file in local_files(model.folder)]
        revision = digest(file_digests)[:40]
    else:
        from huggingface_hub import hf_hub_download

        with _hub_errors(model):
            config = Path(hf_hub_download(model.id, "config.json", revision=model.revision))
        revision = config.parent.name  # the hub's cache names a snapshot's folder for its commit
    try:
        settings = json.loads(config.read_text())
    except (OSError, ValueError) as error:
        raise BigotokError(f"cannot read {config} ({error}). `id` must name a transformers model.") from error
    text_config = settings.get("text_config") or {}  # where a multimodal model describes its language model
    settings |= text_config | _quantization(settings)
    scalars = {name: value for name, value in settings.items() if isinstance(value, str | int)}
    return PinnedModel(revision=revision, config=scalars, weight_bytes=_weight_bytes(model, revision))


def _weight_bytes(model: Decoding, revision: str) -> int | None:
    """Return the size of the weights, from their files or from the hub's metadata. None if that cannot be had."""
    if model.folder:
        return sum(file.stat().st_size for file in _weight_files(model.folder)) or None
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    with suppress(OSError, ValueError, LookupError, errors.EntryNotFoundError):
        index = Path(hf_hub_download(model.id, _INDEX, revision=revision))
        return int(json.loads(index.read_text())["metadata"]["total_size"])
    with suppress(Exception):  # the size is then estimated from the config; the hub's client has many kinds of error
        return get_hf_file_metadata(hf_hub_url(model.id, "model.safetensors", revision=revision)).size
    return None


def _quantization(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a config's quantization settings.

    compressed-tensors and ModelOpt state the bits for each group of layers. The largest of those becomes `bits`.
    """
    quantization: dict[str, Any] = settings.get("quantization_config") or settings.get("compression_config") or {}
    group_bits = []
    for group in (quantization.get("config_groups") or {}).values():
        if isinstance(group, dict) and "num_bits" in (group.get("weights") or {}):
            group_bits.append(group["weights"]["num_bits"])
    if group_bits:
        return quantization | {"bits": max(group_bits)}
    return quantization


def hub_cache() -> Path:
    """Return the folder in which the hub's models are kept."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def model_folder(model: Decoding, pin: PinnedModel, *, weights: bool) -> Path:
    """Return the folder of the pinned files, downloaded if need be. A complete cache needs no network."""
    folder = model.folder or _download(model, pin, weights)
    if weights and not _weight_files(folder):
        raise BigotokError(
            f"cannot load {model.id}: {folder} has no weights (*.safetensors, *.bin or *.pt). "
            "Set `id` to a model in transformers' format."
        )
    return folder


def cached_file(model: Decoding, pin: PinnedModel, name: str) -> Path | None:
    """Return the path of one of the model's files, if this machine has it. Needs no network."""
    if model.folder:
        file = model.folder / name
        return file if file.exists() else None
    if model.backend_info.remote:
        return None
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(model.id, name, revision=pin.revision)
    return Path(cached) if isinstance(cached, str) else None


def _download(model: Decoding, pin: PinnedModel, weights: bool) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    def fetch(patterns: list[str]) -> Path:
        return Path(snapshot_download(model.id, revision=pin.revision, allow_patterns=patterns, ignore_patterns="*/*"))

    cached = try_to_load_from_cache(model.id, "config.json", revision=pin.revision)
    if isinstance(cached, str) and _is_whole(Path(cached).parent, weights):
        return Path(cached).parent
    with _hub_errors(model):
        folder = fetch(_SMALL_FILES)
        # A repository can hold its weights in several formats, and only the first that it has is fetched.
        formats = [_indexed_weight_files(folder)] + [[pattern] for pattern in _USUAL_WEIGHTS + _OTHER_WEIGHTS]
        if weights:
            for patterns in formats:
                if patterns and _matching(fetch(patterns), patterns):
                    break
    return folder


def _indexed_weight_files(folder: Path) -> list[str]:
    """Return the names of the weight files that the model's index lists, if it has an index."""
    index = folder / _INDEX
    if not index.exists():
        return []
    file_of_weight = json.loads(index.read_text())["weight_map"]
    return sorted(set(file_of_weight.values()))


def _is_whole(folder: Path, weights: bool) -> bool:
    needed = ["tokenizer_config.json", "tokenizer.json"]
    if weights:
        needed += _indexed_weight_files(folder) or ["model.safetensors"]
    return all((folder / name).exists() for name in needed)


@contextmanager
def _hub_errors(model: Decoding) -> Iterator[None]:
    """Turn the hub client's errors into messages that say what to do."""
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise BigotokError(
            f"{model.id} is gated. Accept its licence at https://huggingface.co/{model.id}, then set HF_TOKEN "
            "or run `hf auth login`."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise BigotokError(f"{model.id} has no revision '{model.revision}'. Correct `revision`.") from error
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BigotokError(
            f"cannot fetch {model.id} from the hub: {reason}\nCheck the model's `id`, the connection and, for a "
            "private or gated model, HF_TOKEN. Without a network, set `id` to a local folder."
        ) from error
