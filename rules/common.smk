import gc
import sys
from pathlib import Path

# Snakemake and its plugins have made some hundred thousand objects. Frozen, they are skipped by each garbage
# collection, and at the exit.
gc.freeze()
gc.set_threshold(100_000)

ROOT = Path(workflow.snakefile).parent.parent
if (ROOT / "scripts").is_dir():  # a checkout, in which the package need not be installed
    sys.path.insert(0, str(ROOT / "scripts"))

from bigotok.files.paths import CELL, NAME
from bigotok.report import names as TABLES
from bigotok.workflow.rule_inputs import Inputs, LocalPaths
from bigotok.workflow.run import Run
from bigotok.workflow.workers import Workers

RUN = Run(workflow, config)
PATHS = LocalPaths(RUN.paths)  # files that stay on the submit host
JOB_PATHS = RUN.paths  # files that reach a submitted job, through object storage if there is no shared disk
INPUTS = Inputs(RUN)  # the files that a job waits for
WORKERS = Workers()  # warm processes, which run the functions of workflow/steps/

if prefix := RUN.environment.export(RUN.study):
    shell.prefix(prefix)


wildcard_constraints:
    model=NAME,
    benchmark=NAME,
    strategy=NAME,
    job="[^/]+",
    shard=r"\d+",


def table_files(names):
    """Return the tables' output files: three formats of each, and its part of the page."""
    files = [PATHS.table(f"{name}.{extension}") for name in names for extension in ("csv", "tex")]
    for name in names:
        files.append(PATHS.table_part(name))
        markdown = PATHS.table(f"{name}.md")  # which `snakemake --report` shows too
        files.append(report(markdown, caption="captions/table.rst", category="Tables"))
    return files
