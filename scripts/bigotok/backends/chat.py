"""Applying a model's chat template and tokenizer, for both local engines."""

import json
import re
from bisect import bisect_left
from collections import abc
from functools import lru_cache
from importlib import metadata
from pathlib import Path

from bigotok.backends import loops
from bigotok.backends.engine import Prompt, Sequence
from bigotok.backends.model import Decoding
from bigotok.calls import thinking
from bigotok.calls.completion import FinishReason, Message
from bigotok.calls.tokenizer import load_tokenizer, templated
from bigotok.errors import BigotokError, IncurableError

_PLAIN = "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}{% endfor %}"
_SWITCH = re.compile(r"\b(?:\w+_)?(?:think|thinking|reasoning)\b")  # a variable, such as enable_thinking
_OPENER_TOKENS = 40  # at the end of a prompt, which hold any marker that opens a trace
_SAMPLE = "Q: If Ann has 12 pens and loses 5, how many are left?\n\nA: The answer is 7."
_Turns = tuple[tuple[str, str], ...]


class Chat:
    def __init__(self, folder: Path, model: Decoding) -> None:
        self.tokenizer = load_tokenizer(folder)
        self._id = model.id
        self._template = _PLAIN if model.chat_template == "plain" else model.chat_template
        if not (self._template or self.tokenizer.chat_template):
            raise IncurableError(
                f"{model.id} has no chat template. Use its instruction-tuned version, or set the model's "
                "`chat_template` to `plain` or to a Jinja template."
            )
        self.eos_ids = frozenset(_stated_eos(folder)) | {self.tokenizer.eos_token_id} - {None}
        special = {i: token.content for i, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        self._unwritten = self.eos_ids | {i for i, token in special.items() if not thinking.is_marker(token)}
        self._encode = lru_cache(maxsize=256)(self._render)
        template = self._template or self.tokenizer.get_chat_template()
        self._switches = list(dict.fromkeys(["enable_thinking", *_SWITCH.findall(template)]))
        self._require_round_trip()

    def encode(self, messages: abc.Sequence[Message], think: int | None = None, effort: str | None = None) -> Prompt:
        """The messages as a tokenized prompt. `think` and `effort` are a request's."""
        turns = tuple((message["role"], message["content"]) for message in messages)
        return self._encode(turns, None if think is None else think != 0, effort)

    def closing(self, sequence: Sequence) -> list[int]:
        """The tokens that end the sequence's open trace, in the marker with which its prompt or output began it."""
        begun = self.decode([*sequence.prompt.ids[-_OPENER_TOKENS:], *sequence.output])
        ids: list[int] = self.tokenizer.encode(thinking.closing_of(begun), add_special_tokens=False)
        return ids

    def _require_round_trip(self) -> None:
        """Raise an error unless a prompt survives encoding and decoding. Garbled replies would be stored for good."""
        returned = self.decode(self.tokenizer.encode(_SAMPLE, add_special_tokens=False))
        if returned.strip() != _SAMPLE:
            raise IncurableError(
                f"the tokenizer of {self._id} turns {_SAMPLE!r} into {returned!r} under transformers "
                f"{metadata.version('transformers')}, so it would garble prompts or replies. Use a copy of the model "
                "whose tokenizer.json is whole."
            )

    def _render(self, turns: _Turns, think: bool | None, effort: str | None) -> Prompt:
        asked = {"reasoning_effort": effort} if effort else {}
        if effort and self._templated(turns, reasoning_effort="low") == self._templated(turns, reasoning_effort="high"):
            raise BigotokError(f"the chat template of {self._id} takes no `effort`. Remove that, or use `think`.")
        text = self._templated(turns, **asked) if think is None else self._switched(turns, think, asked)
        # The template has written the BOS, if there is one; the tokenizer must not add a second.
        ids = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return Prompt(tuple(ids), len(text), thinking.ends_open(text))

    def _switched(self, turns: _Turns, think: bool, asked: dict[str, str]) -> str:
        """The prompt with thinking on or off: by the template's own switch, or else by an empty trace."""
        switch = next((name for name in self._switches if self._is_switch(name, turns, asked)), None)
        text = self._templated(turns, **({switch: think} if switch else {}), **asked)
        if thinking.ends_open(text):
            return text if think else text + thinking.closing_of(text)
        if switch:
            return text
        if len(self.tokenizer.encode(thinking.CLOSE, add_special_tokens=False)) > 1:
            raise BigotokError(
                f"{self._id} shows no sign of {thinking.OPEN} traces, so `think` means nothing to it. Remove that."
            )
        return text if think else f"{text}{thinking.OPEN}\n{thinking.closing_of(thinking.OPEN)}"

    def _is_switch(self, name: str, turns: _Turns, asked: dict[str, str]) -> bool:
        return self._templated(turns, **{name: True}, **asked) != self._templated(turns, **{name: False}, **asked)

    def _templated(self, turns: _Turns, **variables: object) -> str:
        from jinja2 import TemplateError

        messages = [{"role": role, "content": content} for role, content in turns]
        try:
            return templated(self.tokenizer, messages, chat_template=self._template, **variables)
        except TemplateError as error:
            raise BigotokError(
                f"the chat template of {self._id} refused a prompt ({error}). Set the model's `chat_template`."
            ) from error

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
