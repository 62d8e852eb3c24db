"""A model's files: fixing their revision once, and fetching them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError
from bigotok.frozen import Frozen
from bigotok.hashing import digest, file_digest
from bigotok.study.model import Decoding

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


class Pin(Frozen):
    """A model as `prepare` found it."""

    revision: str  # the hub's commit, or a hash of a local folder's files
    config: dict[str, Any]  # the scalars of its config.json

    @property
    def positions(self) -> int | None:
        """The longest context that the model allows."""
        return self.config.get("max_position_embeddings") or self.config.get("n_positions")

    def identity(self, model: Decoding) -> dict[str, Any]:
        """The model's part of a request's key. A folder is known by its content, so it can move."""
        stated = self.config.get("dtype") or self.config.get("torch_dtype") or "float32"
        identity = {
            "id": "local" if model.folder else model.id,
            "revision": self.revision,
            "dtype": None if model.base_url else stated if model.dtype == "auto" else model.dtype,
            "backend": model.backend,
            "chat_template": model.chat_template,
            **model.model_dump(include={"engine_args", "base_url", "extra_body", "thinking_args"}),
        }
        return {name: value for name, value in identity.items() if value}


def local_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in _SMALL_FILES + _WEIGHTS for file in folder.glob(pattern))


def resolve(model: Decoding) -> Pin:
    """Needs the network, and a token for a gated model. An endpoint's model is whatever the server has."""
    if model.base_url:
        return Pin(revision=model.revision or "unpinned", config={})
    if model.folder:
        config = model.folder / "config.json"
        revision = digest([(file.name, file_digest(file)) for file in local_files(model.folder)])[:40]
    else:
        from huggingface_hub import hf_hub_download

        with _hub_errors(model):
            config = Path(hf_hub_download(model.id, "config.json", revision=model.revision))
        revision = config.parent.name
    try:
        settings = json.loads(config.read_text())
    except (OSError, ValueError) as error:
        raise BigotokError(f"cannot read {config} ({error}). `id` must name a transformers model.") from error
    settings |= (settings.get("text_config") or {}) | (settings.get("quantization_config") or {})
    scalars = {name: value for name, value in settings.items() if isinstance(value, str | int)}
    return Pin(revision=revision, config=scalars)


def model_folder(model: Decoding, pin: Pin, *, weights: bool) -> Path:
    """The pinned files. The hub is not asked when the cache has them, so compute nodes can be offline."""
    if model.folder:
        return model.folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model.id, "config.json", revision=pin.revision)
    if isinstance(cached, str) and _is_whole(Path(cached).parent, weights):
        return Path(cached).parent
    with _hub_errors(model):
        for wanted in _WEIGHTS if weights else [None]:  # the first format that the model has
            patterns = [*_SMALL_FILES, wanted] if wanted else _SMALL_FILES
            folder = Path(
                snapshot_download(model.id, revision=pin.revision, allow_patterns=patterns, ignore_patterns="*/*")
            )
            if not wanted or any(folder.glob(wanted)):
                break
    return folder


def _is_whole(folder: Path, weights: bool) -> bool:
    needed = {"tokenizer_config.json", "tokenizer.json"}
    if weights:
        index = folder / "model.safetensors.index.json"
        needed |= set(json.loads(index.read_text())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all((folder / name).exists() for name in needed)


@contextmanager
def _hub_errors(model: Decoding) -> Iterator[None]:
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
