import re

import pytest

from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.cli.plan import format_plan
from bigotok.generation.estimate.models import estimate_models
from support.scripted import Pipeline, Scripted, completion


class Wordy(Scripted):
    async def complete(self, request):
        await super().complete(request)
        return completion("7", tokens_out=9 if request.temperature else 5)


@pytest.fixture
def study(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def limited(limit, strategies):
        model = tiny | {"price": {"input": 1000, "output": 2000}}
        keys = {"models": {"m": model}, "benchmarks": {"arithmetic": {"limit": limit}}, "strategies": strategies}
        return Pipeline(tmp_path, pin=resolve(Model(**tiny)), **keys)

    return limited


def test_input_is_counted_shared_chains_once_and_output_is_marked_as_a_guess(study, tmp_path):
    pipeline = study(6, ["vanilla_io", "cot_sc2", "cot_sc3"])
    backend = Scripted()
    text = format_plan(list(estimate_models(pipeline.study)))
    assert not (tmp_path / "store").exists()
    assert not (tmp_path / "results").exists()
    pipeline.generate(backend)
    tokens_in = sum(len(request.messages[0]["content"]) + 4 for request in backend.requests)
    expected = ["18", "0", "24", f"{tokens_in:,}", "~288", f"~{tokens_in / 1000 + 0.576:.2f}"]
    assert re.search(r"All 3 cells(.*)", text)[1].split() == expected
    assert "is a guess" in text
    assert "--pilot" in text
    assert "a run would generate nothing" in format_plan(list(estimate_models(pipeline.study)))


def test_a_pilot_sharpens_the_output_and_the_number_of_adaptive_calls(study):
    study(4, ["vanilla_io", "adaptive_sc10"]).generate(Wordy())
    whole = study(20, ["vanilla_io", "adaptive_sc10"])
    (estimate,) = estimate_models(whole.study)
    receipt = whole.generate(Wordy())
    figures = [(cell.stored, cell.calls, cell.tokens_out) for cell in estimate.cells.values()]
    assert figures == [(4, 16, 80), (16, 64, 576)]
    assert (receipt.calls, receipt.tokens_out) == (80, 656)
    assert "estimated from the stored replies to 4 or more items" in format_plan([estimate])


def test_a_model_that_is_out_of_reach_gets_rough_gpu_hours(tmp_path, caplog, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "big-8B").mkdir()
    model = {"id": "./big-8B", "backend": "vllm", "gpus": 2}
    pipeline = Pipeline(tmp_path, models={"m": model}, benchmarks={"arithmetic": None})
    text = format_plan(list(estimate_models(pipeline.study)))
    assert "characters / 4" in caplog.text
    assert re.search(r"200 +~[\d,]+ +~50,000", text)
    assert "GPU hours, at an assumed speed" in text
