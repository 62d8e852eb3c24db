"""Run one of `steps/`: `python -m bigotok.workflow MODULE.FUNCTION ARGUMENT...`.

Keyword-only parameters come as a JSON object on standard input, which has no limit on its length.
"""

import gc
import inspect
import json
import os
import pkgutil
import sys

from pydantic import validate_call

from bigotok.errors import console
from bigotok.workflow.lifeline import follow

follow()
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # which gives memory back; Arrow's own keeps it
gc.set_threshold(100_000)  # imports and rows make many objects and few cycles
step = pkgutil.resolve_name(f"bigotok.workflow.steps.{sys.argv[1]}")
gc.freeze()
with console():
    settings = json.load(sys.stdin) if inspect.getfullargspec(step).kwonlyargs else {}
    validate_call(step)(*sys.argv[2:], **settings)
gc.freeze()  # or the interpreter walks every object once more as it exits
