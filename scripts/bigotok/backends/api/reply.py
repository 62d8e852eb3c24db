"""From an endpoint's response to a completion. Only a finish reason that is known to be good makes a finished reply."""

import json
import logging
import math
import uuid
from contextlib import suppress
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

from bigotok.backends.api.cut_prompts import require_whole_prompt
from bigotok.backends.api.parameters import no_logprobs
from bigotok.backends.api.providers import provider_of
from bigotok.backends.api.usage import UNKNOWN_COUNTS, read_bill, read_counts, read_prompt_length
from bigotok.backends.model import Model
from bigotok.calls import thinking
from bigotok.calls.completion import Completion, FinishReason, Request
from bigotok.calls.tokenizer import count_prompt, load_tokenizer
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)

# What each server's finish reasons mean. A model's `finish_reasons` adds to them.
_ENDINGS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"), "stop"),
    **dict.fromkeys(("tool_calls", "function_call", "tool_use"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), "filtered"),
    **dict.fromkeys(("error", "abort", "aborted", "insufficient_system_resource"), "error"),
}
_MOST_STOP_TOKENS = 16  # a reply that is only a stop string is no longer
_MOST_CHARS_PER_TOKEN = 8  # gives a low estimate of the tokens in a trace that the server did not count


class BadReplyError(Exception):
    """The server's answer is not a usable completion, and the call should be retried."""


class EmptyReplyError(BadReplyError):
    """The reply has no text, and nothing shows that the model meant that."""


class UnknownEndingError(BadReplyError):
    """The reply's finish reason is not known. It is probably the server's habit, so retries would mostly be wasted."""


class Response(NamedTuple):
    """A server's reply, read into a completion and not yet checked."""

    completion: Completion  # with what was billed, also where it is not usable
    reason: str  # the finish reason in the server's words
    ending: str | None  # stop, length, filtered or error; None if the reason is not known
    tokens_read: int | None = None  # of the prompt, by the server's count


class ReplyReader:
    """Reads one endpoint's replies into completions, and checks that they can be used."""

    def __init__(self, model: Model, engine: str) -> None:
        self._model = model
        self._engine = engine
        self._endings = _ENDINGS | {reason.lower(): ending for reason, ending in model.finish_reasons.items()}
        self._tokenizer = load_tokenizer(model.tokenizer) if model.tokenizer else None
        self._may_cut_prompts = provider_of(model.provider, str(model.base_url)).may_cut_prompts
        self._warn_once = cache(log.warning)

    def read(self, request: Request, body: str, stops_sent: object) -> Response:
        """Parse the JSON body of a successful response. Raises `BadReplyError` if it is no chat completion."""
        try:
            response = json.loads(body)
            choice = response["choices"][0]
            reason = str(choice.get("finish_reason") or "null")
            ending = self._endings.get(reason.lower().partition(":")[0])
            usage = response.get("usage") or {}
            counts = read_counts(usage)
            tokens_read = read_prompt_length(usage)
            message = {} if ending == "filtered" else choice["message"]
            text = _text(message, cut_off=ending == "length")
            tool_calls = _tool_calls(message)
            confidence = _confidence(choice) if request.logprobs else None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            excerpt = " ".join(body.split())[:200]
            raise BadReplyError(f"a reply that is no chat completion: {excerpt!r}") from error
        if ending == "filtered":
            completion = self.refusal(f"filtered: the finish reason is {reason}")._replace(**counts)
        else:
            completion = self._completion(request, text, tool_calls, counts, cut_off=ending == "length")
        is_empty = completion.finish_reason == "eos" and not completion.text.strip()
        if is_empty and stops_sent and 0 < (counts["tokens_out"] or 0) <= _MOST_STOP_TOKENS:
            completion = completion._replace(finish_reason="stop")  # it began with a stop string, which is not returned
        completion = completion._replace(
            host=_name(response.get("provider")),
            served_model=_name(response.get("model")),
            system_fingerprint=_name(response.get("system_fingerprint")),
            service_tier=_name(response.get("service_tier")),
            billed_usd=read_bill(usage),
            confidence=confidence,
        )
        return Response(completion, reason, ending, tokens_read)

    def refusal(self, reason: str) -> Completion:
        """Return the completion that records a call which the server will never answer."""
        return Completion(uuid.uuid4().hex, reason, "refused", 0, 0, 0, engine=self._engine)

    def withheld(self, request: Request, limit: int | None) -> Completion:
        """Return the completion for a reply that used up `limit` tokens before any text, and came as an error."""
        counts = {**UNKNOWN_COUNTS, "tokens_out": limit, "tokens_reasoning": limit}
        return self._completion(request, "", "", counts, cut_off=True)

    def lost(self, request: Request) -> Completion:
        """Return the record of a call whose reply never arrived whole, so that its counts are unknown."""
        return Completion(uuid.uuid4().hex, "", "lost", None, None, _prompt_chars(request), engine=self._engine)

    def check(self, request: Request, response: Response, *, keep_empty: bool) -> None:
        """Raise an error if the reply did not finish, is empty, answers a cut prompt, or overran its budget."""
        completion, reason, ending, tokens_read = response
        if ending == "error":
            raise BadReplyError(f"the finish reason '{reason}'")
        if ending is None:
            raise UnknownEndingError(
                f"the unknown finish reason '{reason}' (if it marks a whole reply, set the model's "
                f"`finish_reasons: {{{reason}: stop}}`)"
            )
        if ending == "filtered":
            return
        if self._may_cut_prompts:
            require_whole_prompt(request, tokens_read)
        if completion.finish_reason == "eos" and not (completion.text.strip() or keep_empty):
            raise EmptyReplyError("an empty reply (if the model means it, set `keep_empty: true`)")
        has_answer = bool(thinking.after_thinking(completion.text, completion.opens_thinking))
        if request.logprobs and has_answer and completion.confidence is None:
            raise no_logprobs(self._model, "It was sent `logprobs: true`, and its reply has none.")
        reasoning_tokens = _least_reasoning_tokens(completion)
        if thinking.overruns(request.thinking, reasoning_tokens):
            raise BigotokError(
                f"{self._model.id} thought for {reasoning_tokens} tokens or more with `think` at {request.thinking}, "
                "so the server ignores the switch as it is sent. Set its `provider` or `thinking_args` "
                "(docs/providers.md)."
            )

    def _completion(
        self, request: Request, text: str, tool_calls: str, counts: dict[str, Any], *, cut_off: bool
    ) -> Completion:
        whole_output = text + tool_calls
        counts = self._filled_counts(counts, request, whole_output)
        self._warn_of_unknown_usage(counts, whole_output)
        opens_thinking = cut_off and self._template_opens_trace(request)
        finish: FinishReason = "length" if cut_off else "eos"
        if tool_calls:
            text = f"{text}\n\n{tool_calls}" if text.strip() else tool_calls
        elif request.stops.find(text, opens_thinking) is not None:
            finish = "stop"  # the text is stored whole, and cut when it is read
        return Completion(
            uuid.uuid4().hex,
            text,
            finish,
            chars_in=_prompt_chars(request),
            opens_thinking=opens_thinking,
            engine=self._engine,
            **counts,
        )

    def _template_opens_trace(self, request: Request) -> bool:
        """Whether the model's chat template begins a trace, as far as its `tokenizer` shows."""
        if not (self._tokenizer and self._tokenizer.chat_template) or request.thinking == 0:
            return False
        return thinking.ends_open(
            self._tokenizer.apply_chat_template(list(request.messages), add_generation_prompt=True, tokenize=False)
        )

    def _filled_counts(self, reported: dict[str, Any], request: Request, text: str) -> dict[str, Any]:
        """Return the counts, with those that the server left out filled in by the model's `tokenizer`, if any."""
        counts = dict(reported)
        if self._tokenizer and counts["tokens_in"] is None:
            counts["tokens_in"] = count_prompt(self._tokenizer, request.messages)
        if self._tokenizer and counts["tokens_out"] is None:
            counts["tokens_out"] = self._count_tokens(text)
        if counts["tokens_reasoning"]:
            return counts
        if thinking.after_thinking(text) is None:  # the trace never ended
            counts["tokens_reasoning"] = counts["tokens_out"]
        elif trace := _trace(text):
            counts["tokens_reasoning"] = (
                min(self._count_tokens(trace), counts["tokens_out"]) if self._tokenizer else None
            )
        return counts

    def _warn_of_unknown_usage(self, counts: dict[str, Any], text: str) -> None:
        """Warn, once, if a call's tokens are unknown."""
        lacks_a_count = None in (counts["tokens_in"], counts["tokens_out"])
        if lacks_a_count and (text or counts["tokens_out"]):
            self._warn_once(
                "the server reports no usage for some calls, or one that is absurd or does not add up. Set the "
                "model's `tokenizer`, or the study's `measure: chars4`."
            )

    def _count_tokens(self, text: str) -> int:
        assert self._tokenizer is not None
        return len(self._tokenizer.encode(text, add_special_tokens=False))


