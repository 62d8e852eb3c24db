"""A request's parameters, as far as the server takes them. What it refuses is learnt from its errors."""

import json
import logging
import re
from typing import Any, NamedTuple

from bigotok.backends.api.providers import candidates, thinking_fields
from bigotok.backends.model import Model
from bigotok.calls.completion import Request
from bigotok.calls.secrets import revealed
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)
MAX_STOPS = 4
_OPTIONAL = ("top_p", "seed", "stop", "temperature")  # of two that an error names, the earlier is dropped


class Body(NamedTuple):
    fields: dict[str, Any]
    dropped: list[str]  # what the study asks for, and the server would not take
    thinking: dict[str, Any]  # those of the fields that were guessed for `think`
    on_trial: list[str]  # those that only switch a sampler off, and that an unknown server may refuse


class Parameters:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._extra = revealed(model.extra_body)
        self._providers = candidates(model.provider, str(model.base_url))
        self._neutral = self._providers[0].neutral or {}
        # Some refusals hold only while the model thinks, so they are kept for each `think` and `effort`.
        self._refused: dict[tuple[int | None, str | None], set[str]] = {}
        self._refused_ways: list[dict[str, Any]] = []
        self._last_refusal = ""  # of a way to think, in the server's words

    def body(self, request: Request) -> Body:
        """Guarded stops are left out, since a server would also stop inside thinking."""
        refused = self._refused.setdefault((request.thinking, request.effort), set())
        optional = {
            "top_p": request.top_p,
            "seed": None if request.seed is None else request.seed % 2**31,
            "stop": None if request.stops.guarded else list(request.stops.strings[:MAX_STOPS]) or None,
            "temperature": request.temperature,
        }
        dropped = [name for name in _OPTIONAL if name in refused and optional[name] is not None]
        given = None if request.thinking is None else thinking_fields(self._model.thinking_args, request.thinking)
        guessed = self._thinking(request.thinking) if request.thinking is not None and given is None else {}
        fields = {
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
            **{name: value for name, value in optional.items() if name not in dropped},
            **({"top_k": request.top_k} if request.top_k else {}),
            **({"repetition_penalty": request.repetition_penalty} if request.repetition_penalty != 1 else {}),
            **({"logprobs": True} if request.logprobs else {}),
            **(self._providers[0].always or {}),
            **self._extra,
            **json.loads(request.output_format or "{}"),
            **(given or guessed),
            **({"reasoning_effort": request.effort} if request.effort else {}),
        }
        neutral = {name: value for name, value in self._neutral.items() if name not in fields}
        sent = {name: value for name, value in (fields | neutral).items() if value is not None}
        dropped = [name for name in dropped if name != "top_p" or request.top_p < 1]  # which is the default
        is_unknown_server = len(self._providers) > 1
        return Body(sent, dropped, guessed, list(neutral) if is_unknown_server else [])

    def recorded(self, body: Body) -> str:
        """The body's fields as a completion keeps them: as JSON, without the seed, and with secrets masked."""
        fields = {name: value for name, value in body.fields.items() if name != "seed" or name in self._extra}
        masked = {name: self._model.extra_body[name] for name in fields if fields[name] == self._extra.get(name)}
        return json.dumps(fields | masked, ensure_ascii=False)

    def learn(self, request: Request, body: Body, error: str) -> bool:
        """Whether the error refuses something that can be left out or said otherwise. If so, later requests do that."""
        refused = self._refused[request.thinking, request.effort]
        sent = body.fields.keys() - self._extra
        if (
            "max_tokens" in sent
            and "max_completion_tokens" in error
            and re.search("(?i)unsupported|not supported|instead", error)
        ):
            refused.add("max_tokens")
            return True
        if request.logprobs and re.search(r"(?i)log.?prob", error):
            raise no_logprobs(self._model, f"It said: {error[:300]}")
        if any(_names(error, name) for name in body.on_trial):
            self.drop_neutral()
            return True
        if name := next((name for name in _OPTIONAL if name in sent and _names(error, name)), None):
            if name not in refused:
                log.info("The server does not take `%s`, so it is no longer sent.", name)
            refused.add(name)
            return True
        if any(_names(error, name) for name in body.thinking):
            self._refused_ways.append(body.thinking)
            self._last_refusal = f" It said: {error[:300]}"
            return True
        return False

    def drop_neutral(self) -> None:
        if self._neutral:
            log.info("The server does not take %s, so they are no longer sent.", ", ".join(self._neutral))
        self._neutral = {}

    def _thinking(self, think: int) -> dict[str, Any]:
        for provider in self._providers:
            if (fields := thinking_fields(provider.thinking, think)) and fields not in self._refused_ways:
                return fields
        wanted = "switch thinking off" if not think else "switch thinking on" if think < 0 else "give thinking a budget"
        if self._providers[0].takes_effort:
            cure = "Vary `effort` in place of `think`"
        else:
            cure = "Write `think: on` in place of a budget" if think > 0 else "Give `think` a budget, or leave it out"
        raise BigotokError(
            f"{self._model.base_url} takes no way that is known to {wanted} for {self._model.id}. {cure}, or set the "
            f"model's `thinking_args` (docs/providers.md).{self._last_refusal}"
        )


def no_logprobs(model: Model, evidence: str) -> BigotokError:
    return BigotokError(
        f"{model.base_url} gives no log-probabilities for {model.id}, which a strategy asks for. {evidence} List that "
        "strategy under the `strategies` of a model that does."
    )


def without_trial(body: Body) -> Body:
    """The body without the fields that are on trial."""
    return body._replace(
        fields={name: value for name, value in body.fields.items() if name not in body.on_trial}, on_trial=[]
    )


def _names(error: str, parameter: str) -> bool:
    return bool(re.search(rf"\b{parameter}\b", error))
