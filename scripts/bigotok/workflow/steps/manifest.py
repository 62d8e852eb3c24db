"""Writing the manifest."""

import json
from pathlib import Path

from bigotok.manifest import write_manifest
from bigotok.paths import Paths


def manifest(description: str, output: Path) -> None:
    write_manifest(Paths(output.parent), json.loads(description))
