"""Reading where a strategy of the user's own comes from: its `prompt`, its `messages` or its `file`."""

import json
import tokenize
from pathlib import Path
from typing import Any, Literal, get_args

import yaml

from bigotok.benchmarks.dataset import Turn
from bigotok.calls.completion import Role
from bigotok.errors import BigotokError
from bigotok.files.frozen import Frozen
from bigotok.files.text import decode, read_bytes
from bigotok.files.yaml_document import Document, Place
from bigotok.strategies.custom import Source
from bigotok.strategies.template import fields_of
from bigotok.study.literal_text import refuse_file_name, refuse_unknown_fields

SOURCE_KEYS = ("prompt", "messages", "file")
MAX_FILE_CHARS = 30_000
_EXAMPLE = '[{role: system, content: "..."}, {role: user, content: "{{ column }}"}]'


class _Prompt(Frozen):
    prompt: str | list[str]
    system: str | None = None
    exemplars: Literal["direct", "chains"] = "direct"


def take_source(document: Document, place: Place, settings: dict[str, Any]) -> Source:
    """The strategy's source. Its keys are removed from `settings`, which must have one of `SOURCE_KEYS`."""
    source_keys = [key for key in SOURCE_KEYS if key in settings]
    if len(source_keys) > 1:
        raise document.error(place, f"give either `{source_keys[0]}` or `{source_keys[1]}`.")
    sampled = "p" in settings or "temperature" in settings
    if "messages" in settings:
        entry = settings.pop("messages")
        file = document.resolve(entry.removeprefix("file://")) if isinstance(entry, str) else None
        messages = _messages(document, (*place, "messages"), entry, file)
        for turn in messages:
            if turn.role in ("system", "developer"):
                refuse_file_name(document, (*place, "messages"), turn.content)
        return Source(messages=messages, file=str(file) if file else None, sampled=sampled)
    if "file" in settings:
        return _python_file(document, (*place, "file"), str(settings.pop("file")))
    prompt_settings = {key: settings.pop(key) for key in _Prompt.model_fields if key in settings}
    prompt = document.check(_Prompt, place, prompt_settings)
    wordings = [prompt.prompt] if isinstance(prompt.prompt, str) else prompt.prompt
    _check_wordings(document, (*place, "prompt"), wordings)
    if prompt.system:
        refuse_unknown_fields(document, (*place, "system"), prompt.system)
        refuse_file_name(document, (*place, "system"), prompt.system)
    shared = prompt.model_dump(exclude={"prompt"})
    return Source(prompt=wordings[0], other_wordings=tuple(wordings[1:]), sampled=sampled, **shared)


def _check_wordings(document: Document, place: Place, wordings: list[str]) -> None:
    if not wordings or len(set(wordings)) < len(wordings):
        raise document.error(place, "give a prompt, or a list of different wordings of it.")
    for wording in wordings:
        if "{question}" not in wording:
            problem = "write {question} where the question goes. For a file or other columns, use `messages`."
            raise document.error(place, problem)
        refuse_unknown_fields(document, place, wording, filled=("{question}", "{exemplars}"))
    if len({"{exemplars}" in wording for wording in wordings}) > 1:
        raise document.error(place, "write {exemplars} in all of these wordings or in none, as they are one strategy.")


def _python_file(document: Document, place: Place, name: str) -> Source:
    file = document.resolve(name)
    try:
        with tokenize.open(file) as opened:
            code = opened.read(MAX_FILE_CHARS + 1)
    except (OSError, SyntaxError, ValueError) as error:
        raise document.error(place, f"cannot read {file} ({getattr(error, 'strerror', error)}).") from error
    if len(code) > MAX_FILE_CHARS:
        raise document.error(place, f"{file} is over 30 kB. Move some of it into a module that it imports.")
    return Source(file=str(file), code=code)


def _messages(document: Document, place: Place, entry: Any, file: Path | None) -> tuple[Turn, ...]:
    """Read a strategy's `messages`, which are a list of turns or the name of a file."""
    try:
        return _turns(_read_messages(file), str(file)) if file else _turns(entry, "it")
    except BigotokError as error:
        raise document.error(place, str(error)) from error


def _read_messages(file: Path) -> Any:
    """What a JSON or YAML file holds. Any other file is the text of one user's turn."""
    text = decode(file, read_bytes(file)).replace("\r\n", "\n")
    try:
        if file.suffix.lower() == ".json":
            return json.loads(text)
        if file.suffix.lower() in (".yaml", ".yml"):
            return yaml.load(text, yaml.BaseLoader)  # which keeps every scalar as text
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        reason = " ".join(str(error).split())
        raise BigotokError(f"{file} cannot be read ({reason}). Put text that begins with {{{{ in quotes.") from error
    return [{"role": "user", "content": text}]


def _turns(messages: Any, where: str) -> tuple[Turn, ...]:
    """Check the messages, and return them as turns. `where` is what an error calls them."""
    if isinstance(messages, dict) and list(messages) == ["messages"]:
        messages = messages["messages"]
    if not (isinstance(messages, list) and messages):
        raise BigotokError(f"{where} must be a list such as {_EXAMPLE}.")
    for number, turn in enumerate(messages, 1):
        is_text = isinstance(turn, dict) and set(turn) == {"role", "content"} and isinstance(turn["content"], str)
        if not (is_text and turn["role"] in get_args(Role)):
            raise BigotokError(
                f"message {number} in {where} must have a `role` ({', '.join(get_args(Role))}), text as its "
                "`content`, and nothing else."
            )
    turns = tuple(Turn(turn["role"], str(turn["content"])) for turn in messages)
    if not fields_of(turns):
        raise BigotokError(f"{where} has no {{{{ column }}}}, so every item would get the same prompt. Add one.")
    return turns
