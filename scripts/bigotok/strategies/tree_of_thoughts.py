"""Tree of Thoughts (Yao et al., 2023): at each level, sample next steps and keep the one that the model votes for."""

import re

from bigotok.strategies.base import Generate, Reply, Strategy
from bigotok.strategies.task import Task


async def run(task: Task, generate: Generate, breadth: int, depth: int, temperature: float) -> list[Reply]:
    state = task.question
    for level in range(1, depth + 1):
        asking = task.prompt(f"{state}\n\nWrite step {level} of the solution, and no more.")
        steps = [reply.text.strip() for reply in await generate.chains(asking, range(breadth), temperature)]
        listed = "\n".join(f"Candidate {number}: {step}" for number, step in enumerate(steps, 1))
        vote = await generate(
            task.prompt(f"{state}\n\n{listed}\n\nWhich candidate is the best next step? Give its number.")
        )
        named = [int(number) for number in re.findall(r"\b\d{1,3}\b", vote.text) if 1 <= int(number) <= breadth]
        state += f"\n\nStep {level}: {steps[named[0] - 1 if named else 0]}"
    return [await generate(task.prompt(f'{state}\n\nFinish the solution. End with "The answer is" and the answer.'))]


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
