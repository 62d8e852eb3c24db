"""Run one of `steps/`: `python -m bigotok.workflow [--log FILE] MODULE.FUNCTION ARGUMENT...`.

The step's events go beside the log, or else where those of the process that started it go.
With `--serve` alone, be one of the workers of workers.py.
"""

import gc
import os
import pickle
import pkgutil
import signal
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from bigotok.errors import console
from bigotok.files import events
from bigotok.workflow import lifeline


@cache
def _step(name: str) -> Callable[..., None]:
    """Return the step, which then converts its arguments to the types that its signature gives."""
    from pydantic import validate_call  # here, so that an interpreter which lacks it fails with an event

    function = pkgutil.resolve_name(f"bigotok.workflow.steps.{name}")
    step: Callable[..., None] = validate_call(config={"arbitrary_types_allowed": True})(function)
    gc.freeze()  # so that collections skip the objects that the imports have made
    return step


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


def _run_once(arguments: list[str]) -> None:
    if arguments[0] == "--log":
        events.send_beside(Path(arguments[1]))
        arguments = arguments[2:]
    step = _step(arguments[0])
    if "pyarrow" in sys.modules and "pandas" not in sys.modules:
        _keep_pandas_unloaded()
    step(*arguments[1:])


def _serve() -> None:
    """Run the steps that come on standard input, until it ends or one of them fails."""
    from bigotok.workflow.workers import END

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an idle worker has nothing to say of Ctrl-C
    calls = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a user's code must not read the calls
    while calls.peek():
        name, log, arguments, settings = pickle.load(calls)
        events.send_beside(Path(log))
        _step(name)(*arguments, **settings)
        os.write(1, END)


def main(arguments: list[str]) -> None:
    """Do what the command line says, and report any error that ends a step as an event."""
    lifeline.follow()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # which gives memory back; Arrow's own keeps it
    gc.set_threshold(100_000)  # imports and rows make many objects and few cycles
    try:
        with console():
            if arguments == ["--serve"]:
                _serve()
            else:
                _run_once(arguments)
    except Exception as error:
        events.send(events.Failure(f"{type(error).__name__}: {error}".splitlines()[0]))
        raise
    gc.freeze()  # or the interpreter walks every object once more as it exits


main(sys.argv[1:])
