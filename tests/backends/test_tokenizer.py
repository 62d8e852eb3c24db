"""Tokenizers and chat templates, here and under the versions that a GPU job has."""

import base64
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from bigotok.backends.chat import Chat
from bigotok.backends.model import Model
from bigotok.errors import IncurableError
from support.needs import ROOT, need
from support.tiny import TEMPLATE, make_tokenizer

QUESTION = [{"role": "user", "content": "What is 2 + 2?\nSay why."}]
VERSIONS = "import transformers as t; print(f'transformers=={t.__version__}', t.utils.is_mistral_common_available())"


def edit_json(file, **changes):
    content = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(content | changes))


def like_deepseek(folder):
    """A byte-level tokenizer that calls itself Llama's, whose class is for SentencePiece."""
    edit_json(folder / "tokenizer_config.json", tokenizer_class="LlamaTokenizerFast", legacy=True)
    edit_json(folder / "config.json", model_type="llama")


def like_mistral(folder):
    """A tokenizer with a tekken.json beside it, which mistral-common takes over where that is installed."""
    vocabulary = [
        {"rank": n, "token_bytes": base64.b64encode(bytes([n])).decode(), "token_str": None} for n in range(256)
    ]
    sizes = {"num_vocab_tokens": 256, "default_vocab_size": 356, "default_num_special_tokens": 100}
    edit_json(folder / "tekken.json", config=sizes | {"pattern": r"\S+|\s+", "version": "v3"}, vocab=vocabulary)
    edit_json(folder / "config.json", model_type="mistral")


@pytest.mark.parametrize("disguise", [like_deepseek, like_mistral])
def test_a_prompt_survives_encoding_and_decoding(tmp_path, disguise):
    from transformers import AutoTokenizer

    folder = tmp_path / "model"
    make_tokenizer().save_pretrained(folder)
    expected = Chat(folder, Model(id="m")).encode(QUESTION)
    disguise(folder)
    chat = Chat(folder, Model(id="m"))
    assert chat.encode(QUESTION) == expected
    assert chat.decode(expected.ids) == QUESTION[0]["content"]
    chat.tokenizer.save_pretrained(tmp_path / "copy")
    as_vllm_loads_it = AutoTokenizer.from_pretrained(tmp_path / "copy")
    assert as_vllm_loads_it.decode(expected.ids, skip_special_tokens=True) == QUESTION[0]["content"]


def test_a_tokenizer_that_garbles_text_is_refused(tmp_path):
    make_tokenizer().save_pretrained(tmp_path)
    edit_json(tmp_path / "tokenizer.json", decoder={"type": "Fuse"})
    with pytest.raises(IncurableError, match=r"into 'Q:ĠIfĠAnn.*would garble"):
        Chat(tmp_path, Model(id="m"))


def test_a_prompt_is_the_same_on_any_day(tmp_path, monkeypatch):
    from transformers.utils import chat_template_utils

    class Later(datetime):
        now = classmethod(lambda cls: datetime(2031, 1, 2))

    monkeypatch.setattr(chat_template_utils, "datetime", Later)
    make_tokenizer('{{ strftime_now("%d %B %Y") }}, {{ date_string }}. ' + TEMPLATE).save_pretrained(tmp_path)
    chat = Chat(tmp_path, Model(id="m"))
    assert "02 January 2031" in chat.tokenizer.apply_chat_template(QUESTION, tokenize=False)
    assert chat.decode(chat.encode(QUESTION).ids).startswith("26 July 2024, 26 Jul 2024. What")


@pytest.mark.slow
def test_the_tests_of_tokenizers_and_thinking_pass_under_the_gpu_pins():
    pins = ROOT / ".venv-gpu-pins"
    need((pins / "installed").exists(), "needs the GPU jobs' transformers: run `make gpu-pins`")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(pins), str(ROOT / "scripts")])}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    versions = subprocess.check_output([sys.executable, "-c", VERSIONS], env=environment, text=True)
    pin, has_mistral_common = versions.split()
    assert pin in (ROOT / "envs" / "vllm.txt").read_text().split()
    assert has_mistral_common == "True"
    files = [__file__, Path(__file__).with_name("test_thinking.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not gpu_pins", *files]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