def _prompt_chars(request: Request) -> int:
    return sum(len(message["content"]) for message in request.messages)


def _least_reasoning_tokens(completion: Completion) -> int:
    """Return the completion's reasoning tokens, or a low estimate from its trace if they were not counted."""
    if completion.tokens_reasoning is not None:
        return completion.tokens_reasoning
    trace = _trace(completion.text)
    return len(trace) // _MOST_CHARS_PER_TOKEN if trace.strip() else 0


def _confidence(choice: dict[str, Any]) -> float | None:
    """Return the mean log-probability of the reply's tokens, or None if the server gives none."""
    logprobs = choice.get("logprobs") or {}
    values = [token["logprob"] for token in logprobs.get("content") or ()]
    if not values:  # some servers use the layout of the older completions API
        values = logprobs.get("token_logprobs") or []
    finite = [value for value in values if isinstance(value, int | float) and math.isfinite(value)]
    return fmean(finite) if finite else None


def _name(value: Any) -> str | None:
    """Return a name that a response gives, or None if it is empty or no text."""
    return _well_formed(value) if value and isinstance(value, str) else None


def _trace(text: str) -> str:
    return text[: thinking.trace_end(text)]


def _text(message: dict[str, Any], *, cut_off: bool) -> str:
    """The message's text, with separately returned reasoning put back in <think> tags."""
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    if trace := message.get("reasoning_content") or message.get("reasoning"):
        is_closed = content or message.get("tool_calls") or not cut_off
        after_trace = thinking.CLOSE + content if is_closed else ""
        content = thinking.OPEN + trace + after_trace
    return _well_formed(content)


def _tool_calls(message: dict[str, Any]) -> str:
    """The message's tool calls as a JSON list of `name` and `arguments`; empty if it has none.

    Their ids are left out, since those differ between replies that are the same.
    """
    functions = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
    if not functions and message.get("function_call"):
        functions = [message["function_call"]]
    calls = []
    for function in functions:
        arguments = function.get("arguments", function.get("input"))
        with suppress(ValueError, TypeError):  # arguments that are no JSON stay text
            arguments = json.loads(arguments)
        calls.append({"name": function["name"], "arguments": arguments})
    return _well_formed(json.dumps(calls, ensure_ascii=False)) if calls else ""


def _well_formed(text: str) -> str:
    """The text without lone surrogates, which JSON can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
