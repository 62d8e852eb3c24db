"""Telling a reasoning model's trace, which is its thinking, from its answer, by the markers of every model family."""

import re

OPEN = "<think>"
CLOSE = "</think>"
THINK_ON = -1  # with no budget; 0 is off
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_SWITCH = {**dict.fromkeys(("on", "true", "yes"), THINK_ON), **dict.fromkeys(("off", "false", "no"), 0)}
_TYPICAL_TRACE = 4000  # tokens; an assumption, of the order of a reasoning model on competition maths
_BUDGET_SLACK = 32  # tokens
# The markers that open a trace, and those that close one. Where a server drops special tokens, gpt-oss's channels
# are left as the bare words "analysis" and "assistantfinal".
_OPENS = re.compile(
    r"""<(?:\w+:)?(?:think|thinking|thought)> | ◁think▷ | \[THINK\] | <\|(?:begin_of_thought|START_THINKING)\|>
      | <\|channel\|?>(?:analysis|thought) | \A\s*analysis(?=[A-Z\d]) | \A\s*Here\ is\ my\ thought\ process:""",
    re.VERBOSE,
)
_CLOSES = re.compile(
    r"""</(?:\w+:)?(?:think|thinking|thought)> | ◁/think▷ | \[/THINK\] | <\|(?:end_of_thought|END_THINKING)\|>
      | <\|channel\|>final(?:<\|message\|>)? | <channel\|> | assistantfinal | \[BEGIN\ FINAL\ RESPONSE\]
      | Here\ is\ my\ response:""",
    re.VERBOSE,
)
# How a trace ends, by how it began. One that begins with a tag, such as <think>, ends with the closing tag.
_CLOSERS = {
    "◁think▷": "◁/think▷",
    "[THINK]": "[/THINK]",
    "<|begin_of_thought|>": "\n\n<|end_of_thought|>\n\n",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "\n<channel|>",
    "<|channel|>analysis": "<|end|><|start|>assistant<|channel|>final<|message|>",
    "Here is my thought process:": "\nHere is my response:\n",
}


def closing_of(text: str) -> str:
    """Return what must be written to close the last trace that the text opened."""
    openers = _OPENS.findall(text)
    opener = openers[-1].strip() if openers else OPEN
    if opener in _CLOSERS:
        return _CLOSERS[opener]
    tag = opener if re.fullmatch(r"<[\w:]+>", opener) else OPEN
    return f"\n</{tag[1:]}\n\n"


def expected_trace(think: int | None, effort: str | None, room: int) -> int:
    """Return the tokens of thinking to plan for, if there is no pilot run to go by.

    `room` is what the cap on output leaves beside the answer.
    """
    if think == 0 or (think is None and not effort):
        return 0
    budget = think if think and think > 0 else room
    return max(0, min(budget, room, _TYPICAL_TRACE))


def overruns(budget: int | None, tokens: int) -> bool:
    """Whether a trace of this many tokens is longer than its budget, by more than closing it can take."""
    return budget is not None and budget >= 0 and tokens > 1.1 * budget + _BUDGET_SLACK


def _may_hold_marker(text: str) -> bool:
    """Whether the text could hold a marker, by plain search, which is many times quicker than the patterns."""
    has_sign = "<" in text or "◁" in text or "]" in text
    return has_sign or "analysis" in text or "assistantfinal" in text or "Here is my " in text


def after_thinking(text: str, opened: bool = False) -> str | None:
    """Return the text that follows the trace, or None while the trace is open.

    `opened` says that the prompt ended inside a trace, as some chat templates have it.
    """
    if not _may_hold_marker(text):
        return None if opened else text
    end = trace_end(text)
    never_closed = opened and end == 0
    if never_closed or _OPENS.search(text, end):
        return None
    return text[end:]


def trace_of(text: str, opened: bool = False) -> str:
    """Return the text's thinking, without its markers; empty if it has none."""
    answer = after_thinking(text, opened) or ""
    trace = text[: len(text) - len(answer)]
    if not trace:
        return ""
    trace = _OPENS.sub("", trace)
    return _CLOSES.sub("", trace).strip()


def read_think(value: object) -> int:
    """Turn on, off or a number of tokens into a request's `thinking`: `THINK_ON`, 0 or that budget."""
    text = str(value).lower()
    if text.isdecimal():
        return int(text)
    if text not in _SWITCH:
        raise ValueError(f"'{value}' is not on, off or a number of tokens")
    return _SWITCH[text]


def trace_end(text: str) -> int:
    """Return the index just after the last closing marker, or 0."""
    return max((match.end() for match in _CLOSES.finditer(text)), default=0)


def closings(text: str) -> int:
    """Count the markers in the text that close a trace."""
    return len(_CLOSES.findall(text))


def closes_unopened(text: str) -> bool:
    """Whether the text ends a trace that it did not begin, which shows that the chat template began it."""
    return _may_hold_marker(text) and bool(_CLOSES.search(text)) and not _OPENS.search(text)


def ends_open(prompt: str) -> bool:
    """Whether a prompt's last words begin a trace."""
    ending = prompt.rstrip()[-40:]
    return any(match.end() == len(ending) for match in _OPENS.finditer(ending))


def is_marker(token: str) -> bool:
    """Whether a special token is part of a marker, and so must be kept in a reply's text."""
    if token in ("<|channel|>", "<|channel>", "<|message|>"):
        return True
    return bool(_OPENS.fullmatch(token) or _CLOSES.fullmatch(token))
