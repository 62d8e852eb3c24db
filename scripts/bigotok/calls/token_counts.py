"""Counting tokens with a tokenizer that the user names, where no count was reported."""

from typing import Any

from bigotok.errors import BigotokError


def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BigotokError(
            f"cannot load the tokenizer {name} ({reason}). Name a model on the hub, or a folder."
        ) from error


def count_prompt(tokenizer: Any, messages: Any) -> int:
    if tokenizer.chat_template:
        text = tokenizer.apply_chat_template(list(messages), add_generation_prompt=True, tokenize=False)
    else:
        text = "\n\n".join(message["content"] for message in messages)
    return len(tokenizer.encode(text, add_special_tokens=False, verbose=False))
