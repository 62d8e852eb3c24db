"""Running a user's Python file from its text, and naming the line at which it fails."""

import sys
import traceback
import types
from pathlib import Path
from typing import Any

from bigotok.errors import BigotokError
from bigotok.files.hashing import digest
from bigotok.files.user_reads import following_reads


def run_code(file: str, code: str) -> dict[str, Any]:
    """Run the code as a module, and return the names that it defines. It can import the files beside `file`."""
    module = types.ModuleType(f"_bigotok_user_{digest(code)[:12]}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    folder = str(Path(file).parent)
    if folder not in sys.path:
        sys.path.append(folder)
    compiled = compile(code, file, "exec")
    with following_reads():
        exec(compiled, vars(module))
    return vars(module)


def fault_in(file: str, error: BaseException) -> BigotokError:
    """Turn an error in a user's code into a message that names the line of their file at which it arose."""
    line = _failing_line(file, error)
    place = f"{file}, line {line}" if line else file
    if isinstance(error, SystemExit):
        return BigotokError(f"{place}: it calls sys.exit({error.code!r}), which would end the run")
    return BigotokError(f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}")


def _failing_line(file: str, error: BaseException) -> int | None:
    """Return the last line of the file that the error passed through, if there is one."""
    if isinstance(error, SyntaxError):
        return error.lineno
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return lines[-1] if lines else None
