"""report.html: one file that opens offline."""

import base64
import json
from collections.abc import Iterator
from typing import Any

import jinja2
from markupsafe import Markup

from bigotok.analysis.summary import PAIR, Summary
from bigotok.files import stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report import names, paper_order
from bigotok.report.captions import INDEX, Captions
from bigotok.report.closing import FINALISTS_ONLY, missing_cells
from bigotok.report.findings import cautions, findings
from bigotok.report.formats import displayed
from bigotok.report.table import Table, read_table_part

MAX_WHOLE_ROWS = 60  # a longer table shows the chosen model's and benchmark's rows first


def write_page(paths: Paths, summary: Summary) -> None:
    """Write the page, from the tables, panels and figures that are there."""
    tables = {name: read_table_part(paths.table_part(name)) for name in names.ALL}
    manifest, panels = json.loads(paths.manifest.read_text()), json.loads(paths.panels.read_bytes())
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bigotok.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["worded"] = lambda text: Markup(summary.worded(text))
    page = environment.get_template("report.html").render(
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2),
        method=summary.method,
        finalists_only=FINALISTS_ONLY,
        panels=panels,
        findings=findings(tables, [panel["verdict"] for panel in panels]),
        cautions=[*missing_cells(summary, manifest), *cautions(summary)],
        of_the_paper=list(
            _in_the_papers_order(paths, tables, as_published=summary.method["scoring"] == "as published")
        ),
        further=[_shown(table) for name, table in tables.items() if name not in paper_order.ORDER],
    )
    write_atomically(paths.report, page)


def _in_the_papers_order(paths: Paths, tables: dict[str, Table], *, as_published: bool) -> Iterator[dict[str, Any]]:
    captions = stamped.read(paths.figures / INDEX, Captions).figures
    for name in paper_order.ORDER:
        differs = {"differs": paper_order.DIFFERENCES.get(name) if as_published else None}
        if name in tables:
            yield _shown(tables[name]) | differs
        elif name in paper_order.NOT_RESULTS:
            yield dict(zip(("title", "left_out"), paper_order.NOT_RESULTS[name], strict=True))
        else:
            own = [caption for caption in captions if caption.name.startswith(name)]
            drawn = [
                (each.text, base64.b64encode((paths.figures / f"{each.name}.png").read_bytes()).decode())
                for each in own
                if not each.left_out
            ]
            title = own[0].text.partition(".")[0] if len(own) == 1 else "Figure 2: derivations of Big-O_tok"
            why = None if drawn else own[0].left_out if own else "no strategy has a token formula"
            yield {"name": name, "title": title, "left_out": why, "figures": drawn} | differs


def _shown(table: Table) -> dict[str, Any]:
    """The table as the page has it. A long one's rows are grouped by model and benchmark, for the controls."""
    about = {"name": table.name, "title": table.title, "note": table.note, "left_out": table.left_out, "differs": None}
    if table.left_out:
        return about
    headings, rows, numeric = displayed(frame := table.frame.reset_index(drop=True))
    follows = len(frame) > MAX_WHOLE_ROWS and set(PAIR) <= set(frame) and frame.groupby(PAIR).ngroups > 1
    groups = (
        [(pair, [rows[i] for i in own.index]) for pair, own in frame.groupby(PAIR, sort=False)]
        if follows
        else [(None, rows)]
    )
    return about | {"headings": headings, "numeric": numeric, "groups": groups, "follows": follows}
