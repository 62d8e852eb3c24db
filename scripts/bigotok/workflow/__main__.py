"""Run one of `steps/`: `python -m bigotok.workflow [--log FILE] MODULE.FUNCTION ARGUMENT...`.

Keyword-only parameters come as a JSON object on standard input, which has no limit on its length. The step's events go
beside the log, or else where those of the process that started it go.
"""

import gc
import inspect
import json
import os
import pkgutil
import sys
from pathlib import Path

from bigotok.errors import console
from bigotok.files import events
from bigotok.workflow.lifeline import follow


def run_step(name: str, *arguments: str) -> None:
    from pydantic import validate_call  # here, so that an interpreter which lacks it fails with an event

    step = pkgutil.resolve_name(f"bigotok.workflow.steps.{name}")
    gc.freeze()
    with console():
        settings = json.load(sys.stdin) if inspect.getfullargspec(step).kwonlyargs else {}
        validate_call(step)(*arguments, **settings)
    gc.freeze()  # or the interpreter walks every object once more as it exits


def main(arguments: list[str]) -> None:
    if arguments[0] == "--log":
        events.send_beside(Path(arguments[1]))
        arguments = arguments[2:]
    follow()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # which gives memory back; Arrow's own keeps it
    gc.set_threshold(100_000)  # imports and rows make many objects and few cycles
    try:
        run_step(*arguments)
    except Exception as error:
        events.send(events.Failure(f"{type(error).__name__}: {error}".splitlines()[0]))
        raise


main(sys.argv[1:])
