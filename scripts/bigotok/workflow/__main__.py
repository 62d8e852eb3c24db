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
from bigotok.workflow import lifeline


def run_step(name: str, *arguments: str) -> None:
    """Call the step, with its arguments converted to the types that its signature gives."""
    from pydantic import validate_call  # here, so that an interpreter which lacks it fails with an event

    step = pkgutil.resolve_name(f"bigotok.workflow.steps.{name}")
    if "pyarrow" in sys.modules and "pandas" not in sys.modules:
        _keep_pandas_unloaded()
    gc.freeze()  # so that collections skip the objects that the imports have made
    with console():
        takes_settings = bool(inspect.getfullargspec(step).kwonlyargs)
        settings = json.load(sys.stdin) if takes_settings else {}
        validate_call(step)(*arguments, **settings)
    gc.freeze()  # or the interpreter walks every object once more as it exits


def _keep_pandas_unloaded() -> None:
    """Spare a step that has no use for pandas the third of a second and the 50 MB that it takes.

    pyarrow imports it for its first array, to see whether the values are a Series. Once that has failed, it tries again
    only when it is asked for a DataFrame.
    """
    import pyarrow

    class PandasBlocker:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, PandasBlocker())
    pyarrow.array([])
    del sys.meta_path[0]


def main(arguments: list[str]) -> None:
    """Run the step that the command line names, and report any error that ends it as an event."""
    if arguments[0] == "--log":
        events.send_beside(Path(arguments[1]))
        arguments = arguments[2:]
    lifeline.follow()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # which gives memory back; Arrow's own keeps it
    gc.set_threshold(100_000)  # imports and rows make many objects and few cycles
    try:
        run_step(*arguments)
    except Exception as error:
        events.send(events.Failure(f"{type(error).__name__}: {error}".splitlines()[0]))
        raise


main(sys.argv[1:])
