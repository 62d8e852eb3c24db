"""Whether a finished results folder still agrees with its study, for the commands that read it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from bigotok.errors import BigotokError
from bigotok.files.origin import read_origin
from bigotok.files.paths import Paths
from bigotok.study.grid import Grid
from bigotok.study.study import Study
from bigotok.workflow.dependencies import study_fingerprint
from bigotok.workflow.freshness import Freshness
from bigotok.workflow.last_run import code_version, read_last_run


class Staleness(NamedTuple):
    """Why a folder's results may not be what a run would give now."""

    message: str
    study_changed: bool = True  # False if only bigotok's code has changed


def staleness(paths: Paths, study_file: Path | None = None) -> Staleness | None:
    """Say what has changed since a run summarised these results.

    Returns None if nothing has, and also if that cannot be told: for a pilot, a copy, or a folder whose study is gone.
    """
    folder = paths.root.resolve()
    if not folder.is_relative_to(Path("results").resolve()):
        return None
    run = read_last_run(paths)
    if not run:
        return None
    file = study_file or run.study
    if not file.is_file():
        return None
    try:
        study = run.read_study(file)
    except BigotokError as error:
        return Staleness(f"{paths.root} may be out of date, as its study can no longer be read: {error}")

    study_paths = Paths.of(study.name)
    is_ordinary = folder == study_paths.root.resolve()
    is_race = folder == study_paths.race.root.resolve()
    if run.options.pilot or not (is_ordinary or is_race):
        return None
    cure = "Run the race again." if is_race else f"Run `bigotok run {file}`."
    return _compare_with_manifest(study, file, paths, cure)


def _compare_with_manifest(study: Study, file: Path, paths: Paths, cure: str) -> Staleness | None:
    try:
        manifest = json.loads(paths.manifest.read_text())
    except (OSError, ValueError):
        return Staleness(f"{paths.root} may be out of date, as its manifest cannot be read. {cure}")
    code_has_changed = not str(manifest.get("fingerprint")).endswith(code_version(paths))
    if _study_has_changed(Grid(study, paths), manifest):
        causes = "its data, its strategies or bigotok" if code_has_changed else "its data or its strategies"
        return Staleness(f"{paths.root} is out of date: {file}, {causes} have changed. {cure}")
    if code_has_changed:
        message = f"{paths.root} may be out of date: bigotok's code has changed since it was made. {cure}"
        return Staleness(message, study_changed=False)
    return None


def _study_has_changed(grid: Grid, manifest: dict[str, Any]) -> bool:
    if manifest.get("study_fingerprint") != study_fingerprint(grid):
        return True
    # A result that was deleted says nothing. One that was made again does, and so does a file that a scorer read.
    origin = read_origin(grid.paths.manifest)
    if origin and origin.edited_files(grid.paths):
        return True
    freshness = Freshness(grid)
    cells = [grid.cells[cell_id] for cell_id in manifest.get("cells", ())]
    return not all(freshness.replays_alike(cell) for cell in cells if freshness.is_prepared(cell))
