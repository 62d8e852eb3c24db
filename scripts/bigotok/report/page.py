"""report.html: one file that opens offline."""

import base64
import gzip
import json
from importlib import resources

import jinja2

from bigotok.analysis.summary import Summary
from bigotok.files import stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report import names
from bigotok.report.captions import INDEX, Captions
from bigotok.report.closing import FINALISTS_ONLY, closing_summary
from bigotok.report.findings import cautions, findings
from bigotok.report.formats import displayed
from bigotok.report.table import read_table_part

MAX_ROWS = 200


def write_page(paths: Paths, summary: Summary) -> None:
    """Write the page and the terminal's closing text, from the tables, panels and figures that are there."""
    tables = {name: read_table_part(paths.table_part(name)) for name in names.ALL}
    captions = stamped.read(paths.figures / INDEX, Captions).figures
    manifest, panels = json.loads(paths.manifest.read_text()), paths.panels.read_bytes()
    verdicts = [panel["verdict"] for panel in json.loads(panels)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2),
        method=summary.method,
        finalists_only=FINALISTS_ONLY,
        panels=json.loads(panels),
        # Model text reaches the page only in this form, in which it cannot be markup.
        packed_panels=base64.b64encode(gzip.compress(panels, mtime=0)).decode(),
        plotly=resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        findings=findings(tables, verdicts),
        cautions=cautions(summary),
        figures=[
            (caption, base64.b64encode((paths.figures / f"{caption.name}.png").read_bytes()).decode())
            for caption in captions
            if not caption.left_out
        ],
        tables=[(table, *displayed(table.frame.head(MAX_ROWS))) for table in tables.values() if not table.left_out],
        left_out=[(c.text, c.left_out) for c in captions if c.left_out]
        + [(t.title, t.left_out) for t in tables.values() if t.left_out],
    )
    write_atomically(paths.report, page)
    write_atomically(paths.closing, closing_summary(paths, summary, manifest, verdicts))
