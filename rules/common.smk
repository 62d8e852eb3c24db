import sys
from pathlib import Path

ROOT = Path(workflow.snakefile).parent.parent
if (ROOT / "scripts").is_dir():
    sys.path.insert(0, str(ROOT / "scripts"))

from bigotok.hashing import source_digest
from bigotok.paths import CELL
from bigotok.study.reader import NAME
from bigotok.workflow.run import Run

RUN = Run(workflow, default_study=ROOT / "config" / "demo.yaml")
PATHS = RUN.paths
ANALYSIS_OPTIONS = ["--no-live" if RUN.study.tables else "--live", RUN.study.prices]


wildcard_constraints:
    model=NAME,
    benchmark=NAME,
    strategy=NAME,
    job="[^/]+",


def table_files(*names):
    """Each table in three formats, with its Markdown in `snakemake --report`."""
    files = [PATHS.table(f"{name}.{extension}") for name in names for extension in ("csv", "tex")]
    for name in names:
        files.append(report(PATHS.table(f"{name}.md"), caption="captions/table.rst", category="Tables"))
    return files
