"""Every figure: which cells it shows, and its caption."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from bigotok.analysis.summary import Summary
from bigotok.big_o.declared import complexity_of
from bigotok.errors import LeftOutError
from bigotok.files import stamped
from bigotok.files.atomic import write_atomically
from bigotok.report.captions import INDEX, Caption, Captions
from bigotok.report.derivation import derivation
from bigotok.report.scatter import scatter
from bigotok.strategies import STRATEGIES
from bigotok.study.variant import split_name

_BARS = "Bars are one standard error. Lines are fits of accuracy = a ln(ln(tokens)) + b, with R² below each panel."
MAX_MARKS = 15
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
_SIZE = re.compile(r"\d+(?:\.\d+)?[bm]\b", re.IGNORECASE)
_Drawing = tuple[str, str, Callable[[], Figure]]


def draw_figures(summary: Summary, folder: Path) -> None:
    """Write every figure as PNG and PDF, and an index of their captions and of those left out."""
    captions = []
    earlier = stamped.read(folder / INDEX, Captions).figures if (folder / INDEX).exists() else []
    for old in (caption.name for caption in earlier if not caption.left_out):
        for extension in ("png", "pdf"):
            (folder / f"{old}.{extension}").unlink(missing_ok=True)
    with matplotlib.rc_context(STYLE):
        for name, text, draw in drawings(summary):
            try:
                if theirs := next(folder.glob(f"{name}.p[nd][gf]"), None):
                    raise LeftOutError(f"it would replace {theirs.name}, which bigotok did not write")
                figure = draw()
            except LeftOutError as reason:
                captions.append(Caption(name=name, text=summary.worded(text).partition(".")[0], left_out=str(reason)))
                continue
            for extension, content in render(figure).items():
                write_atomically(folder / f"{name}.{extension}", content)
            captions.append(Caption(name=name, text=summary.worded(text)))
    stamped.write(folder / INDEX, Captions(figures=captions))


def render(figure: Figure) -> dict[str, bytes]:
    """The figure's bytes, by extension. The layout, which is the slow part, is computed once."""
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    box, files = figure.get_tightbbox().padded(0.02), {}
    for extension, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        figure.savefig(buffer := io.BytesIO(), format=extension, dpi=250, bbox_inches=box, metadata=metadata)
        files[extension] = buffer.getvalue()
    return files


def drawings(summary: Summary) -> Iterator[_Drawing]:
    """Yield each figure's name, its caption, and a function that draws it or raises `LeftOutError`."""
    swept = " The sweep over k is in Figure 3." * (len(summary.main) < len(summary.cells))
    yield (
        "figure1_accuracy_vs_tokens",
        f"Figure 1: accuracy against tokens. {_BARS}{swept} {summary.caption}",
        lambda: _by_benchmark(summary, summary.main),
    )
    for kind, cells in summary.cells.dropna(subset="formula").groupby("kind", sort=False):
        name, known = str(kind), STRATEGIES.get(cells.base.iloc[0])
        description = known.description if known else ""
        yield (
            "figure2_" + re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:80],
            f"Figure 2: Big-O_tok of {name}. Greek letters are constant overheads.",
            partial(derivation, _title(name), description, complexity_of(cells)),
        )
    yield (
        "figure3_exemplars",
        f"Figure 3: the sweep over exemplars. {_BARS} {summary.caption}",
        lambda: _sweep(summary),
    )
    yield (
        "figure4_model_size",
        f"Figure 4: one family of models at several sizes. {_BARS} {summary.caption}",
        lambda: _by_benchmark(summary, _one_family(summary.main)),
    )


def _plot(summary: Summary, cells: pd.DataFrame) -> Figure:
    if (known := cells[cells.tokens_total > 0]).empty:
        raise LeftOutError("no cell has a token count")
    return scatter(known, list(summary.cells.model.unique()), summary.method["unit"], summary.worded("Accuracy (%)"))


def _by_benchmark(summary: Summary, cells: pd.DataFrame) -> Figure:
    marks = next((cells[name] for name in ("strategy", "series") if cells[name].nunique() <= MAX_MARKS), cells.kind)
    return _plot(summary, cells.assign(panel=cells.benchmark.map(_title), mark=marks.map(_title)))


def _sweep(summary: Summary) -> Figure:
    if (cells := summary.sweep.sort_values("k", kind="stable")).empty:
        raise LeftOutError("no strategy was swept over k")
    panels = cells.benchmark.map(_title) + ", " + cells.series.map(_title)
    return _plot(summary, cells.assign(panel=panels, mark="k = " + cells.k.astype(str)))


def _title(name: str) -> str:
    """A benchmark or a strategy as a paper would name it."""
    kind, settings = split_name(name)
    if kind not in STRATEGIES:
        return name.upper() if name in ("bbh", "gsm8k", "mmlu") else name
    chains = settings.pop("p", "")
    return ", ".join([STRATEGIES[kind].title + chains, *(f"{key} = {value}" for key, value in settings.items())])


def _one_family(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells of models whose names differ only in a size, such as 14B and 32B."""
    names = cells.model_id.fillna(cells.model).astype(str)
    related = names.groupby(names.str.replace(_SIZE, "", regex=True)).transform("nunique") > 1
    if not related.any():
        raise LeftOutError("no two models are one family at different sizes")
    return cells[related]
