"""Loading a tokenizer and applying its chat template, the same way on every machine and on every day."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError

# Many templates print today's date, which is in no key of the store. So it is pinned, to Llama 3.1's default.
_PINNED_DATE = datetime(2024, 7, 26)
_DIRECTIVES = [f"%{letter}" for letter in (*"aAbBcdeFHIjmMpSTwxXyYzZ", "-d", "-m")]
_FILTERS = "".join(f" | replace('{directive}', '{_PINNED_DATE.strftime(directive)}')" for directive in _DIRECTIVES)
# This Jinja macro replaces transformers' `strftime_now`, by filling in each directive from the pinned date. It is a
# macro because some versions of transformers pass no function on to a template.
_PINNED_CLOCK = "{% macro strftime_now(format) %}{{ format" + _FILTERS + " }}{% endmacro %}\n"


def load_tokenizer(name: str | Path) -> Any:
    """Load the tokenizer in a folder or on the hub, exactly as its tokenizer.json has it.

    AutoTokenizer picks a class by the model's family, which some versions get wrong, or by what else is installed. So
    it is used only for old models, which leave their tokenizer or its special tokens to that class.
    """
    from transformers import AutoTokenizer, TokenizersBackend
    from transformers.utils import cached_file

    try:
        tokenizer_file = cached_file(name, "tokenizer.json", _raise_exceptions_for_missing_entries=False)
        config_file = cached_file(name, "tokenizer_config.json", _raise_exceptions_for_missing_entries=False)
        if tokenizer_file and config_file and json.loads(Path(config_file).read_bytes()).get("eos_token"):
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
    """Return the messages as the chat template writes them, up to where the reply begins."""
    text: str = tokenizer.apply_chat_template(
        list(messages),
        chat_template=_PINNED_CLOCK + tokenizer.get_chat_template(chat_template),
        add_generation_prompt=True,
        tokenize=False,
        date_string=f"{_PINNED_DATE:%d %b %Y}",
        **variables,
    )
    return text


def count_prompt(tokenizer: Any, messages: Any) -> int:
    """Count a prompt's tokens. Without a chat template, its messages are joined by empty lines."""
    if tokenizer.chat_template:
        text = templated(tokenizer, messages)
    else:
        text = "\n\n".join(message["content"] for message in messages)
    return len(tokenizer.encode(text, add_special_tokens=False, verbose=False))
