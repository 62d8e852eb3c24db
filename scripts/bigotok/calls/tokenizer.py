"""Loading a tokenizer and applying its chat template, the same way on every machine and on every day."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError

# Many templates print the date, which is in no key of the store. This is the one that Llama 3.1's has by default.
_TODAY = datetime(2024, 7, 26)
_DIRECTIVES = [f"%{letter}" for letter in (*"aAbBcdeFHIjmMpSTwxXyYzZ", "-d", "-m")]
_FILTERS = "".join(f" | replace('{directive}', '{_TODAY.strftime(directive)}')" for directive in _DIRECTIVES)
# A macro in place of transformers' own function. Some versions of it pass no function on to a template.
_PINNED_CLOCK = "{% macro strftime_now(format) %}{{ format" + _FILTERS + " }}{% endmacro %}\n"


def load_tokenizer(name: str | Path) -> Any:
    """The tokenizer in a folder or on the hub, exactly as its tokenizer.json has it.

    AutoTokenizer picks a class by the model's family, which some versions get wrong, or by what else is installed. So
    it is used only for old models, which leave their tokenizer or its special tokens to that class.
    """
    from transformers import AutoTokenizer, TokenizersBackend
    from transformers.utils import cached_file

    try:
        whole, settings = (
            cached_file(name, file, _raise_exceptions_for_missing_entries=False)
            for file in ("tokenizer.json", "tokenizer_config.json")
        )
        if whole and settings and json.loads(Path(settings).read_bytes()).get("eos_token"):
            return TokenizersBackend.from_pretrained(name)
        return AutoTokenizer.from_pretrained(name, mistral_format=False)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BigotokError(
            f"cannot load the tokenizer {name} ({reason}). Name a model on the hub, or a folder."
        ) from error


def templated(
    tokenizer: Any, messages: Iterable[Mapping[str, object]], chat_template: str | None = None, **variables: object
) -> str:
    """The messages as the chat template writes them, up to where the reply begins."""
    text: str = tokenizer.apply_chat_template(
        list(messages),
        chat_template=_PINNED_CLOCK + tokenizer.get_chat_template(chat_template),
        add_generation_prompt=True,
        tokenize=False,
        date_string=f"{_TODAY:%d %b %Y}",
        **variables,
    )
    return text


def count_prompt(tokenizer: Any, messages: Any) -> int:
    if tokenizer.chat_template:
        text = templated(tokenizer, messages)
    else:
        text = "\n\n".join(message["content"] for message in messages)
    return len(tokenizer.encode(text, add_special_tokens=False, verbose=False))
