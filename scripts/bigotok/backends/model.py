"""A model's entry in a study."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bigotok.backends import BACKENDS
from bigotok.backends.api import settings
from bigotok.backends.base import BackendInfo, BackendKeys
from bigotok.backends.gpus import gpu_named
from bigotok.calls.prices import Price
from bigotok.errors import unknown
from bigotok.files.frozen import Frozen

# vLLM arguments that change speed or memory and not the model, so stored completions stay valid.
_TUNING_ARGUMENTS = frozenset(
    {
        "block_size",
        "compilation_config",
        "cpu_offload_gb",
        "disable_cascade_attn",
        "disable_custom_all_reduce",
        "enforce_eager",
        "gpu_memory_utilization",
        "max_num_batched_tokens",
        "max_num_seqs",
    }
)
_OVERRIDABLE = ("model", "temperature", "top_p", "top_k", "repetition_penalty", "max_tokens", "seed", "stop")
_LOCAL_KEYS = {
    "dtype", "chat_template", "engine_args", "max_context", "context", "device", "gpus", "gpu_type", "parallel",
    "shards", "batch_size", "cache_gb",
}  # fmt: skip
_ENDPOINT_KEYS = {"base_url", "deployment", "extra_body", "thinking_args", *settings.ConnectionSettings.model_fields}


def _known_backend(name: str) -> str:
    if name not in BACKENDS:
        raise ValueError(unknown("value", name, BACKENDS).rstrip("."))
    return name


class Decoding(Frozen):
    """The settings that determine what a model writes. Its own generation_config.json is not used."""

    id: str = Field(min_length=1)  # on the hub, or a folder
    backend: Annotated[str, AfterValidator(_known_backend)]
    revision: str | None = None
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    chat_template: str | None = None
    max_tokens: PositiveInt = 1024
    temperature: float | None = Field(default=None, ge=0, le=2)  # for calls that would be greedy
    top_p: float = Field(default=1.0, gt=0, le=1)
    top_k: NonNegativeInt = 0
    repetition_penalty: PositiveFloat = 1.0
    engine_args: dict[str, JsonValue] = Field(default_factory=dict)
    base_url: Annotated[str, AfterValidator(settings.checked_url)] | None = None
    deployment: str | None = Field(default=None, min_length=1)  # names the server, whatever its address
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    thinking_args: dict[Literal["on", "off", "budget"], dict[str, JsonValue]] = Field(default_factory=dict)

    @property
    def backend_info(self) -> BackendInfo:
        return BACKENDS[self.backend]

    @property
    def address(self) -> str | None:
        """The name by which the store knows an endpoint: its `deployment`, or else its URL."""
        return self.deployment or self.base_url

    def overrides(self) -> dict[str, Any]:
        """Return the settings that `extra_body` replaces, with the values that are sent instead. None sends nothing."""
        fields = self.extra_body
        replaced = {name: fields[name] for name in _OVERRIDABLE if name in fields}
        if fields.get("max_completion_tokens") is not None:
            replaced["max_tokens"] = fields["max_completion_tokens"]
        return replaced

    @property
    def default_cap(self) -> int | None:
        """The cap on a reply's tokens if the study did not choose one. Only a model that was read from it can tell."""
        is_chosen = "max_tokens" in self.model_fields_set or "max_tokens" in self.overrides()
        return None if is_chosen else self.max_tokens

    @property
    def folder(self) -> Path | None:
        """A local model's folder, or None. Assumes that reading the study has made its path absolute."""
        return Path(self.id) if Path(self.id).is_absolute() and not self.backend_info.remote else None


