"""vLLM and nothing else, on a file of requests. Runs in vLLM's environment, so it imports nothing of ours."""

import json
import sys
import time
from pathlib import Path


def main(requests_file: str, result_file: str) -> None:
    import vllm

    given = json.loads(Path(requests_file).read_text())
    engine = vllm.LLM(**given["engine"])
    prompts = [{"prompt_token_ids": request.pop("ids")} for request in given["requests"]]
    started = time.monotonic()
    results = engine.generate(prompts, [vllm.SamplingParams(**request) for request in given["requests"]])
    seconds = time.monotonic() - started
    Path(result_file).write_text(json.dumps([seconds, sum(len(result.outputs[0].token_ids) for result in results)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
