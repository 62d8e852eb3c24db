"""Removing what a model writes around its answer: thinking, in any family's markers, and special tokens."""

import re

from bigotok.calls.thinking import CLOSE, OPEN, after_thinking

_OPENS_THINKING = re.compile(
    r"""<(?:\w+:)?(?:think|thinking|thought)> | ◁think▷ | \[THINK\] | <\|(?:begin_of_thought|START_THINKING)\|>
      | <\|channel\|?>(?:analysis|thought) | \Aanalysis(?=[A-Z\d]) | \AHere\ is\ my\ thought\ process:""",
    re.VERBOSE,
)
_CLOSES_THINKING = re.compile(
    r"""</(?:\w+:)?(?:think|thinking|thought)> | ◁/think▷ | \[/THINK\] | <\|(?:end_of_thought|END_THINKING)\|>
      | <\|channel\|>final | <channel\|> | assistantfinal | \[BEGIN\ FINAL\ RESPONSE\] | Here\ is\ my\ response:""",
    re.VERBOSE,
)
_SIGNS = ("<", "◁", "THINK]", "analysis", "assistantfinal", "FINAL RESPONSE]", "Here is my ")  # every marker has one
_ENDS_TURN = re.compile(
    r"""<[|｜](?: im_end | im_start | eo[tms](?:_id)? | end | end.?of.?(?:text|turn|sentence|message)(?:_token)?
                | return | start | start_header_id | user | assistant | system | observation )[|｜]>
      | </s> | <end_of_turn> | <turn\|> | <eos> | \[END\ FINAL\ RESPONSE\]""",
    re.VERBOSE | re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]+[|｜]>")


def final_text(reply: str) -> str:
    """The reply without thinking, special tokens, and what follows its turn. Empty if its thinking never ends."""
    if not any(sign in reply for sign in _SIGNS):
        return reply.strip()
    text = after_thinking(_CLOSES_THINKING.sub(CLOSE, _OPENS_THINKING.sub(OPEN, reply.lstrip()))) or ""
    text = text.replace("<|begin_of_box|>", "<answer>").replace("<|end_of_box|>", "</answer>")
    turns = (_SPECIAL_TOKEN.sub("", turn).strip() for turn in _ENDS_TURN.split(text))
    return next(filter(None, turns), "")
