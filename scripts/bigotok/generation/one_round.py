"""Rollouts that ask for all of their calls at once and read no reply, as most strategies do.

Their calls follow from the prompt alone, so they can be looked up by the thousand, and need no replay. That is twice as
fast.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bigotok.calls.completion import Message
from bigotok.generation.request_factory import Sampling
from bigotok.generation.rollout import Rollout


class Round(NamedTuple):
    """One prompt, sent once for each sample number. All of the replies vote."""

    messages: Sequence[Message]
    samples: Sequence[int]
    sampling: Sampling
    shown_own_answer: bool


def only_round(rollout: Rollout) -> Round | None:
    """Return the rollout's one round, or None if its strategy does anything but ask once and return the replies.

    To find out, the strategy is run on blank replies. A user's own function is never run in this way. A log's cell
    is left to a replay, and so is a strategy that fails, since a replay says why.
    """
    variant = rollout.cell.variant
    if variant.is_users_function or variant.log or len(variant.variations) > 1:
        return None
    task = rollout.task()
    generate = _BlankReplies()
    coroutine: Any = variant.definition.run(task, generate, **variant.settings)
    try:
        coroutine.send(None)  # blank replies never wait, so this runs it to its end with no event loop
    except StopIteration as end:
        if generate.replies and end.value == generate.replies:
            sampling = rollout.requests.sampling(generate.temperature, **generate.options)
            return Round(generate.messages, generate.samples, sampling, task.shown_own_answer)
    except Exception:
        return None
    coroutine.close()
    return None


class _BlankReplies:
    """A `generate` that can be asked once. Its replies have no text, so a strategy that reads one fails."""

    replies: Sequence[object] = ()

    async def __call__(self, messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0) -> Any:
        return (await self.chains(messages, (sample,), temperature))[0]

    async def chains(
        self, messages: Sequence[Message], samples: Iterable[int], temperature: float, **options: Any
    ) -> list[Any]:
        """Note what was asked for, and return a blank reply for each sample number."""
        if self.replies:
            raise RuntimeError("the strategy has a second round")
        self.messages = messages
        self.samples = list(samples)
        self.temperature = temperature
        self.options = options
        self.replies = [object() for _ in self.samples]
        return list(self.replies)
