"""`make benchmark-speed`: four timings, each a command, that compare bigotok with itself or with bare Snakemake."""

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

from bench.measure import BIGOTOK, SIX_STRATEGIES, measure
from bigotok.backends.chat import Chat
from bigotok.backends.engine import Sequence
from bigotok.backends.local import LocalBackend
from bigotok.backends.model import Model
from bigotok.backends.model_files import model_folder, resolve
from bigotok.cluster.requests import Workload
from bigotok.files import stamped
from bigotok.generation.job import GenerationJob, Receipt, Receipts, run_job
from bigotok.study.reader import read_study

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
SMOL = Model(id="HuggingFaceTB/SmolLM2-135M-Instruct", backend="transformers")


def _write_study(folder: Path, model: dict[str, Any], benchmarks: dict[str, Any], strategies: list[str]) -> Path:
    folder.mkdir(exist_ok=True)
    file = folder / "s.yaml"
    file.write_text(yaml.safe_dump({"models": {"m": model}, "benchmarks": benchmarks, "strategies": strategies}))
    return file


def _read_receipt(folder: Path) -> Receipt:
    """Return the receipt of the one engine that the study in this folder ran."""
    file = next(folder.glob("results/s/jobs/m/*/receipt.0.json"))
    (receipt,) = stamped.read(file, Receipts).engines
    return receipt


def _link_model(original: Path, copy: Path, config_changes: dict[str, Any]) -> None:
    """Make `copy` a model with the original's files, and with these changes to its config."""
    copy.mkdir()
    for file in original.iterdir():
        if file.name != "config.json":
            (copy / file.name).symlink_to(file)
    config = json.loads((original / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | config_changes))


@app.command()
def architecture(gsm8k: Path | None = None, items: int = 4) -> None:
    """SmolLM2-135M's weights as they are, and declared as Granite with the multiplier that computes the same."""
    weights = model_folder(SMOL, resolve(SMOL), weights=True)
    granite = {"model_type": "granite", "architectures": ["GraniteForCausalLM"], "attention_multiplier": 0.125}
    benchmarks = {"gsm8k": {"limit": items, "path": gsm8k and str(gsm8k.resolve())}}
    seconds = []
    for name, changes in (("Llama", {}), ("Granite", granite)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            _link_model(weights, folder / "model", changes)
            model = {"id": str(folder / "model"), "max_tokens": 256}
            study = _write_study(folder, model, benchmarks, ["fewshot_cot", "cot_sc10"])
            seconds.append(measure([*BIGOTOK, "run", study, "results/s/tables/summary.csv"], folder).seconds)
            receipt = _read_receipt(folder)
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
        study = _write_study(
            Path(scratch), {"id": SMOL.id, "max_tokens": 256}, {"arithmetic": {"limit": 8}}, ["cot_sc3"]
        )
        seconds = measure([*BIGOTOK, "run", study], Path(scratch)).seconds
        receipt = _read_receipt(Path(scratch))
    print(f"{title}: {seconds:.1f} s, of which generation took {receipt.generate_seconds:.1f} s.")
    return seconds


class _InstantEndpoint(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        """Answer at once, with a digit that depends on the request's length."""
        size = len(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": {"content": f"The answer is {size % 9}."}, "finish_reason": "stop"}
        usage = {"prompt_tokens": size // 4, "completion_tokens": 6}
        reply = json.dumps({"choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


@app.command()
def overhead(rounds: int = 3) -> None:
    """Six cells of 50 items against a server that answers at once, beside a Snakemake run of one empty job."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _InstantEndpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        timings = [_time_overhead(f"http://127.0.0.1:{server.server_port}/v1") for _ in range(rounds)]
        server.shutdown()
    empty, report, verdict, rerun, advice = map(statistics.median, zip(*timings, strict=True))
    print(f"Medians of {rounds}. One empty job: {empty:.1f} s. To the report: {report:.1f} s, {report / empty:.1f}x.")
    print(f"To the verdict: {verdict:.1f} s. A rerun: {rerun:.1f} s. `recommend`: {advice:.1f} s.")


def _time_overhead(url: str) -> list[float]:
    """Return the seconds for the empty job, to the report, to the verdict, for a rerun and for `recommend`."""
    with tempfile.TemporaryDirectory() as scratch:
        bare = Path(scratch) / "bare"
        bare.mkdir()
        (bare / "Snakefile").write_text('rule empty:\n    output: touch("done")\n    shell: "true"\n')
        empty = measure([sys.executable, "-m", "snakemake", "--cores", "all"], bare).seconds
        study = _write_study(
            Path(scratch) / "ours", {"id": "m", "base_url": url}, {"arithmetic": {"limit": 50}}, SIX_STRATEGIES
        )
        first = measure([*BIGOTOK, "run", study], study.parent, marker="Goal: the most accurate")
        rerun = measure([*BIGOTOK, "run", study], study.parent)
        advice = measure([*BIGOTOK, "recommend", study], study.parent)
    return [empty, first.seconds, first.until_marker or first.seconds, rerun.seconds, advice.seconds]


class _InstantEngine:
    """An engine that gives every sequence the same output, and finishes 64 of them in each step."""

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
        study = read_study(_write_study(Path(scratch), {"id": SMOL.id}, task, SIX_STRATEGIES))
        datasets = {name: benchmark.load(1, 8) for name, benchmark in study.benchmarks.items()}
        job = GenerationJob(
            store=f"{scratch}/store", model=SMOL, pin=pin, cells=list(study.cells.values()), datasets=datasets
        )
        started = time.monotonic()
        receipt = run_job(job, Workload(calls=1), load=lambda *_: backend)
    print(f"{receipt.calls} calls, {receipt.tokens_out / (time.monotonic() - started):,.0f} output tokens/s.")


if __name__ == "__main__":
    app()
