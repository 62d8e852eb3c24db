import gc
import sys
from pathlib import Path

# Snakemake and its plugins have made some hundred thousand objects, which each collection, and the exit, would walk.
gc.freeze()
gc.set_threshold(100_000)

ROOT = Path(workflow.snakefile).parent.parent
if (ROOT / "scripts").is_dir():
    sys.path.insert(0, str(ROOT / "scripts"))

from bigotok.files.hashing import source_digest
from bigotok.files.paths import CELL, NAME
from bigotok.report import names as TABLES
from bigotok.workflow.startup import Run

RUN = Run(workflow, config)
JOBS = RUN.jobs
if RUN.shell_prefix:
    shell.prefix(RUN.shell_prefix)


class LocalPaths:
    """The study's paths, marked to stay on the submit host when jobs' files go through object storage."""

    def __getattr__(self, name):
        path = getattr(RUN.paths, name)
        return (lambda *names: local(str(path(*names)))) if callable(path) else local(str(path))


PATHS = LocalPaths()


wildcard_constraints:
    model=NAME,
    benchmark=NAME,
    strategy=NAME,
    job="[^/]+",
    shard=r"\d+",


def table_files(names):
    """Each table in three formats, with its Markdown in `snakemake --report`."""
    files = [PATHS.table(f"{name}.{extension}") for name in names for extension in ("csv", "tex")]
    for name in names:
        files.append(PATHS.table_part(name))
        files.append(report(PATHS.table(f"{name}.md"), caption="captions/table.rst", category="Tables"))
    return files


def item_files(wildcards):
    cells = [] if RUN.study.tables else RUN.reported()
    return [file(cell) for cell in cells for file in (PATHS.cell, PATHS.filtered, PATHS.calls)]
