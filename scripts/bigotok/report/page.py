"""report.html: one file that opens offline."""

import json

import jinja2

from bigotok.analysis.summary import Summary
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.closing import missing_cells
from bigotok.report.exhibits import read_exhibits
from bigotok.report.findings import cautions, findings
from bigotok.report.parts import read_table_part


def write_page(paths: Paths, summary: Summary) -> None:
    """Write the page, and the guide to the folder of tables, from the tables, panels and figures that are there."""
    tables = {name: read_table_part(paths.table_part(name)) for name in names.ALL}
    manifest = json.loads(paths.manifest.read_text())
    data = json.loads(paths.panels.read_bytes())
    exhibits = read_exhibits(paths, tables, summary.terms, is_published=summary.is_published)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok.report"),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2),
        terms=summary.terms,
        method=summary.method,
        is_published=summary.is_published,
        panels=data["panels"],
        items=data["items"],
        findings=findings(tables, [panel["verdict"] for panel in data["panels"]], summary.terms),
        cautions=[*missing_cells(manifest), *data["cautions"], *cautions(summary)],
        exhibits=exhibits,
    )
    write_atomically(paths.report, page)
    write_atomically(paths.table_guide, environment.get_template("tables.md").render(exhibits=exhibits))
