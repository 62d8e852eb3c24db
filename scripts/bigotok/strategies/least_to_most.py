"""Least-to-Most (Zhou et al., 2023): split the question into simpler ones, then answer each in sight of the last."""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task, follow_up

_FINISH = 'Now answer the original question. End with "The answer is" and the answer.'


async def run(task: Task, generate: Generate, steps: int) -> list[Reply]:
    """Ask for `steps` simpler questions, then for the answer to each, then for the answer, in one conversation."""
    split = f"Do not answer yet. Write a numbered list of {steps} simpler questions that lead to the answer."
    messages = task.prompt(f"{task.question}\n\n{split}")
    reply = await generate(messages)
    for step in range(1, steps + 1):
        messages = follow_up(messages, reply, f"Answer question {step} of your list.")
        reply = await generate(messages)
    return [await generate(follow_up(messages, reply, _FINISH))]


STRATEGY = Strategy(
    "least_to_most",
    run,
    "zeroshot_cot",
    title="Least-to-Most",
    description="A list of simpler questions, then a call for each, in a conversation that grows by α a step.",
    formula="(steps + 2)*(1 + alpha*steps)",
    settings={"steps": 2},
    calls_formula="(steps + 2)",
    expected_calls=lambda settings: settings["steps"] + 2,
)
