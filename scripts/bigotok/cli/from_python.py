"""`bigotok.run`: running a study from Python."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bigotok.cli.run import require_results, run_workflow
from bigotok.errors import BigotokError
from bigotok.files.paths import NAME, Paths
from bigotok.study.reader import read_study
from bigotok.workflow.launch import find_study
from bigotok.workflow.results import Results, load


def run(study: str | Path | Mapping[str, Any], *arguments: str) -> Results:
    """Run a study as `bigotok run` does, and return what `bigotok.load` does. Further arguments go to Snakemake.

    `study` is a path, a shipped study's name, or a dict with the keys of a study file. A dict is written to
    `.NAME.bigotok.yaml` in the working folder, at which its relative paths therefore start.
    """
    file = _write_study(study) if isinstance(study, Mapping) else find_study(Path(study))
    paths = Paths.of(read_study(file).name)
    has_run = run_workflow(file, paths, arguments)
    if not has_run:
        raise BigotokError("nothing was run, so there are no results. Leave out --dry-run and the like.")
    require_results(paths, file)
    return load(paths.root)


def _write_study(study: Mapping[str, Any]) -> Path:
    name = str(study.get("name") or "study")
    stem = name if re.fullmatch(NAME, name) else "study"
    file = Path(f".{stem}.bigotok.yaml")
    file.touch(mode=0o600)  # it may hold secrets
    text = json.dumps({**study, "name": name}, indent=2, ensure_ascii=False, default=str)  # JSON is YAML too
    file.write_text(text, encoding="utf-8")
    return file
