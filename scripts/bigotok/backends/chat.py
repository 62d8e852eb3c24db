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

_PLAIN_TEMPLATE = "{{ bos_token or '' }}{% for m in messages %}{{ m.content }}{% endfor %}"
# A template variable that may switch thinking on and off, such as `thinking` or `enable_thinking`.
_SWITCH_NAME = re.compile(r"\b(?:\w+_)?(?:think|thinking|reasoning)\b")
_OPENER_TOKENS = 40  # a marker that opens a trace lies within this many tokens of the prompt's end
_SAMPLE = "Q: If Ann has 12 pens and loses 5, how many are left?\n\nA: The answer is 7."
_Turns = tuple[tuple[str, str], ...]  # messages as (role, content) pairs, which can be hashed


class Chat:
    """A model's chat template and tokenizer, which turn messages into token ids, and output tokens into a reply."""

    def __init__(self, folder: Path, model: Decoding) -> None:
        self.tokenizer = load_tokenizer(folder)
        self._model_id = model.id
        self._template = _PLAIN_TEMPLATE if model.chat_template == "plain" else model.chat_template
        if not (self._template or self.tokenizer.chat_template):
            raise IncurableError(
                f"{model.id} has no chat template. Use its instruction-tuned version, or set the model's "
                "`chat_template` to `plain` or to a Jinja template."
            )
        tokenizer_eos = {self.tokenizer.eos_token_id} - {None}
        self.eos_ids = frozenset(_eos_ids_in_configs(folder)) | tokenizer_eos
        self._hidden_ids = self.eos_ids | self._control_token_ids()  # left out of decoded text
        self._cached_render = lru_cache(maxsize=256)(self._render)
        template = self._template or self.tokenizer.get_chat_template()
        self._switch_names = list(dict.fromkeys(["enable_thinking", *_SWITCH_NAME.findall(template)]))
        self._require_round_trip()

    def encode(self, messages: abc.Sequence[Message], think: int | None = None, effort: str | None = None) -> Prompt:
        """Return the messages as a tokenized prompt. `think` and `effort` are the request's `thinking` and `effort`."""
        turns = tuple((message["role"], message["content"]) for message in messages)
        should_think = None if think is None else think != 0
        return self._cached_render(turns, should_think, effort)

    def closing_ids(self, sequence: Sequence) -> list[int]:
        """Return the tokens that close the sequence's open trace, with the marker that matches its opening one."""
        text = self.decode([*sequence.prompt.ids[-_OPENER_TOKENS:], *sequence.output])
        ids: list[int] = self.tokenizer.encode(thinking.closing_of(text), add_special_tokens=False)
        return ids

    def _control_token_ids(self) -> set[int]:
        """Return the ids of the special tokens, except for the markers that open and close a trace."""
        return {
            token_id
            for token_id, token in self.tokenizer.added_tokens_decoder.items()
            if token.special and not thinking.is_marker(token.content)
        }

    def _require_round_trip(self) -> None:
        """Raise an error unless a prompt survives encoding and decoding. Garbled replies would be stored for good."""
        returned = self.decode(self.tokenizer.encode(_SAMPLE, add_special_tokens=False))
        if returned.strip() != _SAMPLE:
            raise IncurableError(
                f"the tokenizer of {self._model_id} turns {_SAMPLE!r} into {returned!r} under transformers "
                f"{metadata.version('transformers')}, so it would garble prompts or replies. Use a copy of the model "
                "whose tokenizer.json is whole."
            )

    def _render(self, turns: _Turns, think: bool | None, effort: str | None) -> Prompt:
        if effort and not self._takes_effort(turns):
            raise BigotokError(f"the chat template of {self._model_id} takes no `effort`. Remove that, or use `think`.")
        variables = {"reasoning_effort": effort} if effort else {}
        text = self._templated(turns, **variables) if think is None else self._with_thinking(turns, think, variables)
        # The template has written the BOS, if there is one; the tokenizer must not add a second.
        ids = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return Prompt(tuple(ids), len(text), thinking.ends_open(text))

    def _takes_effort(self, turns: _Turns) -> bool:
        return self._templated(turns, reasoning_effort="low") != self._templated(turns, reasoning_effort="high")

    def _with_thinking(self, turns: _Turns, think: bool, variables: dict[str, str]) -> str:
        """Return the prompt's text with thinking on or off.

        The template's switch is used if it has one. Otherwise an empty trace after the prompt turns thinking off.
        """
        switch = next((name for name in self._switch_names if self._is_switch(name, turns, variables)), None)
        switch_setting = {switch: think} if switch else {}
        text = self._templated(turns, **switch_setting, **variables)
        if thinking.ends_open(text):
            return text if think else text + thinking.closing_of(text)
        if switch:
            return text
        # A model that was trained to think has one token for the closing marker.
        if len(self.tokenizer.encode(thinking.CLOSE, add_special_tokens=False)) > 1:
            raise BigotokError(
                f"{self._model_id} shows no sign of {thinking.OPEN} traces, so `think` means nothing to it. "
                "Remove that."
            )
        empty_trace = f"{thinking.OPEN}\n{thinking.closing_of(thinking.OPEN)}"
        return text if think else text + empty_trace

    def _is_switch(self, name: str, turns: _Turns, variables: dict[str, str]) -> bool:
        """Whether the template variable of this name changes the prompt."""
        switched_on = self._templated(turns, **{name: True}, **variables)
        switched_off = self._templated(turns, **{name: False}, **variables)
        return switched_on != switched_off

    def _templated(self, turns: _Turns, **variables: object) -> str:
        from jinja2 import TemplateError

        messages = [{"role": role, "content": content} for role, content in turns]
        try:
            return templated(self.tokenizer, messages, chat_template=self._template, **variables)
        except TemplateError as error:
            raise BigotokError(
                f"the chat template of {self._model_id} refused a prompt ({error}). Set the model's `chat_template`."
            ) from error

    def decode(self, ids: abc.Sequence[int]) -> str:
        text: str = self.tokenizer.decode(
            [token_id for token_id in ids if token_id not in self._hidden_ids],
            skip_special_tokens=False,
            clean_up_tokenization_spaces=False,
        )
        return text

    def finish_reason(self, sequence: Sequence) -> FinishReason | None:
        """Return the reason why the sequence ends at its latest token, or None if it goes on."""
        stops = sequence.request.stops
        output = sequence.output
        if output[-1] in self.eos_ids:
            return "eos"
        # A stop of n bytes spans at most n tokens. Decoding all the output at every step is quadratic.
        longest_stop = max((len(stop.encode()) for stop in stops.deciding_strings), default=0)
        recent_text = self.decode(output[-1 - longest_stop :])
        if any(stop in recent_text for stop in stops.deciding_strings):
            whole_text = self.decode(output)
            if stops.find(whole_text, sequence.prompt.opens_thinking) is not None:
                return "stop"
        if len(output) >= sequence.request.max_tokens:
            return "length"
        if stops.loops and len(output) % loops.CHECK_EVERY == 0 and loops.ends_in_a_loop(output):
            return "loop"
        return None

    def reasoning_tokens(self, sequence: Sequence, text: str) -> int:
        """Count the output tokens up to the end of the reasoning trace. `text` is the decoded output."""
        if thinking.after_thinking(text, sequence.prompt.opens_thinking) is None:
            return len(sequence.output)
        closings = thinking.closings(text)
        if not closings:
            return 0

        def closings_within(length: int) -> int:
            return thinking.closings(self.decode(sequence.output[:length]))

        # The trace is the shortest beginning of the output that holds every closing marker.
        return bisect_left(range(len(sequence.output)), closings, key=closings_within)


def _eos_ids_in_configs(folder: Path) -> list[int]:
    """Return the end-of-sequence ids in the model's config files. Often only these name the end-of-turn token."""
    ids: list[int] = []
    for name in ("generation_config.json", "config.json"):
        file = folder / name
        if not file.exists():
            continue
        eos = json.loads(file.read_text()).get("eos_token_id")
        if isinstance(eos, int):
            ids.append(eos)
        elif eos:
            ids += eos
    return ids
