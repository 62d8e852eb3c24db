"""Every figure: which cells it shows, and its caption."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from bigotok.analysis.summary import Summary, rows_of
from bigotok.big_o.complexity import complexity
from bigotok.big_o.declared import complexity_of
from bigotok.errors import LeftOutError
from bigotok.files import stamped
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report.claims import compared_in, read_item_table, studys_claim
from bigotok.report.derivation import derivation
from bigotok.report.forest import forest
from bigotok.report.parts import INDEX, Caption, Captions
from bigotok.report.scaling import curves_figure, sweeps_figure
from bigotok.report.scatter import scatter
from bigotok.report.titles import benchmark_title, model_title, strategy_title, without_sweeps
from bigotok.strategies import STRATEGIES

_BARS = "Bars are one standard error. Lines are fits of {accuracy} = a ln(ln(tokens)) + b, with R² below each panel."
MAX_MARKS = 8  # with more strategies than this, each sweep shares one mark
STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,  # keeps the PDF's text as text, which publishers ask for
    "font.family": "DejaVu Sans",
    "font.size": 7.5,
    "axes.titlesize": 8.5,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#BBBBBB",
    "grid.color": "#E6E6E6",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "text.parse_math": False,
}
_SIZE = re.compile(r"\d+(?:\.\d+)?[bm]\b", re.IGNORECASE)  # in a model's name, such as 14B, 1.5b or 135M


class Drawing(NamedTuple):
    """A figure that is yet to be drawn."""

    name: str  # of its files
    caption: str
    draw: Callable[[], Figure]  # which may raise `LeftOutError`


def draw_figures(summary: Summary, paths: Paths) -> None:
    """Write every figure as PNG and PDF, and an index of their captions and of those left out."""
    _remove_earlier_figures(paths.figures)
    with matplotlib.rc_context(STYLE):
        captions = [_write_figure(drawing, summary, paths.figures) for drawing in drawings(summary, paths)]
    stamped.write(paths.figures / INDEX, Captions(figures=captions))


def _remove_earlier_figures(folder: Path) -> None:
    """Remove the figures that the folder's index lists. Any other file is the user's."""
    if not (folder / INDEX).exists():
        return
    for caption in stamped.read(folder / INDEX, Captions).figures:
        if not caption.left_out:
            for extension in ("png", "pdf"):
                (folder / f"{caption.name}.{extension}").unlink(missing_ok=True)


def _write_figure(drawing: Drawing, summary: Summary, folder: Path) -> Caption:
    """Draw one figure and write its files. Returns its entry in the index, which says why if it is left out."""
    try:
        users_file = next(folder.glob(f"{drawing.name}.p[nd][gf]"), None)
        if users_file:
            raise LeftOutError(f"it would replace {users_file.name}, which bigotok did not write")
        figure = drawing.draw()
    except LeftOutError as reason:
        return Caption(name=drawing.name, text=drawing.caption.partition(".")[0], left_out=str(reason))
    for extension, content in render(figure).items():
        write_atomically(folder / f"{drawing.name}.{extension}", content)
    return Caption(name=drawing.name, text=drawing.caption)


def render(figure: Figure) -> dict[str, bytes]:
    """Return the figure's bytes as PNG and PDF, by extension. The layout, which is the slow part, is computed once."""
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    box = figure.get_tightbbox().padded(0.02)
    files = {}
    for extension, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=extension, dpi=250, bbox_inches=box, metadata=metadata)
        files[extension] = buffer.getvalue()
    return files


def drawings(summary: Summary, paths: Paths | None) -> Iterator[Drawing]:
    """Yield each figure. `paths` has the cells' files, if there are any."""
    caption = summary.caption
    terms = summary.terms
    bars = terms.fill(_BARS)
    swept = " The sweep over k is in Figure 3." if len(summary.main) < len(summary.cells) else ""
    yield Drawing(
        "figure1_accuracy_vs_tokens",
        f"Figure 1: {terms.accuracy} against tokens. {bars}{swept} {caption}",
        lambda: _by_benchmark(summary, summary.main),
    )
    if paths and (names := compared_in(paths)):
        yield Drawing(
            "claim",
            f"{' against '.join(names)}, for each model and benchmark and pooled. Bars are 95% intervals. {caption}",
            lambda: forest(studys_claim(summary, paths, read_item_table(summary, paths))),
        )
    yield from _derivations(summary)
    yield Drawing(
        "figure3_exemplars", f"Figure 3: the sweep over exemplars. {bars} {caption}", lambda: _exemplar_sweep(summary)
    )
    yield Drawing(
        "figure4_model_size",
        f"Figure 4: one family of models at several sizes. {bars} {caption}",
        lambda: _by_benchmark(summary, _one_family(summary.main)),
    )
    for name, rule, unit in (("scaling_tokens", "total", "tokens"), ("scaling_flops", "flops", "FLOPs")):
        text = (
            f"{terms.accuracy.capitalize()} against {unit} along each sweep. A point's label is the value that is "
            f"swept. Bands are 95% intervals. {caption}"
        )
        yield Drawing(name, text, partial(sweeps_figure, summary, rule))
    yield Drawing(
        "scaling_curves",
        "Curves of the vote and of pass@p. Each starts at the mean of single samples, and a point's number is its p. "
        f"Bands are 95% intervals. {caption}",
        lambda: curves_figure(summary, paths),
    )


