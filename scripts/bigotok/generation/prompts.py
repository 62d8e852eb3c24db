"""The first thing that a strategy says to a model, found without one."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from bigotok.protocols import PROTOCOLS
from bigotok.strategies import STRATEGIES
from bigotok.strategies.base import Reply
from bigotok.strategies.task import Message, Task
from bigotok.study.study import Study
from bigotok.study.variants import Variant


class _AskedError(Exception):
    pass


def first_prompts(study: Study, benchmark: str, variant: Variant) -> list[tuple[str, Sequence[Message]]]:
    dataset = study.benchmarks[benchmark].load(study.seed, variant.k)
    keep_own_exemplar = PROTOCOLS[study.method.protocol].keep_own_exemplar

    async def first(task: Task) -> Sequence[Message]:
        asked = []

        async def generate(messages: Sequence[Message], *, temperature: float = 0.0, sample: int = 0) -> Reply:
            asked.append(messages)
            raise _AskedError

        with suppress(_AskedError):
            await STRATEGIES[variant.strategy].run(task, generate, **variant.settings)
        return asked[0]

    async def every() -> list[tuple[str, Sequence[Message]]]:
        return [(i.id, await first(Task(i, dataset.layouts[i.subtask], keep_own_exemplar))) for i in dataset.items]

    return asyncio.run(every())