class Model(Decoding, settings.ConnectionSettings):
    """A model's decoding settings, plus where and how it runs, which is no part of the store's keys."""

    title: str | None = Field(default=None, min_length=1)  # in tables and figures
    max_context: PositiveInt | None = None  # a ceiling
    context: PositiveInt | None = None  # overrides longest prompt + max_tokens
    device: str | None = Field(default=None, pattern=r"^[a-z]+(:\d+)?$")
    gpus: NonNegativeInt | None = None
    gpu_type: Annotated[str, AfterValidator(lambda name: gpu_named(name).name)] | None = None
    parallel: Literal["tensor", "data"] | None = None
    shards: int = Field(default=1, ge=1, le=256)  # jobs over which the work is spread
    parameters: PositiveFloat | None = None  # billions; lets a dry run place the model
    active_parameters: PositiveFloat | None = None  # billions, for one token; fewer than all in a mixture of experts
    batch_size: PositiveInt = 64  # transformers: sequences in flight
    cache_gb: PositiveFloat = 4.0  # memory for keys and values, with transformers or with vLLM on the CPU
    price: Price | None = None  # reading the study replaces the name of a listed price with that price

    @model_validator(mode="before")
    @classmethod
    def _default_backend(cls, entry: Any) -> Any:
        if not isinstance(entry, dict) or "backend" in entry:
            return entry
        if "base_url" in entry:
            return {**entry, "backend": "openai"}
        asks_for_gpu = entry.get("gpus") not in (None, 0, "0") or "gpu_type" in entry
        backend = "vllm" if asks_for_gpu and "device" not in entry else "transformers"
        return {**entry, "backend": backend}

    @model_validator(mode="after")
    def _keys_of_its_backend(self) -> Self:
        keys_set = {
            name
            for name, field in type(self).model_fields.items()
            if getattr(self, name) != field.get_default(call_default_factory=True)
        }
        local_keys = keys_set & _LOCAL_KEYS
        endpoint_keys = keys_set & _ENDPOINT_KEYS
        if self.backend_info.remote and local_keys:
            raise ValueError(f"`{min(local_keys)}` is for a local model, and means nothing to an endpoint; remove it")
        if not self.backend_info.remote and endpoint_keys:
            raise ValueError(
                f"`{min(endpoint_keys)}` is for an endpoint; remove it, or set `base_url` and no `backend`"
            )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.backend_info.check(BackendKeys(self.base_url, self.engine_args, self.device, self.gpus))
        if self.parallel == "tensor" and not self.backend_info.tensor_parallel:
            raise ValueError("`parallel: tensor` needs `backend: vllm`; or set `parallel: data`")
        if self.gpus == 0 and (self.gpu_type or self.parallel or not self.on_cpu):
            raise ValueError("`gpus: 0` contradicts `gpu_type`, `parallel` or `device`; remove one of them")
        if self.active_parameters and self.parameters and self.active_parameters > self.parameters:
            raise ValueError("`active_parameters` is above `parameters`; give both in billions")
        if self.context and self.max_context and self.context > self.max_context:
            raise ValueError(f"context ({self.context}) is above max_context ({self.max_context}); lower it")
        window = self.context or self.max_context
        if window and self.max_tokens >= window:
            raise ValueError(
                f"max_tokens ({self.max_tokens}) leaves no room for a prompt in a context of {window}; lower it"
            )
        return self

    @property
    def torch_device(self) -> str:
        if self.device:
            return self.device
        return "cuda" if self.gpus or self.gpu_type else self.backend_info.default_device

    @property
    def on_cpu(self) -> bool:
        """Whether the model needs no NVIDIA GPU."""
        return not self.torch_device.startswith("cuda")

    def decoding(self) -> Decoding:
        """Return only the settings that determine what the model writes, without those for speed and placement."""
        settings = self.model_dump(include=set(Decoding.model_fields))
        if self.dtype == "auto" and self.torch_device == "cpu":
            settings["dtype"] = "float32"  # most CPUs emulate the 16-bit types, slowly
        if self.deployment:
            settings["base_url"] = None
        settings["engine_args"] = {
            name: value for name, value in self.engine_args.items() if name not in _TUNING_ARGUMENTS
        }
        return Decoding(**settings)
