"""Self-Refine (Madaan et al., 2023): a draft, then rounds of the model's own criticism and a rewrite.

Every round is run, and each sees the latest draft only.
"""

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task, follow_up

_CRITICISE = "Check your answer. Point out any mistake in it, and do not rewrite it yet."
_REWRITE = 'Write an improved answer. End with "The answer is" and the answer.'


async def run(task: Task, generate: Generate, rounds: int) -> list[Reply]:
    """Return the draft after `rounds` of criticism and rewriting."""
    question = task.messages("zeroshot_cot")
    draft = await generate(question)
    for _ in range(rounds):
        checking = follow_up(question, draft, _CRITICISE)
        criticism = await generate(checking)
        draft = await generate(follow_up(checking, criticism, _REWRITE))
    return [draft]


STRATEGY = Strategy(
    "self_refine",
    run,
    "zeroshot_cot",
    title="Self-Refine",
    description="A draft α, then in each round a criticism ψ and a rewrite.",
    formula="1 + alpha + rounds*(2 + 3*alpha + 2*psi)",
    settings={"rounds": 1},
    calls_formula="(1 + 2*rounds)",
    expected_calls=lambda settings: 1 + 2 * settings["rounds"],
)
