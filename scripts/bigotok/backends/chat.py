"""Applying a model's chat template and tokenizer, for both local engines."""

import json
from bisect import bisect_left
from collections import abc
from functools import lru_cache
from pathlib import Path

from bigotok.backends import loops
from bigotok.backends.engine import Prompt, Sequence
from bigotok.backends.model import Decoding
from bigotok.calls import thinking
from bigotok.calls.completion import FinishReason, Message
from bigotok.errors import BigotokError

_PLAIN = "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}{% endfor %}"
# Llama 3.1's template prints this date. Later ones print today's, which would change prompts daily.
_DATE = "26 Jul 2024"
_CLOSING = f"\n{thinking.CLOSE}\n\n"
_Turns = tuple[tuple[str, str], ...]


class Chat:
    def __init__(self, folder: Path, model: Decoding) -> None:
        from transformers import AutoTokenizer

        try:
            self.tokenizer = AutoTokenizer.from_pretrained(folder)
        except (OSError, ValueError) as error:
            raise BigotokError(f"cannot load the tokenizer of {model.id}: {error}") from error
        self._id = model.id
        self._template = _PLAIN if model.chat_template == "plain" else model.chat_template
        if not (self._template or self.tokenizer.chat_template):
            raise BigotokError(
                f"{model.id} has no chat template. Use its instruction-tuned version, or set the model's "
                "`chat_template` to `plain` or to a Jinja template."
            )
        self.eos_ids = frozenset(_stated_eos(folder)) | {self.tokenizer.eos_token_id} - {None}
        special = {i: token.content for i, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        self._unwritten = self.eos_ids | {i for i, token in special.items() if not thinking.is_marker(token)}
        self._encode = lru_cache(maxsize=256)(self._render)

    def encode(self, messages: abc.Sequence[Message], think: int | None = None, effort: str | None = None) -> Prompt:
        """The messages as a tokenized prompt. `think` and `effort` are a request's."""
        turns = tuple((message["role"], message["content"]) for message in messages)
        return self._encode(turns, None if think is None else think != 0, effort)

    def closing(self) -> list[int]:
        """The tokens that end a trace whose budget has run out."""
        ids: list[int] = self.tokenizer.encode(_CLOSING, add_special_tokens=False)
        return ids

    def _render(self, turns: _Turns, think: bool | None, effort: str | None) -> Prompt:
        asked = {"reasoning_effort": effort} if effort else {}
        if effort and self._templated(turns, reasoning_effort="low") == self._templated(turns, reasoning_effort="high"):
            raise BigotokError(f"the chat template of {self._id} takes no `effort`. Remove that, or use `think`.")
        text = self._templated(turns, **asked) if think is None else self._switched(turns, think, asked)
        # The template has written the BOS, if there is one; the tokenizer must not add a second.
        ids = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return Prompt(tuple(ids), len(text), thinking.ends_open(text))

    def _switched(self, turns: _Turns, think: bool, asked: dict[str, str]) -> str:
        """The prompt with thinking on or off: by the template's `enable_thinking`, or else by an empty trace."""
        text = self._templated(turns, enable_thinking=think, **asked)
        if text.rstrip().endswith(thinking.OPEN):
            return text if think else text + _CLOSING
        if text != self._templated(turns, enable_thinking=not think, **asked):
            return text
        if len(self.tokenizer.encode(thinking.CLOSE, add_special_tokens=False)) > 1:
            raise BigotokError(
                f"{self._id} shows no sign of {thinking.OPEN} traces, so `think` means nothing to it. Remove that."
            )
        return text if think else f"{text}{thinking.OPEN}\n{_CLOSING}"

    def _templated(self, turns: _Turns, **switch: object) -> str:
        from jinja2 import TemplateError

        try:
            text: str = self.tokenizer.apply_chat_template(
                [{"role": role, "content": content} for role, content in turns],
                chat_template=self._template,
                add_generation_prompt=True,
                tokenize=False,
                date_string=_DATE,
                **switch,
            )
        except TemplateError as error:
            raise BigotokError(
                f"the chat template of {self._id} refused a prompt ({error}). Set the model's `chat_template`."
            ) from error
        return text

    def decode(self, ids: abc.Sequence[int]) -> str:
        text: str = self.tokenizer.decode(
            [i for i in ids if i not in self._unwritten],
            skip_special_tokens=False,
            clean_up_tokenization_spaces=False,
        )
        return text

    def finish_reason(self, sequence: Sequence) -> FinishReason | None:
        """The reason why the sequence ends at its latest token, or None if it goes on."""
        stops = sequence.request.stops
        if sequence.output[-1] in self.eos_ids:
            return "eos"
        # A stop of n bytes spans at most n tokens. Decoding all the output at every step is quadratic.
        recent = self.decode(sequence.output[-1 - max((len(s.encode()) for s in stops.strings), default=0) :])
        if any(stop in recent for stop in stops.strings):
            whole = self.decode(sequence.output)
            if stops.find(whole, sequence.prompt.opens_thinking) is not None:
                return "stop"
        if len(sequence.output) >= sequence.request.max_tokens:
            return "length"
        looping = stops.loops and not len(sequence.output) % loops.CHECK_EVERY and loops.ends_in_a_loop(sequence.output)
        return "loop" if looping else None

    def reasoning_tokens(self, sequence: Sequence, text: str) -> int:
        """The number of output tokens up to the end of the reasoning trace."""
        if thinking.after_thinking(text, sequence.prompt.opens_thinking) is None:
            return len(sequence.output)
        closings = thinking.closings(text)
        lengths = range(len(sequence.output))
        return closings and bisect_left(
            lengths, closings, key=lambda n: thinking.closings(self.decode(sequence.output[:n]))
        )


def _stated_eos(folder: Path) -> list[int]:
    """The end-of-sequence ids in the model's config files, which often alone name the end-of-turn token."""
    ids: list[int] = []
    for name in ("generation_config.json", "config.json"):
        if (file := folder / name).exists():
            stated = json.loads(file.read_text()).get("eos_token_id")
            ids += [stated] if isinstance(stated, int) else stated or []
    return ids
