"""Tree of Thoughts (Yao et al., 2023): at each level, sample next steps and keep the one that the model votes for."""

import re

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, breadth: int, depth: int, temperature: float) -> list[Reply]:
    """Grow one path of `depth` steps, each the best of `breadth` candidates, and then ask for the answer."""
    path = task.question
    for level in range(1, depth + 1):
        step_prompt = task.prompt(f"{path}\n\nWrite step {level} of the solution, and no more.")
        replies = await generate.chains(step_prompt, range(breadth), temperature)
        candidates = [reply.text.strip() for reply in replies]
        listed = "\n".join(f"Candidate {number}: {step}" for number, step in enumerate(candidates, 1))
        vote_prompt = task.prompt(f"{path}\n\n{listed}\n\nWhich candidate is the best next step? Give its number.")
        vote = await generate(vote_prompt)
        path += f"\n\nStep {level}: {_chosen(candidates, vote.text)}"
    final_prompt = task.prompt(f'{path}\n\nFinish the solution. End with "The answer is" and the answer.')
    return [await generate(final_prompt)]


def _chosen(candidates: list[str], vote: str) -> str:
    """Return the first candidate whose number the vote names, or else the first of all."""
    for number in map(int, re.findall(r"\b\d{1,3}\b", vote)):
        if 1 <= number <= len(candidates):
            return candidates[number - 1]
    return candidates[0]


STRATEGY = Strategy(
    "tree_of_thoughts",
    run,
    "zeroshot_cot",
    title="Tree of Thoughts",
    description="At each level, sampled steps α and a vote, each in sight of the path so far.",
    formula="1 + alpha + depth*(breadth + 1)*(1 + alpha*depth)",
    settings={"breadth": 3, "depth": 2, "temperature": 0.7},
    calls_formula="(1 + depth*(breadth + 1))",
    expected_calls=lambda settings: 1 + settings["depth"] * (settings["breadth"] + 1),
)
