"""What a server's error means. Its status and code are read first, and its words only where those allow."""

import json
import re
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple


class Meaning(Enum):
    """The kinds of error that the client handles differently."""

    TOO_LONG = auto()  # this prompt is refused for good, for its length
    FILTERED = auto()  # this prompt is refused for good, for its content
    CUT_OFF = auto()  # the reply ran to its limit, and is not returned
    BAD_REQUEST = auto()  # this call fails, and others may not
    TRANSIENT = auto()  # the call is worth sending again
    NO_CREDIT = auto()
    DENIED = auto()  # every call would fail alike


_MEANING_OF_CODE = {
    **dict.fromkeys(
        ("context_length_exceeded", "context_window_exceeded", "exceed_context_size_error", "string_above_max_length"),
        Meaning.TOO_LONG,
    ),
    **dict.fromkeys(
        ("content_filter", "content_policy_violation", "invalid_prompt", "cyber_policy", "bio_policy"), Meaning.FILTERED
    ),
    **dict.fromkeys(
        ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active", "billing_error"), Meaning.NO_CREDIT
    ),
}
# With these codes, a request is at fault for another reason than its prompt, whatever the message mentions.
_NOT_THE_PROMPT = {"rate_limit_exceeded", "unknown_parameter", "unsupported_parameter", "unsupported_value"}
_MEANING_OF_WORDS = {
    r"max_tokens or model output limit was reached": Meaning.CUT_OFF,
    r"credit balance is too low": Meaning.NO_CREDIT,
    r"context.(?:length|size|window)": Meaning.TOO_LONG,
    r"(?:prompt|input|request|message)s? (?:is |are )?too (?:long|large)": Meaning.TOO_LONG,
    r"input tokens? .{0,30}exceed|reduce the length": Meaning.TOO_LONG,
    r"content.(?:filter|policy|management|exists risk)|(?:prompt|input|content) (?:was|is) flagged": Meaning.FILTERED,
}
_OUTAGE = re.compile(r"(?i)temporar|unavailable")
# A validation error, as vLLM's, quotes the request: `'input': {...}`, up to the `'loc'` of the next error. The quoted
# parameters and prompt say nothing of what is wrong.
_QUOTED_REQUEST = re.compile(r"""["']input\\?["']: ?[{\[].*?(?=["']loc\\?["']|$)""")
_BAD_REQUEST_STATUSES = (400, 413, 422)
_TRANSIENT_STATUSES = (408, 409, 425, 429)
OK = 200


class ServerError(NamedTuple):
    """An error that a server returned, in one shape whatever the provider."""

    status: int  # OK for an error inside a successful response that states no status of its own
    codes: frozenset[str]  # its `code` and `type`
    message: str
    flags_input: bool  # a router's moderation names the part of the prompt that it objects to
    text: str  # all of the response but a request that it quotes, on one line

    @classmethod
    def read(cls, status: int, text: str) -> "ServerError":
        """Parse a response's text. If it came with the status OK, an HTTP status in its `code` takes that place."""
        fields = _error_fields(text)
        metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
        code = str(fields.get("code"))
        if status == OK and re.fullmatch(r"[45]\d\d", code):
            status = int(code)
        one_line = _own_words(text)
        # A router quotes its host's error under `raw`.
        words = " ".join(str(part) for part in (fields.get("message"), metadata.get("raw")) if part)
        return cls(
            status=status,
            codes=frozenset({code, str(fields.get("type")), str(metadata.get("error_type"))}),
            message=_own_words(words) or one_line,
            flags_input="flagged_input" in metadata or "reasons" in metadata,
            text=one_line,
        )

    @property
    def meaning(self) -> Meaning:
        """The kind of error, decided by the status and the code. The message counts only where those leave it open."""
        if self.status == 402:
            return Meaning.NO_CREDIT
        by_code = next((meaning for code, meaning in _MEANING_OF_CODE.items() if code in self.codes), None)
        if self.status >= 500 or self.status in _TRANSIENT_STATUSES:
            # A content filter that fails with such a status has not judged the prompt, so its code is not believed.
            return by_code if by_code in (Meaning.NO_CREDIT, Meaning.TOO_LONG) else Meaning.TRANSIENT
        if by_code:
            return by_code
        if self.status == 403 and self.flags_input:
            return Meaning.FILTERED
        if self.status == OK:
            return self._meaning_of_words() or Meaning.TRANSIENT
        if self.status in _BAD_REQUEST_STATUSES:
            return self._meaning_of_words() or Meaning.BAD_REQUEST
        return Meaning.DENIED

    def __str__(self) -> str:
        return f"error {self.status}: {self.text[:400]}"

    def _meaning_of_words(self) -> Meaning | None:
        if self.codes & _NOT_THE_PROMPT or _OUTAGE.search(self.message):
            return None
        for pattern, meaning in _MEANING_OF_WORDS.items():
            if re.search(pattern, self.message, re.IGNORECASE):
                return meaning
        return None


def _own_words(text: str) -> str:
    """Return the text on one line, without any request that it quotes."""
    return _QUOTED_REQUEST.sub("", " ".join(text.split()))


def holds_error(text: str) -> bool:
    """Whether a response with the status OK reports an error, as a router's does once it has begun to answer."""
    return bool(_error_fields(text, bare=False))


def _error_fields(text: str, *, bare: bool = True) -> dict[str, Any]:
    """Return the error object in a response. With `bare`, a response that has none is taken to be the error itself."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        response = json.loads(text)
        if isinstance(response, list):  # Gemini wraps its error in a list
            response = response[0]
        error = response.get("error")
        if not error and response.get("choices"):
            error = response["choices"][0].get("error")
        if error:
            return error if isinstance(error, dict) else {"message": error}
        if bare or response.get("object") == "error":
            return dict(response)
    return {}
