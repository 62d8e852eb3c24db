"""An endpoint's settings in a study. No error message here repeats a value that could be an API key."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from bigotok.backends.api.keys import read_key, usual_variable
from bigotok.backends.api.providers import PROVIDERS
from bigotok.calls.secrets import credentials_in
from bigotok.errors import BigotokError, unknown
from bigotok.files.frozen import Frozen

# A host name or an IPv6 address in brackets, and perhaps a port: `api.openai.com`, `localhost:8000` or `[::1]:8000`.
_HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?")
# OpenAI advises 15 minutes for a flex call, and backing off while it has no capacity. These retries take 45 minutes.
_FLEX_DEFAULTS = {"timeout": 900.0, "retries": 66}


def checked_url(url: str) -> str:
    """Return the normalised base URL. It is stored with every request, so one that holds a secret is refused."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must begin with http:// or https://, as in http://localhost:8000/v1")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("it may hold no password or query, since it is stored; keys go in the environment")
    if not _HOST_AND_PORT.fullmatch(parts.netloc):
        raise ValueError("its host or port is not well formed; write it as http://localhost:8000/v1")
    return url.rstrip("/").removesuffix("/chat/completions")


def _checked_provider(name: str) -> str:
    if name not in PROVIDERS:
        raise ValueError(unknown("provider", name, PROVIDERS).rstrip("."))
    return name


def _checked_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,60}", name):
        raise ValueError("give the name of an environment variable in capitals, such as MY_API_KEY, and not the key")
    return name


class ConnectionSettings(Frozen):
    """How an endpoint is reached. None of it invalidates stored completions."""

    api_key_env: Annotated[str, AfterValidator(_checked_variable_name)] | None = None
    api_version: str | None = Field(default=None, pattern=r"^[\w-]+$")  # Azure's, which also sends the key as `api-key`
    headers: dict[str, str] = Field(default_factory=dict)
    provider: Annotated[str, AfterValidator(_checked_provider)] | None = None  # by default, told from the address
    concurrency: int = Field(default=8, ge=1, le=1000)
    timeout: PositiveFloat = 600.0  # seconds
    retries: int = Field(default=10, ge=0, le=100)
    keep_empty: bool = False
    finish_reasons: dict[str, Literal["stop", "length", "filtered", "error"]] = Field(default_factory=dict)
    max_spend: NonNegativeFloat | None = None  # US$
    tokenizer: str | None = None  # counts what the server does not report
    service_tier: Literal["flex"] | None = None
    cache_hit_rate: float | None = Field(default=None, ge=0, le=1)  # reading the study copies it into the price

    @model_validator(mode="before")
    @classmethod
    def _patient_with_flex(cls, entry: Any) -> Any:
        return _FLEX_DEFAULTS | entry if isinstance(entry, dict) and entry.get("service_tier") == "flex" else entry

    def key_variable(self, url: str) -> str | None:
        """Return the environment variable whose key is sent to the address, or None if it gets no key."""
        return self.api_key_env or usual_variable(url)

    def api_key(self, url: str) -> str | None:
        """Return the key for the address. One must be set if there is a variable for it, unless `headers` has it."""
        variable = self.key_variable(url)
        key = read_key(variable) if variable else None
        may_be_in_headers = not self.api_key_env and any(credentials_in(self.headers))
        if variable and not key and not may_be_in_headers:
            raise BigotokError(
                f"{url} needs a key, and {variable} is not set. Export it, or name another variable as the model's "
                "`api_key_env`, and run again."
            )
        return key
