"""Run in vLLM's interpreter, which has no pytest: load one engine, and record what it does with batches of requests."""

import asyncio
import json
import sys
from pathlib import Path

from bigotok.backends.loading import load_backend
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.calls.completion import Request
from bigotok.errors import BigotokError
from bigotok.study.protocols import PROTOCOLS


async def run_batch(backend, batch):
    """Each request's completion or error by name, in the order of finishing."""

    async def run_request(name, text, max_tokens=100, **settings):
        stops = PROTOCOLS["standard"].stops("gsm8k", "vanilla_io")
        request = Request({}, ({"role": "user", "content": text},), max_tokens, stops, **settings)
        try:
            completion = await backend.complete(request)
        except BigotokError as error:
            return name, str(error)
        return name, completion._asdict()

    tasks = [asyncio.create_task(run_request(name, **request)) for name, request in batch.items()]
    return dict([await finished for finished in asyncio.as_completed(tasks)])


def refusal(settings):
    """Return the message with which loading a model of these settings fails, or None if it loads."""
    model = Model(**settings)
    try:
        load_backend(model, resolve(model), 300)
    except BigotokError as error:
        return str(error)


def main(file):
    """Read the plan from the JSON file, and replace it with each batch's results and each refusal."""
    plan = json.loads(file.read_text())
    model = Model(**plan["model"])
    backend = load_backend(model, resolve(model), plan["context"])
    batches = [asyncio.run(run_batch(backend, batch)) for batch in plan["batches"]]
    refusals = [refusal(plan["model"] | changes) for changes in plan["refused"]]
    file.write_text(json.dumps([batches, refusals]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
