"""The commands that the rules run: `python -m bigotok.workflow STEP`.

Most jobs are shorter than their imports, so a step loads its own module and nothing else.
"""

import gc
import inspect
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from bigotok.errors import console

OWN_CODE = "BIGOTOK_OWN_CODE"  # set when a study has a strategy in Python, which may import anything
# Each step's module, and the packages that it must do without. pyarrow imports numpy and pandas when it can,
# and transformers imports torch, and they double the time of a step that has no use for them.
_LEAN = ("numpy", "pandas")
_STEPS = {
    "prepare-model": ("prepare", ()),
    "prepare-benchmark": ("prepare", ()),
    "order": ("order", ("pandas", "torch")),
    "generate": ("generate", ()),
    "prepare-check": ("check_site", ()),
    "check-site": ("check_site", ()),
    "engine": ("generate", ()),
    "collect": ("collect", _LEAN),
    "score": ("score", _LEAN),
    "filter": ("filter", _LEAN),
    "aggregate": ("summary", ()),
    "import-tables": ("summary", ()),
    "manifest": ("manifest", ("pandas",)),
    **dict.fromkeys(("validate", "tabulate", "decide", "draw", "report"), ("report", ())),
}


class _Refuse:
    """An import hook."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self._packages = packages

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in self._packages:
            raise ModuleNotFoundError(name)


def load(step: str) -> Callable[..., None]:
    home, unwanted = _STEPS[step]
    unwanted = () if OWN_CODE in os.environ else unwanted
    sys.meta_path.insert(0, _Refuse(unwanted))
    if "torch" in unwanted:  # transformers asks whether it is there, and does not expect an error
        sys.modules["torch"] = None  # type: ignore[assignment]
    gc.set_threshold(100_000)  # imports and rows make many objects and few cycles
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # such as that there is no torch
    function: Callable[..., None] = getattr(import_module(f"{__name__}.{home}"), step.replace("-", "_"))
    gc.freeze()
    return function


def main(step: str, *arguments: str) -> None:
    """Arguments are the step's parameters in order. A last one that is a list takes all that are left."""
    function = load(step)
    kinds = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    with console():
        function(*(_typed(kind, arguments[place:]) for place, kind in enumerate(kinds)))
    gc.freeze()  # or the interpreter walks every object once more as it exits


def _typed(kind: Any, arguments: tuple[str, ...]) -> object:
    if kind == list[Path]:
        return list(map(Path, arguments))
    return arguments[0] == "True" if kind is bool else kind(arguments[0])