def _derivations(summary: Summary) -> Iterator[Drawing]:
    """Yield a Figure 2 for the bare question and answer, and one for each different formula."""
    declared = summary.cells.dropna(subset="formula")
    if not declared.empty:
        yield Drawing(
            "figure2_mvio",
            "Figure 2: Big-O_tok of the MVIO, which is the unit of the others.",
            partial(
                derivation,
                "MVIO",
                "The minimally viable input and output: the bare question and answer.",
                complexity("1"),
            ),
        )
    for _, cells in declared.groupby("formula", sort=False):
        kinds = list(cells.kind.unique())
        built_in = STRATEGIES.get(cells.base.iloc[0])
        title = _kind_title(cells.iloc[0])
        others = sorted({_kind_title(cell) for _, cell in cells.iterrows()} - {title})
        description = built_in.description if built_in else ""
        if others:
            description += f" The same holds for: {'; '.join(others)}."
        yield Drawing(
            "figure2_" + re.sub(r"[^A-Za-z0-9_.-]", "_", kinds[0])[:80],
            f"Figure 2: Big-O_tok of {', '.join(kinds)}. Greek letters are constant overheads.",
            partial(derivation, title, description.strip(), complexity_of(cells)),
        )


def _kind_title(cell: pd.Series) -> str:
    """Return the title of a cell's kind of strategy, such as "Zero-shot CoT, vote of p", which names no values."""
    if pd.notna(cell.title):
        return without_sweeps(cell.title)
    built_in = STRATEGIES.get(cell.base)
    if not built_in:
        return str(cell.kind)
    parts = [built_in.title]
    if built_in.is_single_call and "p" in cell.setting_values:
        parts.append("vote of p")
    if "think" in cell.point:
        parts.append("with a budget")
    return ", ".join(parts)


def _plot(summary: Summary, cells: pd.DataFrame) -> Figure:
    with_tokens = cells[cells.tokens_total > 0]
    if with_tokens.empty:
        raise LeftOutError("no cell has a token count")
    models = list(dict.fromkeys(map(model_title, rows_of(summary.cells))))
    with_titles = with_tokens.assign(model=list(map(model_title, rows_of(with_tokens))))
    return scatter(with_titles, models, summary.method["unit"], summary.terms.heading)


def _by_benchmark(summary: Summary, cells: pd.DataFrame) -> Figure:
    """Draw a panel for each benchmark, with a mark for each strategy, or for each sweep if the strategies are many."""
    if cells.strategy.nunique() <= MAX_MARKS:
        marks = [strategy_title(cell) for cell in rows_of(cells)]
    else:
        marks = [_kind_title(cell) for _, cell in cells.iterrows()]
    return _plot(summary, cells.assign(panel=cells.benchmark.map(benchmark_title), mark=marks))


def _exemplar_sweep(summary: Summary) -> Figure:
    cells = summary.sweep.sort_values("k", kind="stable")
    if cells.empty:
        raise LeftOutError("no strategy was swept over k")
    panels = [f"{benchmark_title(cell.benchmark)}, {strategy_title(cell, without='k')}" for cell in rows_of(cells)]
    return _plot(summary, cells.assign(panel=panels, mark="k = " + cells.k.astype(str)))


def _one_family(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells of models whose names differ only in a size, such as 14B and 32B."""
    names = cells.model_id.fillna(cells.model).astype(str)
    families = names.str.replace(_SIZE, "", regex=True)
    has_other_sizes = names.groupby(families).transform("nunique") > 1
    if not has_other_sizes.any():
        raise LeftOutError("no two models are one family at different sizes")
    return cells[has_other_sizes]
