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
    """The names that the code defines. It can import the file's neighbours."""
    module = types.ModuleType(f"_bigotok_user_{digest(code)[:12]}")
    module.__file__, sys.modules[module.__name__] = file, module
    if (folder := str(Path(file).parent)) not in sys.path:
        sys.path.append(folder)
    compiled = compile(code, file, "exec")
    with following_reads():
        exec(compiled, vars(module))
    return vars(module)


def fault_in(file: str, error: BaseException) -> BigotokError:
    """The error as a message that names the last line of the file that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    place = f"{file}, line {line}" if line else file
    if isinstance(error, SystemExit):
        return BigotokError(f"{place}: it calls sys.exit({error.code!r}), which would end the run")
    return BigotokError(f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}")
