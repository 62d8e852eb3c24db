"""Finding the study and the run's options in what Snakemake was given."""

import difflib
import os
from collections.abc import Mapping, Sequence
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
    """Return the study and the run's options. With no module and no --configfile, the study is the demo."""
    if snakemake.is_module:
        return _module_study(snakemake, config), _read_options(config)
    configfiles = snakemake.configfiles
    if len(configfiles) > 1:
        raise BigotokError("--configfile takes one study. Run the studies one after the other.")
    command_line = snakemake.command_line_config
    options = _read_options(command_line)
    overrides = {key: str(value) for key, value in command_line.items() if key not in Options.model_fields}
    file = study_behind(configfiles[0]) if configfiles else WORKFLOW / "config" / "demo.yaml"
    study = read_study(Path(os.path.relpath(file)), overrides, check_files=snakemake.is_main_process)
    return study, options


def _module_study(snakemake: Snakemake, config: Mapping[str, Any]) -> Study:
    """Read the study in a module's config. Unknown keys are ignored, unless they look like a misspelling of ours."""
    if not {"models", "tables"} & set(config):
        raise BigotokError(
            "the bigotok module was given no study. Add `config: config` to the module, with `models`, `benchmarks` "
            "and `strategies` at the top level of that config (docs/clusters.md)."
        )
    if snakemake.moves_paths:
        raise BigotokError("the bigotok module cannot take a `prefix`. Remove it; the study's `name` is its folder.")
    study_config = {key: value for key, value in config.items() if _resembles_study_key(key)}
    document = _module_document(study_config, snakemake.configfiles)
    return study_from(document, check_files=snakemake.is_main_process)


def _resembles_study_key(key: object) -> bool:
    return bool(difflib.get_close_matches(str(key), STUDY_KEYS, cutoff=0.85))


def _module_document(study_config: dict[str, Any], configfiles: Sequence[Path]) -> Document:
    """Return the module's study as a document.

    A key that comes unchanged from a configfile is read from that file, so that it keeps its text, line and folder.
    """
    from_config = Document(Path("config"), study_config)
    for file in configfiles:
        parsed = yaml.safe_load(file.read_bytes()) or {}
        holds_the_study = any(key in parsed and parsed[key] == study_config.get(key) for key in ("models", "tables"))
        if not holds_the_study:
            continue
        changed = {key: from_config.data[key] for key in study_config if parsed.get(key) != study_config[key]}
        from_file = Document(Path(os.path.relpath(file)))
        from_file.data = {key: value for key, value in from_file.data.items() if key in study_config}
        from_file.override(changed)
        return from_file
    return from_config


def _read_options(config: Mapping[str, Any]) -> Options:
    texts = {key: str(value) for key, value in config.items() if key in Options.model_fields}
    for switch in ("partial", "fresh"):
        if texts.get(switch, "false").lower() not in ("true", "false"):
            raise BigotokError(f"--config {switch}={texts[switch]}: write {switch}=true.")
    pilot = texts.get("pilot", "1")
    if not pilot.isdecimal() or pilot == "0":
        raise BigotokError(f"--config pilot={pilot}: give a number of items, such as pilot=10.")
    return Options.model_validate(texts)
