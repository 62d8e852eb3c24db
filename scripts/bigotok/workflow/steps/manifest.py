"""Writing the manifest."""

import json
from pathlib import Path

from bigotok.files.paths import Paths
from bigotok.report.manifest import write_manifest


def manifest(description: str, output: Path) -> None:
    write_manifest(Paths(output.parent), json.loads(description))
