"""Studies of one endpoint on loopback, run in this process."""

from support.endpoint import Server
from support.scripted import Pipeline

USAGE = {"prompt_tokens": 1000, "completion_tokens": 50}


def study(folder, url, strategies=("vanilla_io",), limit=1, **model):
    folder.mkdir(exist_ok=True)
    entry = {"id": "served", "base_url": url, **model}
    return Pipeline(
        folder, models={"m": entry}, benchmarks={"arithmetic": {"limit": limit}}, strategies=list(strategies)
    )


def one_call(folder, answer, strategy="vanilla_io", **model):
    """The first call, the first scored item, and the server that answered."""
    with Server(answer) as server:
        pipeline = study(folder, server.url, [strategy], **model)
        pipeline.generate()
    return pipeline.calls(strategy)[0], pipeline.scored(strategy)[0], server
