"""From an endpoint's response to a completion."""

import json
import logging
import re
import uuid
from typing import Any

from bigotok.backends.model import Model
from bigotok.calls import thinking
from bigotok.calls.completion import Completion, FinishReason, Request
from bigotok.calls.thinking import overruns
from bigotok.calls.tokenizer import count_prompt, load_tokenizer
from bigotok.errors import BigotokError

log = logging.getLogger(__name__)

# Words in an error that refuses one prompt for good.
_REFUSALS = {
    "too long": re.compile(
        r"(?i)context.(?:length|size|window)|(?:prompt|input|request|message)s? (?:is |are )?too (?:long|large)"
        r"|input tokens? .{0,30}exceed|reduce the length"
    ),
    "filtered": re.compile(r"(?i)content.(?:filter|policy|management|exists risk)|invalid_prompt|flagged|moderation"),
}


class BadReplyError(Exception):
    """The server's answer is not a usable completion, and the call should be retried."""


class ReplyReader:
    def __init__(self, model: Model, engine: str) -> None:
        self._model, self._engine, self._warned = model, engine, False
        self._tokenizer = load_tokenizer(model.tokenizer) if model.tokenizer else None

    def read(self, request: Request, body: str) -> Completion:
        try:
            response = json.loads(body)
            choice = response["choices"][0]
            reason, counts = choice.get("finish_reason"), _usage(response.get("usage") or {})
            if str(reason).startswith("content_filter"):
                return self._refused(f"filtered: the finish reason is {reason}")._replace(**counts)
            text = _text(choice["message"], reason)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadReplyError(f"a reply that is no chat completion: {' '.join(body.split())[:200]!r}") from error
        if reason in ("error", "abort"):
            raise BadReplyError(f"the finish reason '{reason}'")
        chars_in = sum(len(message["content"]) for message in request.messages)
        opened = reason == "length" and self._template_opens(request)
        counts = self._filled(counts, request, text)
        cut = request.stops.find(text, opened)
        finish: FinishReason = "stop" if cut is not None else "length" if reason == "length" else "eos"
        known = {"chars_in": chars_in, "opens_thinking": opened, "engine": self._engine, **counts}
        return Completion(uuid.uuid4().hex, text[:cut], finish, **known)

    def refusal(self, error: str) -> Completion | None:
        """The record of a refused call, if the error says that its prompt is too long or was filtered."""
        kind = next((kind for kind, words in _REFUSALS.items() if words.search(error)), None)
        message = re.search(r'"message": ?"((?:\\.|[^"\\])+)"', error)
        return self._refused(f"{kind}: {(message[1] if message else error)[:300]}") if kind else None

    def _refused(self, reason: str) -> Completion:
        return Completion(uuid.uuid4().hex, reason, "refused", 0, 0, 0, engine=self._engine)

    def _template_opens(self, request: Request) -> bool:
        """Whether the model's chat template begins a trace, as far as its `tokenizer` shows."""
        if not (self._tokenizer and self._tokenizer.chat_template) or request.thinking == 0:
            return False
        return thinking.ends_open(
            self._tokenizer.apply_chat_template(list(request.messages), add_generation_prompt=True, tokenize=False)
        )

    def checked(self, request: Request, completion: Completion, *, keep_empty: bool) -> Completion:
        """Return the completion, or raise an error if it is empty or overran its thinking budget."""
        if completion.finish_reason == "refused":
            return completion
        thought, budget = completion.tokens_reasoning or 0, request.thinking
        spent_unseen = completion.finish_reason == "length"
        if not (completion.text.strip() or spent_unseen or completion.finish_reason == "stop" or keep_empty):
            raise BadReplyError("an empty reply (if the model means it, set `keep_empty: true`)")
        if completion.tokens_reasoning is None and _trace(completion.text).strip():
            thought = len(_trace(completion.text)) // 8  # at the least
        if overruns(budget, thought):
            raise BigotokError(
                f"{self._model.id} thought for {thought} tokens or more with `think` at {budget}, so the server "
                "ignores the switch as it is sent. Set its `provider` or `thinking_args` (docs/providers.md)."
            )
        return completion

    def _filled(self, counts: dict[str, Any], request: Request, text: str) -> dict[str, Any]:
        """The counts, with those that the server left out filled in by the model's `tokenizer`, if it has one."""
        if self._tokenizer and counts["tokens_out"] is None:
            counts |= {"tokens_in": count_prompt(self._tokenizer, request.messages), "tokens_out": self._count(text)}
        if not counts["tokens_reasoning"] and thinking.after_thinking(text) is None:
            counts["tokens_reasoning"] = counts["tokens_out"]
        elif not counts["tokens_reasoning"] and (trace := _trace(text)):
            counts["tokens_reasoning"] = self._tokenizer and min(self._count(trace), counts["tokens_out"])
        if counts["tokens_out"] is None and not self._warned and text:
            self._warned = True
            log.warning("the server reports no usage. Set the model's `tokenizer`, or the study's `measure: chars4`.")
        return counts

    def _count(self, text: str) -> int:
        assert self._tokenizer is not None
        return len(self._tokenizer.encode(text, add_special_tokens=False))


def _trace(text: str) -> str:
    return text[: thinking.trace_end(text)]


def _text(message: dict[str, Any], reason: str | None) -> str:
    """The message's text, with separately returned reasoning put back in <think> tags."""
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    if trace := message.get("reasoning_content") or message.get("reasoning"):
        content = thinking.OPEN + trace + (thinking.CLOSE + content if content or reason != "length" else "")
    return str(content.encode(errors="replace").decode())


def _usage(usage: dict[str, Any]) -> dict[str, Any]:
    """Token counts from OpenAI's `usage`. Input includes cached tokens and output reasoning; zeros mean unknown."""
    prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if not prompt or output is None:
        return dict.fromkeys(("tokens_in", "tokens_out", "tokens_cached", "tokens_reasoning"))
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", usage.get("prompt_cache_hit_tokens"))
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # Some servers count thinking in the total and not in completion_tokens.
    if (hidden := (usage.get("total_tokens") or 0) - prompt - output) > 0:
        output, reasoning = output + hidden, reasoning or hidden
    return {
        "tokens_in": int(prompt),
        "tokens_out": int(output),
        "tokens_cached": cached and min(int(cached), int(prompt)),
        "tokens_reasoning": reasoning and min(int(reasoning), int(output)),
    }
