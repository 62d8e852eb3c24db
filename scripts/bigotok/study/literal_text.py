"""Refusing prompt text that would reach the model as it stands, where its author meant a column or a file."""

import os
import re

from bigotok.files.yaml_document import Document, Place

_DOUBLE_BRACES = re.compile(r"\{\{\s*[^\W\d][^{}]*\}\}")  # {{ name }}
_SINGLE_BRACES = re.compile(r"(?<![\w{}^])\{[^\W\d]\w*\}")  # {name}, but not LaTeX's \boxed{x} or x^{n}
_FILE_NAME = re.compile(r"(?i)[^\s{}]+\.(?:txt|md|prompt|jinja2?|j2|ya?ml|json)")  # such as prompts/system.txt


def refuse_double_braces(document: Document, place: Place, text: str) -> None:
    """Raise an error if the text has a {{ column }}, which only `messages` fills in."""
    if field := _DOUBLE_BRACES.search(text):
        cure = "To fill in a column, use `messages` (docs/strategies.md)."
        raise document.error(place, f"{field[0]} would be sent as it stands. {cure}")


def refuse_unknown_fields(document: Document, place: Place, text: str, filled: tuple[str, ...] = ()) -> None:
    """Raise an error if the text has a field in single or double braces, other than those that are `filled`."""
    refuse_double_braces(document, place, text)
    if unfilled := [field for field in _SINGLE_BRACES.findall(text) if field not in filled]:
        cure = "Use `messages`, which fills in each {{ column }} and leaves single braces alone (docs/strategies.md)."
        raise document.error(place, f"{unfilled[0]} would be sent as it stands. {cure}")


def refuse_file_name(document: Document, place: Place, text: str) -> None:
    """Raise an error if the whole text is the name of a file."""
    name = text.strip()
    # Unlike `Path.is_file`, this takes text that is too long for a path.
    is_file = os.path.isfile(document.file.parent / name)  # noqa: PTH113
    if is_file or _FILE_NAME.fullmatch(name):
        cure = "Write the text here, or keep the whole prompt in a file, as `messages: FILE` (docs/strategies.md)."
        raise document.error(place, f"the name '{name}' would be sent, and not that file's text. {cure}")
