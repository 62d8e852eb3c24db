"""Removing what a model writes around its answer: its thinking, and special tokens."""

import re

from bigotok.calls.thinking import after_thinking

# A token that ends the model's turn or begins another, such as <|im_end|>, <|eot_id|> or </s>.
_ENDS_TURN = re.compile(
    r"""<[|｜](?: im_end | im_start | eo[tms](?:_id)? | end | end.?of.?(?:text|turn|sentence|message)(?:_token)?
                | return | start | start_header_id | user | assistant | system | observation )[|｜]>
      | </s> | <end_of_turn> | <turn\|> | <eos> | \[END\ FINAL\ RESPONSE\]""",
    re.VERBOSE | re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(r"<[|｜][\w▁]+[|｜]>")


def final_text(reply: str) -> str:
    """Return the reply without its thinking, its special tokens, and anything that follows its turn.

    The result is empty if the thinking never ends.
    """
    text = after_thinking(reply) or ""
    if "<" not in text and "[END" not in text:
        return text.strip()
    had_thinking = len(text) < len(reply)
    if had_thinking and text.lstrip().startswith("<response>"):  # Granite wraps what follows its trace in these tags
        text = text.lstrip().removeprefix("<response>").partition("</response>")[0]
    text = text.replace("<|begin_of_box|>", "<answer>").replace("<|end_of_box|>", "</answer>")
    turns = (_SPECIAL_TOKEN.sub("", turn).strip() for turn in _ENDS_TURN.split(text))
    return next(filter(None, turns), "")
