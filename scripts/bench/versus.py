"""bigotok beside lm-eval: the same model, prompts, cap and machine."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from bench.contestants import Contest, Timing
from bench.measure import SIX_STRATEGIES
from bigotok.analysis.summary_files import PUBLISHED, read_tables
from bigotok.backends.model import Model
from bigotok.cluster.size import model_size
from bigotok.files.paths import WORKFLOW
from bigotok.study.reader import read_study

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
# A program that prints the FLOP/s of one large matrix product, on the device that its argument names.
_PRINT_PEAK_FLOPS = """
import sys, time, torch
device, dtype, size = ("cpu", torch.float32, 2048) if sys.argv[1] == "cpu" else ("cuda", torch.bfloat16, 8192)
matrix, best = torch.randn(size, size, device=device, dtype=dtype), float("inf")
for _ in range(10):
    started = time.perf_counter()
    float((matrix @ matrix)[0, 0])
    best = min(best, time.perf_counter() - started)
print(2 * size**3 / best)
"""


@app.command()
def cpu(lm_eval: Path, gsm8k: Path | None = None, items: int = 4, batch_sizes: str = "16") -> None:
    """LM_EVAL is lm-eval's executable. It runs once for each of BATCH_SIZES, and the best counts."""
    model = Model(id="HuggingFaceTB/SmolLM2-135M-Instruct", backend="transformers", max_tokens=256)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), model, _gsm8k(gsm8k, items), SIX_STRATEGIES[3:])
        ours = contest.bigotok()
        lm_eval_runs = [contest.lm_eval(lm_eval.absolute(), size, combined=True) for size in batch_sizes.split(",")]
        print_results(ours, lm_eval_runs)
        _print_floor(contest, ours, Path(sys.executable))


@app.command()
def vllm_cpu(vllm_python: Path, gsm8k: Path | None = None, items: int = 2) -> None:
    """What our layer costs around a real vLLM engine on the CPU. VLLM_PYTHON is an interpreter that has one."""
    os.environ["BIGOTOK_VLLM_PYTHON"] = str(vllm_python.absolute())
    model = Model(id="HuggingFaceTB/SmolLM2-135M-Instruct", backend="vllm", device="cpu", max_tokens=64)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), model, _gsm8k(gsm8k, items), SIX_STRATEGIES)
        ours = contest.bigotok()
        bare = contest.bare_vllm(vllm_python.absolute())
    print_results(ours, [bare])
    _print_share_of_bare(ours, bare)


@app.command()
def gpu(
    lm_eval: Path,
    vllm_python: Path,
    gsm8k: Path | None = None,
    items: int | None = None,
    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    engine_args: Annotated[str, typer.Option(help='JSON for all three, as {"max_num_seqs": 512}')] = "{}",
) -> None:
    """VLLM_PYTHON is the interpreter of an environment that has vLLM."""
    os.environ["BIGOTOK_VLLM_PYTHON"] = str(vllm_python.absolute())
    entry = Model(id=model, backend="vllm", gpus=1, max_tokens=4096, engine_args=json.loads(engine_args))
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), entry, _gsm8k(gsm8k, items), SIX_STRATEGIES)
        ours = contest.bigotok()
        bare = contest.bare_vllm(vllm_python.absolute())
        lm_eval_runs = [contest.lm_eval(lm_eval.absolute(), "auto", combined=combined) for combined in (True, False)]
        print_results(ours, [*lm_eval_runs, bare])
        _print_share_of_bare(ours, bare)
        _print_floor(contest, ours, vllm_python.absolute())
    hours = projected_hours(_tokens_per_second(ours), _parameters(contest))
    print(f"Projection, with speed in inverse proportion to parameters: {hours:.1f} GPU hours for the paper's study.")


def print_results(ours: Timing, others: list[Timing]) -> None:
    """Print a table of all the timings, and then how many times as fast as each other contestant bigotok is."""
    headings = ["", "Seconds", "Start-up, scoring", "Generation", "Completions", "Output tokens", "Tokens/s", "Peak GB"]
    rows = []
    for run in [ours, *others]:
        times = (run.seconds, run.seconds - run.generating, run.generating)
        rows.append((run.name, *times, run.completions, run.tokens, _tokens_per_second(run), run.peak_gb))
    print(tabulate(rows, headings, floatfmt=".1f"), end="\n\n")
    for other in others:
        print(f"bigotok is {other.seconds / ours.seconds:.1f}x as fast as {other.name}.")


def projected_hours(rate: float, parameters: float) -> float:
    """Project the hours to generate the published outputs, from the `rate` in tokens/s of a model of this size.

    cot_sc5 is left out, since it shares cot_sc10's chains. The paper's characters / 4 stand for tokens.
    """
    cells = read_tables(PUBLISHED[:1]).query("strategy != 'cot_sc5'")
    tokens = (cells.tokens_out * cells.n_items).groupby(cells.model, sort=False).sum()
    models = read_study(WORKFLOW / "config" / "paper.yaml").models.values()
    work = sum(count * (model.parameters or 0) * 1e9 for count, model in zip(tokens, models, strict=True))
    return float(work / (rate * parameters) / 3600)


def _gsm8k(path: Path | None, items: int | None) -> dict[str, object]:
    return {"limit": items, "path": path and str(path.resolve())}


def _tokens_per_second(result: Timing) -> float:
    return result.tokens / result.generating


def _parameters(contest: Contest) -> float:
    size = model_size(contest.model, contest.pin)
    assert size is not None
    return size.parameters


def _print_share_of_bare(ours: Timing, bare: Timing) -> None:
    share = _tokens_per_second(ours) / _tokens_per_second(bare)
    print(f"It generates at {share:.0%} of bare vLLM's output tokens a second.")


def _print_floor(contest: Contest, ours: Timing, python: Path) -> None:
    """Print the least time that generation could take: the weights' arithmetic alone, at the machine's peak speed."""
    calls = contest.calls
    computed = int((calls.tokens_in - calls.tokens_cached + calls.tokens_out).sum())
    flops = float(subprocess.check_output([python, "-c", _PRINT_PEAK_FLOPS, contest.model.torch_device]))
    floor = 2 * _parameters(contest) * computed / flops
    print(
        f"Floor: {computed} tokens at {flops / 1e9:.0f} GFLOP/s, {floor:.0f} s. Generation took "
        f"{ours.generating / floor:.1f}x that, and the whole run {ours.seconds / floor:.1f}x."
    )


if __name__ == "__main__":
    app()
