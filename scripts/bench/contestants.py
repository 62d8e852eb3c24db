"""One workload, run by bigotok, by lm-eval and by bare vLLM, each as whole processes."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import pandas as pd
import yaml

from bench.measure import BIGOTOK, measure
from bigotok.backends.chat import Chat
from bigotok.backends.model import Model
from bigotok.backends.model_files import model_folder, resolve
from bigotok.backends.vllm import settings
from bigotok.files import stamped
from bigotok.generation.job import Receipts
from bigotok.study.protocols import PROTOCOLS
from bigotok.study.reader import read_study

_STOPS = list(PROTOCOLS["standard"].stops("gsm8k", "").strings)


class Timing(NamedTuple):
    """One contestant's time, output and memory on the workload."""

    name: str
    seconds: float
    generating: float  # seconds; the rest is start-up and scoring
    completions: int
    tokens: int  # of output
    peak_gb: float


class Contest:
    """A workload of strategies on GSM8K, under the standard protocol, with a method that times each contestant.

    Run `bigotok` first: the others take their context length, and bare vLLM its requests, from that run's calls.
    """

    def __init__(self, folder: Path, model: Model, gsm8k: dict[str, Any], strategies: Sequence[str]) -> None:
        self._folder = folder
        self.model = model
        self.pin = resolve(model)
        self._weights = model_folder(model, self.pin, weights=True)
        self._chat = Chat(self._weights, model)
        study = {"models": {"m": model.model_dump(exclude_defaults=True)}, "benchmarks": {"gsm8k": gsm8k}}
        (folder / "s.yaml").write_text(yaml.safe_dump(study | {"store": "store", "strategies": list(strategies)}))
        self._variants = [cell.variant for cell in read_study(folder / "s.yaml").cells.values()]
        (folder / "tasks").mkdir()
        for variant in self._variants:  # which also downloads the data, untimed
            with (folder / f"{variant.name}.jsonl").open("w") as prompts:
                arguments = ["prompts", "s.yaml", "--benchmark", "gsm8k", "--strategy", variant.name]
                subprocess.run([*BIGOTOK, *arguments], cwd=folder, stdout=prompts, check=True)
            self._write_lm_eval_task(variant.name, variant.p, variant.settings.get("temperature", 0))

    @cached_property
    def calls(self) -> pd.DataFrame:
        """The distinct calls that bigotok generated."""
        return pd.read_parquet(self._folder / "results/s/calls/m/gsm8k").drop_duplicates("key")

    def bigotok(self) -> Timing:
        """Time bigotok, from an empty store to the report."""
        run = measure([*BIGOTOK, "run", "s.yaml"], self._folder)
        (file,) = self._folder.glob("results/s/jobs/m/*/receipt.0.json")
        (receipt,) = stamped.read(file, Receipts).engines
        return Timing("bigotok", run.seconds, receipt.generate_seconds, receipt.calls, receipt.tokens_out, run.peak_gb)

    def lm_eval(self, executable: Path, batch_size: str, *, combined: bool) -> Timing:
        """Time lm-eval, in one process for all strategies if `combined`, and otherwise in one for each."""
        names = [variant.name for variant in self._variants]
        label = f"lm-eval, {'one call' if combined else 'a call a cell'}, batch {batch_size}"
        output = self._folder / f"lm-eval-{combined}-{batch_size}"
        command = [executable, *self._lm_eval_model_options(), "--batch_size", batch_size, "--include_path", "tasks"]
        command += ["--apply_chat_template", "--log_samples", "--output_path", output]
        task_lists = [",".join(names)] if combined else names
        with self._environment():
            runs = [
                measure([*command, "--tasks", tasks], self._folder, marker="Running generate_until requests")
                for tasks in task_lists
            ]
        replies = _logged_replies(output)
        tokens = sum(map(len, self._chat.tokenizer(replies, add_special_tokens=False)["input_ids"]))
        seconds = sum(run.seconds for run in runs)
        starting = sum(run.until_marker or 0 for run in runs)
        return Timing(label, seconds, seconds - starting, len(replies), tokens, max(run.peak_gb for run in runs))

    def bare_vllm(self, python: Path) -> Timing:
        """Time one call of `LLM.generate` on the requests that bigotok generated, already tokenized."""
        requests = [
            {
                "ids": self._chat.encode(json.loads(call["messages"])).ids,
                "temperature": call["temperature"],
                "seed": number if call["temperature"] else None,
                "max_tokens": call["max_tokens"],
                "stop": _STOPS,
            }
            for number, call in enumerate(self.calls.sort_values("messages").to_dict("records"))
        ]
        context = self._context()
        engine = settings.default_arguments(self.model, context, self.pin.config) | self.model.engine_args
        engine |= settings.fixed_arguments(self._weights, self.model, self.pin.dtype_for(self.model), context)
        (self._folder / "bare.json").write_text(json.dumps({"engine": engine, "requests": requests}))
        with self._environment():
            script = Path(__file__).with_name("bare_vllm.py")
            run = measure([python, script, "bare.json", "bare-result.json"], self._folder)
        seconds, tokens = json.loads((self._folder / "bare-result.json").read_text())
        return Timing("bare vLLM", run.seconds, seconds, len(requests), tokens, run.peak_gb)

    @contextmanager
    def _environment(self) -> Iterator[None]:
        """Give a peer that runs vLLM the variables that our own job has, for that run alone."""
        with patch.dict(os.environ):
            if self.model.backend == "vllm":
                settings.set_environment(self.model)
                os.environ["OMP_NUM_THREADS"] = str(len(os.sched_getaffinity(0)))
            yield

    def _context(self) -> int:
        return int(self.calls.tokens_in.max()) + self.model.max_tokens

    def _lm_eval_model_options(self) -> list[str]:
        if self.model.backend == "transformers":
            return ["--model", "hf", "--device", "cpu", "--model_args", f"pretrained={self._weights},dtype=float32"]
        arguments = {"pretrained": self._weights, "max_model_len": self._context() + 1, **self.model.engine_args}
        return ["--model", "vllm", "--model_args", ",".join(f"{name}={value}" for name, value in arguments.items())]

    def _write_lm_eval_task(self, name: str, chains: int, temperature: float) -> None:
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {"do_sample": False}
        task = {
            "task": name,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": f"{name}.jsonl"}},
            "test_split": "test",
            "output_type": "generate_until",
            "doc_to_text": "{{messages[-1].content}}",
            "doc_to_target": "item_id",
            "repeats": chains,
            "generation_kwargs": {"until": _STOPS, "max_gen_toks": self.model.max_tokens, **sampling},
            "metric_list": [{"metric": "exact_match"}],
        }
        (self._folder / "tasks" / f"{name}.yaml").write_text(yaml.safe_dump(task, sort_keys=False))


def _logged_replies(output: Path) -> list[str]:
    """Return every reply in the samples that lm-eval logged to this folder."""
    replies = []
    for file in output.glob("*/samples_*.jsonl"):
        for line in file.read_text().split("\n"):
            if line:
                replies += json.loads(line)["resps"][0]
    return replies
