"""The parameters that are sent with a request. Which of them a server refuses is learnt from its errors."""

import json
import logging
import re
from typing import Any, NamedTuple

from bigotok.backends.api.providers import candidates, thinking_fields, thinking_mode
from bigotok.backends.model import Model
from bigotok.calls.completion import Request
from bigotok.calls.secrets import revealed
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)
MAX_STOPS = 4
# The parameters that a call can do without. If an error names two of them, the earlier one here is dropped.
_OPTIONAL = ("top_p", "seed", "stop", "temperature")


class Body(NamedTuple):
    """The fields of an HTTP request, other than the model and the messages, with a note of how they were chosen."""

    fields: dict[str, Any]
    dropped: list[str]  # parameters that the study asks for, and that the server would not take
    thinking: dict[str, Any]  # the fields that are a guess at how this server takes `think`
    on_trial: list[str]  # the fields that only switch a sampler off, and that an unknown server may refuse


class Parameters:
    """Builds the body of each request to one endpoint, and remembers what the server has refused so far."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._extra = revealed(model.extra_body)
        self._providers = candidates(model.provider, str(model.base_url))
        self._neutral = self._providers[0].neutral or {}
        # Some refusals hold only while the model thinks, so they are kept for each `think` and `effort`.
        self._refused: dict[tuple[int | None, str | None], set[str]] = {}
        self._refused_thinking: list[dict[str, Any]] = []  # the guesses at `think` that were refused
        self._thinking_refusal = ""  # what the server said of the last of those

    def body(self, request: Request) -> Body:
        """Return the fields to send for the request, without those that the server is known to refuse."""
        refused = self._refused.setdefault((request.thinking, request.effort), set())
        optional = _optional_fields(request)
        dropped = [name for name in _OPTIONAL if name in refused and optional[name] is not None]
        thinking, is_guess = self._thinking_fields(request.thinking)

        # Where two of these steps set one field, the later wins.
        limit_name = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        fields: dict[str, Any] = {limit_name: request.max_tokens}
        fields |= {name: value for name, value in optional.items() if name not in dropped}
        if request.top_k:
            fields["top_k"] = request.top_k
        if request.repetition_penalty != 1:
            fields["repetition_penalty"] = request.repetition_penalty
        if request.logprobs:
            fields["logprobs"] = True
        fields |= self._providers[0].always or {}
        fields |= self._extra
        fields |= json.loads(request.output_format or "{}")
        fields |= thinking
        if request.effort:
            fields["reasoning_effort"] = request.effort

        neutral = {name: value for name, value in self._neutral.items() if name not in fields}
        is_unknown_server = len(self._providers) > 1
        return Body(
            fields={name: value for name, value in (fields | neutral).items() if value is not None},
            # A top_p of 1 is every server's default, so nothing is lost by dropping it.
            dropped=[name for name in dropped if name != "top_p" or request.top_p < 1],
            thinking=thinking if is_guess else {},
            on_trial=list(neutral) if is_unknown_server else [],
        )

    def recorded(self, body: Body) -> str:
        """Return the body's fields as a completion records them: as JSON, without our seed, and with secrets masked."""
        fields = {name: value for name, value in body.fields.items() if name != "seed" or name in self._extra}
        masked = {name: self._model.extra_body[name] for name in fields if fields[name] == self._extra.get(name)}
        return json.dumps(fields | masked, ensure_ascii=False)

    def learn(self, request: Request, body: Body, error: str) -> bool:
        """Adapt later requests to the server's error, by leaving out or rewording what it refuses.

        Returns whether there was anything to adapt, so that the request is worth sending again.
        """
        refused = self._refused[request.thinking, request.effort]
        adaptable = body.fields.keys() - self._extra  # what `extra_body` sets is sent as it is
        if "max_tokens" in adaptable and _asks_for_max_completion_tokens(error):
            refused.add("max_tokens")
            return True
        if request.logprobs and re.search(r"(?i)log.?prob", error):
            raise no_logprobs(self._model, f"It said: {error[:300]}")
        if any(_mentions(error, name) for name in body.on_trial):
            self.drop_neutral()
            return True
        for name in _OPTIONAL:
            if name in adaptable and _mentions(error, name):
                if name not in refused:
                    log.info("The server does not take `%s`, so it is no longer sent.", name)
                refused.add(name)
                return True
        if any(_mentions(error, name) for name in body.thinking):
            self._refused_thinking.append(body.thinking)
            self._thinking_refusal = f" It said: {error[:300]}"
            return True
        return False

    def drop_neutral(self) -> None:
        """Stop sending the fields that only switch a sampler off."""
        if self._neutral:
            log.info("The server does not take %s, so they are no longer sent.", ", ".join(self._neutral))
        self._neutral = {}

    def _thinking_fields(self, think: int | None) -> tuple[dict[str, Any], bool]:
        """Return the fields that ask for `think`, and whether they are a guess and not the model's `thinking_args`."""
        if think is None:
            return {}, False
        configured = thinking_fields(self._model.thinking_args, think)
        if configured is not None:
            return configured, False
        for provider in self._providers:
            guess = thinking_fields(provider.thinking, think)
            if guess and guess not in self._refused_thinking:
                return guess, True
        raise self._no_way_to_think(think)

    def _no_way_to_think(self, think: int) -> BigotokError:
        mode = thinking_mode(think)
        wanted = {"off": "switch thinking off", "on": "switch thinking on", "budget": "give thinking a budget"}[mode]
        if self._providers[0].takes_effort:
            cure = "Vary `effort` in place of `think`"
        elif mode == "budget":
            cure = "Write `think: on` in place of a budget"
        else:
            cure = "Give `think` a budget, or leave it out"
        return BigotokError(
            f"{self._model.base_url} takes no way that is known to {wanted} for {self._model.id}. {cure}, or set the "
            f"model's `thinking_args` (docs/providers.md).{self._thinking_refusal}"
        )


def no_logprobs(model: Model, evidence: str) -> BigotokError:
    return BigotokError(
        f"{model.base_url} gives no log-probabilities for {model.id}, which a strategy asks for. {evidence} List that "
        "strategy under the `strategies` of a model that does."
    )


def without_trial(body: Body) -> Body:
    """Return the body without its `on_trial` fields."""
    fields = {name: value for name, value in body.fields.items() if name not in body.on_trial}
    return body._replace(fields=fields, on_trial=[])


def _optional_fields(request: Request) -> dict[str, Any]:
    """Return the request's values for the `_OPTIONAL` parameters. None stands for one that it does not use."""
    seed = None if request.seed is None else request.seed % 2**31
    # A guarded stop must not fire inside thinking, which a server cannot promise. We cut the reply ourselves.
    stops = [] if request.stops.guarded else list(request.stops.strings[:MAX_STOPS])
    return {"top_p": request.top_p, "seed": seed, "stop": stops or None, "temperature": request.temperature}


def _asks_for_max_completion_tokens(error: str) -> bool:
    return "max_completion_tokens" in error and bool(re.search("(?i)unsupported|not supported|instead", error))


def _mentions(error: str, parameter: str) -> bool:
    return bool(re.search(rf"\b{parameter}\b", error))
