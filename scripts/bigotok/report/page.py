"""report.html: one file that opens offline."""

import base64
import json
from pathlib import Path
from typing import Any

import jinja2

from bigotok import stamped
from bigotok.files import write_atomically
from bigotok.report.captions import INDEX, Captions
from bigotok.report.findings import cautions, findings
from bigotok.report.formats import displayed
from bigotok.report.tables import NAMES, Inputs, make_table

_MOST_ROWS = 200


def write_page(path: Path, inputs: Inputs, figures: Path, manifest: dict[str, Any]) -> None:
    tables = {name: make_table(name, inputs) for name in NAMES}
    captions = stamped.read(figures / INDEX, Captions).figures
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2),
        method=inputs.grid.method,
        findings=findings(inputs.grid, tables),
        cautions=cautions(inputs.grid),
        figures=[
            (caption, base64.b64encode((figures / f"{caption.name}.png").read_bytes()).decode())
            for caption in captions
            if not caption.left_out
        ],
        tables=[(table, *displayed(table.frame.head(_MOST_ROWS))) for table in tables.values() if not table.left_out],
        left_out=[(c.text, c.left_out) for c in captions if c.left_out]
        + [(t.title, t.left_out) for t in tables.values() if t.left_out],
    )
    write_atomically(path, page)
