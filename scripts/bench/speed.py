"""`make benchmark-speed`: another architecture beside Llama, a small study beside bare Snakemake, and more."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import typer
import yaml

from bench.measure import BIGOTOK, measure
from bigotok.backends.chat import Chat
from bigotok.backends.engine import Sequence
from bigotok.backends.local import LocalBackend
from bigotok.backends.model import Model
from bigotok.backends.model_files import model_folder, resolve
from bigotok.cluster.requests import Workload
from bigotok.files import stamped
from bigotok.generation.job import GenerationJob, Receipts, run_job
from bigotok.study.reader import read_study

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
SMOL = Model(id="HuggingFaceTB/SmolLM2-135M-Instruct", backend="transformers")
SIX = ["vanilla_io", "zeroshot_cot", "vanilla_fewshot", "fewshot_cot", "cot_sc5", "cot_sc10"]


def _study(folder: Path, model: dict[str, Any], benchmarks: dict[str, Any], strategies: list[str]) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "s.yaml").write_text(
        yaml.safe_dump({"models": {"m": model}, "benchmarks": benchmarks, "strategies": strategies})
    )
    return folder / "s.yaml"


@app.command()
def architecture(gsm8k: Path | None = None, items: int = 4) -> None:
    """SmolLM2-135M's weights as they are, and declared as Granite with the multiplier that computes the same."""
    weights = model_folder(SMOL, resolve(SMOL), weights=True)
    granite = {"model_type": "granite", "architectures": ["GraniteForCausalLM"], "attention_multiplier": 0.125}
    benchmarks = {"gsm8k": {"limit": items, "path": gsm8k and str(gsm8k.resolve())}}
    seconds = []
    for name, changes in (("Llama", {}), ("Granite", granite)):
        with tempfile.TemporaryDirectory() as scratch:
            (copy := Path(scratch) / "model").mkdir()
            for file in (file for file in weights.iterdir() if file.name != "config.json"):
                (copy / file.name).symlink_to(file)
            (copy / "config.json").write_text(json.dumps(json.loads((weights / "config.json").read_text()) | changes))
            study = _study(Path(scratch), {"id": str(copy), "max_tokens": 256}, benchmarks, ["fewshot_cot", "cot_sc10"])
            seconds.append(measure([*BIGOTOK, "run", study, "results/s/tables/summary.csv"], Path(scratch)).seconds)
            (receipt,) = stamped.read(next(Path(scratch).glob("results/s/jobs/m/*/receipt.0.json")), Receipts).engines
            print(f"{name}: {seconds[-1]:.1f} s; {receipt.generate_seconds:.1f} s for {receipt.tokens_out} tokens.")
    print(f"Granite takes {seconds[1] / seconds[0]:.2f} times as long.")


@app.command()
def busy(neighbours: int = 4) -> None:
    """A small local study on its own, and then beside processes that each keep a core busy."""
    model_folder(SMOL, resolve(SMOL), weights=True)
    alone = _time_small_study("Alone")
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(neighbours)]
    try:
        shared = _time_small_study(f"Beside {neighbours} busy processes")
    finally:
        for process in others:
            process.kill()
            process.wait()
    print(f"That is {shared / alone:.1f} times as long.")


def _time_small_study(title: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        study = _study(Path(scratch), {"id": SMOL.id, "max_tokens": 256}, {"arithmetic": {"limit": 8}}, ["cot_sc3"])
        seconds = measure([*BIGOTOK, "run", study], Path(scratch)).seconds
        (receipt,) = stamped.read(next(Path(scratch).glob("results/s/jobs/m/*/receipt.0.json")), Receipts).engines
    print(f"{title}: {seconds:.1f} s, of which generation took {receipt.generate_seconds:.1f} s.")
    return seconds


class _Instant(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        size = len(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": {"content": f"The answer is {size % 9}."}, "finish_reason": "stop"}
        reply = json.dumps(
            {"choices": [choice], "usage": {"prompt_tokens": size // 4, "completion_tokens": 6}}
        ).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


@app.command()
def overhead(rounds: int = 3) -> None:
    """Six cells of 50 items against a server that answers at once, beside a Snakemake run of one empty job."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Instant) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        timings = [_time_overhead(f"http://127.0.0.1:{server.server_port}/v1") for _ in range(rounds)]
        server.shutdown()
    empty, report, verdict, rerun, advice = map(statistics.median, zip(*timings, strict=True))
    print(f"Medians of {rounds}. One empty job: {empty:.1f} s. To the report: {report:.1f} s, {report / empty:.1f}x.")
    print(f"To the verdict: {verdict:.1f} s. A rerun: {rerun:.1f} s. `recommend`: {advice:.1f} s.")


def _time_overhead(url: str) -> list[float]:
    """Seconds for the empty job, to the report, to the verdict, for a rerun and for `recommend`."""
    with tempfile.TemporaryDirectory() as scratch:
        (bare := Path(scratch) / "bare").mkdir()
        (bare / "Snakefile").write_text('rule empty:\n    output: touch("done")\n    shell: "true"\n')
        empty = measure([sys.executable, "-m", "snakemake", "--cores", "all"], bare).seconds
        study = _study(Path(scratch) / "ours", {"id": "m", "base_url": url}, {"arithmetic": {"limit": 50}}, SIX)
        first = measure([*BIGOTOK, "run", study], study.parent, "For accuracy")
        later = [measure([*BIGOTOK, command, study], study.parent).seconds for command in ("run", "recommend")]
    return [empty, first.seconds, first.until_marker or first.seconds, *later]


class _InstantEngine:
    name = "instant"
    window = 4096

    def __init__(self, output: list[int]) -> None:
        self._output = output
        self._held = list[Sequence]()

    def add(self, sequence: Sequence) -> None:
        sequence.output = self._output[:]
        sequence.finish_reason = "eos"
        self._held.append(sequence)

    def step(self) -> list[Sequence]:
        finished = self._held[:64]
        self._held = self._held[64:]
        return finished


@app.command()
def feed(items: int = 500) -> None:
    """Tokenizing, scheduling, decoding and storing, around an engine that returns 200 tokens at once."""
    pin = resolve(SMOL)
    chat = Chat(model_folder(SMOL, pin, weights=False), SMOL)
    backend = LocalBackend(_InstantEngine(list(range(1000, 1200))), chat, 8192)
    with tempfile.TemporaryDirectory() as scratch:
        task = {"whereabouts": {"limit": items, "people": 8, "moves": 16}}
        study = read_study(_study(Path(scratch), {"id": SMOL.id}, task, SIX))
        datasets = {name: benchmark.load(1, 8) for name, benchmark in study.benchmarks.items()}
        job = GenerationJob(
            store=f"{scratch}/store", model=SMOL, pin=pin, cells=list(study.cells.values()), datasets=datasets
        )
        started = time.monotonic()
        receipt = run_job(job, Workload(calls=1), load=lambda *_: backend)
    print(f"{receipt.calls} calls, {receipt.tokens_out / (time.monotonic() - started):,.0f} output tokens/s.")


if __name__ == "__main__":
    app()
