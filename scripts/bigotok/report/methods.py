"""Writing a study's methods as Markdown and LaTeX, with BibTeX for what they cite."""

from collections.abc import Iterable, Mapping, Sequence

from bigotok.analysis.summary import Summary
from bigotok.files.atomic import write_atomically
from bigotok.files.paths import Paths
from bigotok.report.formats import escaped_for_markdown
from bigotok.report.latex import escape
from bigotok.report.methods_text import Cite, Literal, Paragraph, Part, paragraphs
from bigotok.report.parts import ReportTable
from bigotok.report.references import Reference, read_references

_TABLES = ("table8", "table9")


def write_methods(paths: Paths, summary: Summary, tables: Mapping[str, ReportTable]) -> None:
    """Write the three files. `tables` have been written already, and those of the configurations are included."""
    text = list(paragraphs(paths, summary, tables))
    shipped = read_references()
    keys = [key for paragraph in text for part in paragraph.parts if isinstance(part, Cite) for key in part.keys]
    cited = {key: shipped[key] for key in keys}
    included = [name for name in _TABLES if not tables[name].left_out]
    as_markdown, as_latex = (
        [paths.table(f"{name}.{extension}").read_text(encoding="utf-8") for name in included]
        for extension in ("md", "tex")
    )
    write_atomically(paths.methods("md"), _markdown(text, as_markdown, cited))
    write_atomically(paths.methods("tex"), _latex(text, as_latex))
    write_atomically(paths.methods("bib"), "\n\n".join(reference.bibtex for reference in cited.values()) + "\n")


def _markdown(text: Sequence[Paragraph], tables: Iterable[str], cited: Mapping[str, Reference]) -> str:
    def write(part: Part) -> str:
        if isinstance(part, Cite):
            return f" ({'; '.join(f'{cited[key].authors}, {cited[key].year}' for key in part.keys)})"
        if isinstance(part, Literal):
            fence = "`" * (part.shown.count("`") + 1)
            return f"{fence} {part.shown} {fence}" if len(fence) > 1 else f"`{part.shown}`"
        return escaped_for_markdown(part)

    body = [f"**{heading}.** {''.join(map(write, parts)).strip()}" for heading, parts in text]
    references = sorted(f"- {each.authors} ({each.year}). {each.title}.".replace("\\&", "&") for each in cited.values())
    return "\n\n".join(["# Methods", *body, *map(str.strip, tables), "## References", "\n".join(references)]) + "\n"


def _latex(text: Sequence[Paragraph], tables: Iterable[str]) -> str:
    def write(part: Part) -> str:
        if isinstance(part, Cite):
            return rf"~\cite{{{','.join(part.keys)}}}"
        if isinstance(part, Literal):
            return rf"\texttt{{{_breakable(part.shown)}}}"
        return escape(part)

    body = [rf"\paragraph{{{heading}.}} {''.join(map(write, parts)).strip()}" for heading, parts in text]
    comment = "% To \\input under a section's heading. Needs booktabs, graphicx and methods.bib."
    return "\n\n".join([comment, r"\begin{sloppypar}", *body, r"\end{sloppypar}", *tables])


def _breakable(text: str) -> str:
    """Escape text that is set as it is, and let a line end after a slash or a hyphen.

    A character beyond Latin-1 is given by its code point, since pdfLaTeX would stop at it.
    """
    pieces = []
    for character in text:
        pieces.append(escape(character if ord(character) < 256 else f"<U+{ord(character):04X}>"))
        if character in "/-_":
            pieces.append(r"\allowbreak{}")
    return "".join(pieces)
