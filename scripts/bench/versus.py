"""bigotok beside lm-eval on the CPU: the same model, prompts, cap and machine, as whole processes."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
import typer
import yaml
from tabulate import tabulate

from bench.measure import BIGOTOK, Measured, measure
from bigotok.backends.chat import Chat
from bigotok.cluster.size import model_size
from bigotok.model_files import model_folder, resolve
from bigotok.study.model import Model

MODEL = Model(id="HuggingFaceTB/SmolLM2-135M-Instruct", backend="transformers", max_tokens=256)
CHAINS = {"fewshot_cot": 1, "cot_sc5": 5, "cot_sc10": 10}


def main(lm_eval: Path, gsm8k: Path | None = None, items: int = 4, batch_size: int = 16) -> None:
    """LM_EVAL is lm-eval's executable, and BATCH_SIZE is its."""
    pin = resolve(MODEL)
    weights = model_folder(MODEL, pin, weights=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, calls = _run_bigotok(folder, {"limit": items, "path": gsm8k and str(gsm8k.resolve())})
        theirs, replies = _run_lm_eval(folder, lm_eval.absolute(), weights, batch_size)
    tokenizer = Chat(weights, MODEL).tokenizer
    their_tokens = sum(len(tokenizer.encode(reply, add_special_tokens=False)) for reply in replies)
    rows = [
        (tool, run.seconds, count, tokens, tokens / run.seconds, run.peak_gb)
        for tool, run, count, tokens in (
            ("bigotok", ours, len(calls), calls.tokens_out.sum()),
            ("lm-eval", theirs, len(replies), their_tokens),
        )
    ]
    print(tabulate(rows, ["", "Seconds", "Completions", "Output tokens", "Tokens/s", "Peak GB"], floatfmt=".1f"))
    size = model_size(MODEL, pin.config)
    assert size is not None
    computed = (calls.tokens_in - calls.tokens_cached + calls.tokens_out).sum()
    floor = 2 * size.parameters * computed / (flops := _peak_flops())
    print(f"\nbigotok is {theirs.seconds / ours.seconds:.1f}x as fast.")
    print(f"Floor: {computed} tokens at {flops / 1e9:.0f} GFLOP/s, {floor:.0f} s. It took {ours.seconds / floor:.1f}x.")


def _run_bigotok(folder: Path, gsm8k: dict[str, Any]) -> tuple[Measured, pd.DataFrame]:
    """To the summary table, from an empty store. Also returns the calls that were generated."""
    study = {"models": {"m": MODEL.model_dump(exclude_defaults=True)}, "benchmarks": {"gsm8k": gsm8k}}
    (folder / "cpu.yaml").write_text(yaml.safe_dump(study | {"store": "store", "strategies": list(CHAINS)}))
    with (folder / "prompts.jsonl").open("w") as prompts:  # which also downloads the data, untimed
        arguments = ["prompts", "cpu.yaml", "--benchmark", "gsm8k", "--strategy", "fewshot_cot"]
        subprocess.run([*BIGOTOK, *arguments], cwd=folder, stdout=prompts, check=True)
    measured = measure([*BIGOTOK, "run", "cpu.yaml", "results/cpu/tables/summary.csv"], folder)
    return measured, pd.read_parquet(folder / "results/cpu/calls/m/gsm8k").drop_duplicates("key")


def _run_lm_eval(folder: Path, executable: Path, weights: Path, batch_size: int) -> tuple[Measured, list[str]]:
    """All three tasks in one call, so that it loads the model once."""
    (folder / "tasks").mkdir()
    for name, chains in CHAINS.items():
        sampling = {"do_sample": True, "temperature": 0.5, "top_k": 0} if chains > 1 else {"do_sample": False}
        task = {
            "task": name,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": "prompts.jsonl"}},
            "test_split": "test",
            "output_type": "generate_until",
            "doc_to_text": "{{messages[-1].content}}",
            "doc_to_target": "item_id",
            "repeats": chains,
            "generation_kwargs": {"until": ["\nQ:", "\nQuestion:"], "max_gen_toks": MODEL.max_tokens, **sampling},
            "metric_list": [{"metric": "exact_match"}],
        }
        (folder / "tasks" / f"{name}.yaml").write_text(yaml.safe_dump(task))
    options = f"--model hf --device cpu --batch_size {batch_size} --include_path tasks --tasks {','.join(CHAINS)}"
    options += " --apply_chat_template --log_samples --output_path lm-eval"
    measured = measure([executable, *options.split(), "--model_args", f"pretrained={weights},dtype=float32"], folder)
    lines = [line for file in folder.glob("lm-eval/*/samples_*.jsonl") for line in file.read_text().split("\n") if line]
    return measured, [reply for line in lines for reply in json.loads(line)["resps"][0]]


def _peak_flops() -> float:
    """Of a large float32 matrix product."""
    import torch

    matrix, best = torch.randn(2048, 2048), float("inf")
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        best = min(best, time.perf_counter() - started)
    return 2 * 2048**3 / best


if __name__ == "__main__":
    typer.run(main)
