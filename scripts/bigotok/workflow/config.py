"""Finding the study and the run's options in what Snakemake was given."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from bigotok.errors import BigotokError
from bigotok.files.paths import WORKFLOW
from bigotok.files.yaml_document import Document
from bigotok.study.reader import STUDY_KEYS, read_study, study_from
from bigotok.study.study import Study
from bigotok.workflow.adapter import Snakemake
from bigotok.workflow.launch import study_behind
from bigotok.workflow.options import Options


def read_config(snakemake: Snakemake, config: Mapping[str, Any]) -> tuple[Study, Options]:
    """The study and options, from the Snakefile's `config`. With no module and no --configfile, the demo."""
    if snakemake.is_module:
        return _module_study(snakemake, config), _options(config)
    files = snakemake.configfiles
    given = snakemake.command_line_config
    if len(files) > 1:
        raise BigotokError("--configfile takes one study. Run the studies one after the other.")
    options = _options(given)
    overrides = {key: str(value) for key, value in given.items() if key not in Options.model_fields}
    file = Path(os.path.relpath(study_behind(files[0]) if files else WORKFLOW / "config" / "demo.yaml"))
    return read_study(file, overrides, check_files=snakemake.is_main_process), options


def _module_study(snakemake: Snakemake, config: Mapping[str, Any]) -> Study:
    """The study in a module's config. Unknown keys are ignored, unless they look like a misspelling of ours."""
    if not {"models", "tables"} & set(config):
        raise BigotokError(
            "the bigotok module was given no study. Add `config: config` to the module, with `models`, `benchmarks` "
            "and `strategies` at the top level of that config (docs/clusters.md)."
        )
    if snakemake.moves_paths:
        raise BigotokError("the bigotok module cannot take a `prefix`. Remove it; the study's `name` is its folder.")
    ours = {key: value for key, value in config.items() if difflib.get_close_matches(str(key), STUDY_KEYS, cutoff=0.85)}
    document = Document(Path("config"), ours)
    # Where a key comes unchanged from a file, it is read from there: as text, with its line and its folder.
    for file in snakemake.configfiles:
        parsed = yaml.safe_load(file.read_bytes()) or {}
        if any(key in parsed and parsed[key] == ours.get(key) for key in ("models", "tables")):
            changed = {key: document.data[key] for key in ours if parsed.get(key) != ours[key]}
            in_file = Document(Path(os.path.relpath(file)))
            in_file.data = {key: value for key, value in in_file.data.items() if key in ours}
            in_file.override(changed)
            return study_from(in_file, check_files=snakemake.is_main_process)
    return study_from(document, check_files=snakemake.is_main_process)


def _options(config: Mapping[str, Any]) -> Options:
    given = {key: str(value) for key, value in config.items() if key in Options.model_fields}
    for switch in ("partial", "fresh"):
        if given.get(switch, "false").lower() not in ("true", "false"):
            raise BigotokError(f"--config {switch}={given[switch]}: write {switch}=true.")
    if not given.get("pilot", "1").isdecimal() or given.get("pilot") == "0":
        raise BigotokError(f"--config pilot={given['pilot']}: give a number of items, such as pilot=10.")
    return Options.model_validate(given)
