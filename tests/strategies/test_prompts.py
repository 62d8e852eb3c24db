"""The prompts that the strategies build, against the paper's, and the choice of their exemplars."""

import csv
import json
from statistics import mean

import pytest

from bigotok.analysis.summary_files import PUBLISHED
from bigotok.benchmarks.dataset import Exemplar, Item, Layout
from bigotok.benchmarks.registry import BENCHMARKS
from bigotok.errors import BigotokError
from bigotok.strategies.task import Task
from support.needs import shared
from support.scripted import write_study

SINGLE_CALL = ["vanilla_io", "vanilla_fewshot", "zeroshot_cot", "fewshot_cot"]


def qwen(messages):
    """Write the messages as Qwen 2.5's chat template does."""
    default = "You are Qwen, created by Alibaba Cloud. You are a helpful assistant."
    system = messages[0]["content"] if len(messages) > 1 else default
    user = messages[-1]["content"]
    return f"<|im_start|>system\n{system}<|im_end|>\n<|im_start|>user\n{user}<|im_end|>\n<|im_start|>assistant\n"


def llama(messages):
    """Write the messages as Llama 3.1's chat template does."""
    system = messages[0]["content"].strip() if len(messages) > 1 else ""
    user = messages[-1]["content"].strip()
    header = "<|start_header_id|>{}<|end_header_id|>\n\n".format
    dates = "Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n"
    turns = f"{header('system')}{dates}{system}<|eot_id|>{header('user')}{user}<|eot_id|>{header('assistant')}"
    return f"<|begin_of_text|>{turns}"


@pytest.fixture
def prompts(cli, tmp_path):
    """A function that runs `bigotok prompts`, and returns each item's messages by its id."""

    def messages_by_item(benchmark, strategy, protocol="standard", **settings):
        entry = {benchmark: {"path": str(shared(f"data/{benchmark}")), **settings}}
        study = write_study(tmp_path, protocol=protocol, benchmarks=entry, strategies=[strategy])
        code, out, _ = cli("prompts", study, "--benchmark", benchmark, "--strategy", strategy)
        assert code == 0
        return {row["item_id"]: row["messages"] for row in map(json.loads, out.splitlines())}

    return messages_by_item


@pytest.mark.parametrize("benchmark", ["bbh", "gsm8k", "mmlu"])
@pytest.mark.parametrize("strategy", SINGLE_CALL)
def test_prompts_give_table_6s_tokens_in(prompts, benchmark, strategy):
    with PUBLISHED[0].open() as file:
        rows = list(csv.DictReader(file))
    published = {(row["model"], row["benchmark"], row["strategy"]): int(row["tokens_in"]) for row in rows}
    conversations = prompts(benchmark, strategy).values()
    for model, template in (("Llama 3.1 8B Instruct", llama), ("Qwen 2.5 14B Instruct", qwen)):
        tokens_in = mean(len(template(messages)) / 4 for messages in conversations)
        assert tokens_in == pytest.approx(published[model, benchmark, strategy], rel=0.01)


def test_the_prompt_printed_in_the_paper_is_built_character_for_character(prompts):
    printed = next(line for line in shared("paper.txt").read_text().splitlines() if line.startswith("<|im_start|>"))
    assert printed.replace("\\n", "\n").replace("’", "'") in map(qwen, prompts("mmlu", "zeroshot_cot").values())


def test_self_consistency_uses_the_few_shot_cot_prompt(prompts):
    assert prompts("bbh", "cot_sc5", limit=30) == prompts("bbh", "fewshot_cot", limit=30)


def test_limit_does_not_change_an_items_drawn_exemplars(prompts):
    assert prompts("gsm8k", "vanilla_fewshot", limit=20).items() <= prompts("gsm8k", "vanilla_fewshot").items()


def test_the_mmlu_item_that_is_its_own_exemplar_gets_the_fifth_except_under_the_paper_protocol(prompts):
    dataset = BENCHMARKS["mmlu"](path=shared("data/mmlu")).load(1, 4)
    question = next(item for item in dataset.items if item.id == "college_physics/5").question
    fifth = dataset.layouts["college_physics"]["direct"].exemplars[4].question
    standard = prompts("mmlu", "vanilla_fewshot", "standard")["college_physics/5"][1]["content"]
    paper = prompts("mmlu", "vanilla_fewshot", "paper")["college_physics/5"][1]["content"]
    assert (standard.count(question), fifth in standard) == (1, True)
    assert (paper.count(question), fifth in paper) == (2, False)


def asking_y(**options):
    """Make a task whose question, y, is also the third of its four exemplars."""
    exemplars = tuple(Exemplar(question=question, target="!") for question in "wxyz")
    layout = Layout(template="{question}?", exemplars=exemplars)
    item = Item(id="y", subtask="s", position=2, question="y", gold="1", kind="number")
    return Task(item, {"direct": layout}, **options)


def test_an_item_is_never_its_own_exemplar():
    assert asking_y().messages("direct", 3) == [{"role": "user", "content": "w? !\n\nx? !\n\nz? !\n\ny?"}]


def test_too_few_exemplars_other_than_the_item_is_an_error():
    with pytest.raises(BigotokError, match="item y has only 3 exemplars"):
        asking_y().messages("direct", 4)


def test_an_own_exemplar_that_is_kept_is_flagged():
    task = asking_y(keep_own_exemplar=True)
    task.messages("direct", 2)
    assert not task.shown_own_answer
    task.messages("direct", 3)
    assert task.shown_own_answer


def test_an_unknown_strategy_gets_the_nearest_name(cli, tmp_path):
    code, _, error = cli("prompts", write_study(tmp_path), "--benchmark", "arithmetic", "--strategy", "vanila_io")
    assert code == 1
    assert "Did you mean 'vanilla_io'?" in error
