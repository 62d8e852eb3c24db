"""vLLM and nothing else, on a file of requests. Runs in vLLM's environment, so it imports nothing of ours."""

import json
import sys
import time
from pathlib import Path


def main(requests_file: str, result_file: str) -> None:
    """Generate for every request in one call, and write the seconds that it took and the output tokens, as JSON."""
    import vllm

    workload = json.loads(Path(requests_file).read_text())
    engine = vllm.LLM(**workload["engine"])
    prompts = [{"prompt_token_ids": request.pop("ids")} for request in workload["requests"]]
    started = time.monotonic()
    sampling_params = [vllm.SamplingParams(**request) for request in workload["requests"]]
    results = engine.generate(prompts, sampling_params)
    seconds = time.monotonic() - started
    tokens = sum(len(result.outputs[0].token_ids) for result in results)
    Path(result_file).write_text(json.dumps([seconds, tokens]))


if __name__ == "__main__":
    main(*sys.argv[1:])
