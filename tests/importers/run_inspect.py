"""Write a log with Inspect itself, into ./logs, and its accuracy into ./accuracy."""

import os
import sys
from pathlib import Path

from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer

os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = str(Path.cwd())


def reply(messages, *_):
    """Fail on the third sample, and answer any other with 90 of its 100 input tokens read from a cache."""
    if messages[-1].text == "3":
        raise ValueError("rate limit")
    output = ModelOutput.from_content("mockllm/model", "x")
    output.usage = ModelUsage(input_tokens=10, input_tokens_cache_read=90, output_tokens=2, total_tokens=102)
    return output


@scorer(metrics=[accuracy()])
def graded():
    async def score(state, target):
        await get_model().generate("A grader's call, which is not charged.")
        return Score(value="I" if (state.sample_id, state.epoch) == (1, 2) else "C")

    return score


reducer = sys.argv[1]
samples = [Sample(str(number), target="x", id=number) for number in (1, 2, 3)]
task = Task(samples, scorer=graded(), epochs=Epochs(2, reducer))
(log,) = eval(task, model=get_model("mockllm/model", custom_outputs=reply), fail_on_error=False, display="none")
Path("accuracy").write_text(str(log.results.scores[0].metrics["accuracy"].value))
