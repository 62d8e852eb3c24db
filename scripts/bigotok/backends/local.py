"""The back end around an inference engine that runs in this process."""

import asyncio
import uuid
from dataclasses import replace
from statistics import fmean

from bigotok.backends.chat import Chat
from bigotok.backends.engine import Engine, Prompt, Sequence
from bigotok.calls.completion import Completion, Request
from bigotok.calls.thinking import after_thinking, overruns
from bigotok.errors import BigotokError, IncurableError
from bigotok.files.hashing import seed_from

# The event loop gets this many turns between two steps, so that a finished call can lead to its strategy's next one.
_EVENT_LOOP_TURNS = 8


class LocalBackend:
    """The back end for a local model. Concurrent calls join one engine, which a background task keeps stepping."""

    def __init__(self, engine: Engine, chat: Chat, context: int) -> None:
        self._engine = engine
        self._chat = chat
        self._context = context
        self.window = engine.window
        self._waiting: dict[Sequence, asyncio.Future[None]] = {}
        self._stepping: asyncio.Task[None] | None = None

    async def complete(self, request: Request) -> Completion:
        """Generate the request's reply. Raises an error if the prompt is too long, or the model ignores `think`."""
        sequence = Sequence(request, self._chat.encode(request.messages, request.thinking, request.effort))
        check_fit(len(sequence.prompt.ids), request.max_tokens, self._context)
        budget = request.thinking or 0
        if 0 < budget < request.max_tokens:
            await self._generate_within_budget(sequence, budget)
        else:
            await self._generate(sequence)
        completion = self._completion(sequence)
        if overruns(request.thinking, completion.tokens_reasoning or 0):
            raise IncurableError(
                f"the model thought for {completion.tokens_reasoning} tokens with `think` at {request.thinking}, so it "
                "ignores the switch or the end of its trace. Use `think: on`, or set the model's `chat_template`."
            )
        return completion

    async def _generate_within_budget(self, sequence: Sequence, budget: int) -> None:
        """Generate in two parts. A trace that is still open after `budget` tokens is closed, and the model answers."""
        request = sequence.request
        prompt = sequence.prompt
        first = await self._generate(Sequence(replace(request, max_tokens=budget), prompt))
        sequence.output = first.output
        sequence.logprobs = first.logprobs
        sequence.finish_reason = first.finish_reason
        sequence.tokens_cached = first.tokens_cached
        if first.finish_reason != "length":
            return
        if after_thinking(self._chat.decode(sequence.output), prompt.opens_thinking) is None:
            closed = sequence.output + self._chat.closing_ids(sequence)
            if len(closed) < request.max_tokens:  # otherwise an answer has no room, and the trace runs to the cap
                sequence.output = closed
        seed = None if request.seed is None else seed_from(request.seed, "after thinking")
        remainder = replace(request, max_tokens=request.max_tokens - len(sequence.output), seed=seed)
        continued_prompt = Prompt((*prompt.ids, *sequence.output), prompt.chars, opens_thinking=False)
        rest = await self._generate(Sequence(remainder, continued_prompt))
        sequence.output = sequence.output + rest.output
        sequence.logprobs += rest.logprobs
        sequence.finish_reason = rest.finish_reason

    async def _generate(self, sequence: Sequence) -> Sequence:
        self._engine.add(sequence)
        finished = asyncio.get_running_loop().create_future()
        self._waiting[sequence] = finished
        if self._stepping is None or self._stepping.done():
            self._stepping = asyncio.create_task(self._step_until_idle())
        await finished
        return sequence

    async def _step_until_idle(self) -> None:
        try:
            while self._waiting:
                for _ in range(_EVENT_LOOP_TURNS):
                    await asyncio.sleep(0)
                for sequence in self._engine.step():
                    finished = self._waiting.pop(sequence)
                    if not finished.done():  # its caller may have been cancelled
                        finished.set_result(None)
        except Exception as error:  # the engine failed: every caller is told
            for finished in self._waiting.values():
                if not finished.done():
                    finished.set_exception(error)
            self._waiting.clear()

    def _completion(self, sequence: Sequence) -> Completion:
        assert sequence.finish_reason is not None
        text = self._chat.decode(sequence.output)
        stop_at = sequence.request.stops.find(text, sequence.prompt.opens_thinking)
        return Completion(
            id=uuid.uuid4().hex,
            text=text[:stop_at],
            finish_reason=sequence.finish_reason,
            tokens_in=len(sequence.prompt.ids),
            tokens_out=len(sequence.output),
            chars_in=sequence.prompt.chars,
            tokens_reasoning=self._chat.reasoning_tokens(sequence, text),
            tokens_cached=sequence.tokens_cached,
            opens_thinking=sequence.prompt.opens_thinking,
            engine=self._engine.name,
            confidence=fmean(sequence.logprobs) if sequence.logprobs else None,
        )


def check_fit(prompt: int, max_tokens: int, context: int) -> None:
    """Raise an error unless a prompt of this many tokens, and the longest reply, fit in the context."""
    if prompt + max_tokens > context:
        raise BigotokError(
            f"its prompt of {prompt} tokens plus max_tokens {max_tokens} does not fit a context of "
            f"{context}, and prompts are never cut. Lower `max_tokens` or k, or raise the model's `context` "
            "and `max_context` as far as the model allows."
        )
