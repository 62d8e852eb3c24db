"""Reading a generation job's receipts, in the rules that wait for it."""

import json
from collections.abc import Iterable
from pathlib import Path

from bigotok.errors import IncurableError


def require_success(receipts: Iterable[Path]) -> None:
    """Raise the error that ended a job which was not worth another attempt, if there was one."""
    for file in receipts:
        for engine in json.loads(file.read_bytes())["content"]["engines"]:
            if failure := engine.get("failure"):
                model = file.parent.parent.name  # the file is jobs/MODEL/JOB/receipt.SHARD.json
                raise IncurableError(f"{model}: {failure}")
