"""Whether a local model's measured throughput predicts another job: python -m bench.throughput --help.

One engine serves two jobs. The first has short prompts and long replies, and the second the reverse.
"""

import argparse
import asyncio
import random
import time

import pyarrow as pa

from bigotok.analysis.hosting import with_throughput
from bigotok.backends.base import Backend
from bigotok.backends.loading import load_backend
from bigotok.backends.metering import Metered
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.calls.completion import Completion, Message, Request
from bigotok.calls.prices import Price
from bigotok.calls.stops import Stops

_WORDS = ["river", "stone", "market", "winter", "garden", "letter", "engine", "window", "harvest"]
_CPU_ENGINE = {"enforce_eager": True, "enable_chunked_prefill": False, "max_num_batched_tokens": 8192}


async def _job(backend: Backend, calls: int, words: int, max_tokens: int) -> tuple[list[Completion], float]:
    """Return a job's completions, and its seconds."""
    rng = random.Random(words)
    texts = [" ".join(rng.choices(_WORDS, k=words)) + "\nWrite a long story with these words." for _ in range(calls)]
    requests = [Request({}, (Message(role="user", content=text),), max_tokens, Stops()) for text in texts]
    started = time.monotonic()
    completions = await asyncio.gather(*map(backend.complete, requests))
    return completions, time.monotonic() - started


async def _compare(backend: Backend, calls: int) -> None:
    first, _ = await _job(backend, calls, words=100, max_tokens=64)
    table = pa.Table.from_pylist([call._asdict() | {"completion_id": call.id} for call in first])
    price = with_throughput(Price(per_hour=3600), [table])  # at which a dollar is a second
    assert price is not None
    print(f"Tokens a second: {price.input_per_second:,.0f} in, {price.output_per_second:,.0f} out.", flush=True)
    second, seconds = await _job(backend, calls, words=300, max_tokens=24)
    predicted = sum(price.cost(call.tokens_in, call.tokens_out, call.tokens_cached or 0) for call in second)
    print(f"The second job took {seconds:.1f} s. Predicted: {predicted:.1f} s ({predicted / seconds - 1:+.0%}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--calls", type=int, default=32, help="in each job; a GPU needs thousands")
    arguments = parser.parse_args()
    on_cpu = arguments.device == "cpu"
    settings = {"engine_args": _CPU_ENGINE, "cache_gb": 1} if on_cpu else {}
    model = Model.model_validate({"id": arguments.model, "backend": "vllm", "device": arguments.device, **settings})
    backend = Metered(load_backend(model, resolve(model), 1024), gpus=int(not on_cpu), load_seconds=0)
    asyncio.run(_compare(backend, arguments.calls))


if __name__ == "__main__":
    main()
