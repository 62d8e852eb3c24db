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

    async def one(name, text, max_tokens=100, **settings):
        stops = PROTOCOLS["standard"].stops("gsm8k", "vanilla_io")
        try:
            completion = await backend.complete(
                Request({}, ({"role": "user", "content": text},), max_tokens, stops, **settings)
            )
        except BigotokError as error:
            return name, str(error)
        return name, completion._asdict()

    tasks = [asyncio.create_task(one(name, **request)) for name, request in batch.items()]
    return dict([await finished for finished in asyncio.as_completed(tasks)])


def refusal(settings):
    model = Model(**settings)
    try:
        load_backend(model, resolve(model), 300)
    except BigotokError as error:
        return str(error)


def main(file):
    given = json.loads(file.read_text())
    model = Model(**given["model"])
    backend = load_backend(model, resolve(model), given["context"])
    batches = [asyncio.run(run_batch(backend, batch)) for batch in given["batches"]]
    refusals = [refusal(given["model"] | changes) for changes in given["refused"]]
    file.write_text(json.dumps([batches, refusals]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
