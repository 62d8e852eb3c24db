"""The claim that a study asks for with `compare`, and the paper's own pooled claims, from a results folder."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bigotok.analysis.calls import read_rows
from bigotok.analysis.items import Rows
from bigotok.analysis.summary import Summary, rows_of
from bigotok.decision.claim import Claim, claim_of
from bigotok.errors import BigotokError, LeftOutError
from bigotok.files.paths import Paths
from bigotok.report.titles import benchmark_title, model_title, strategy_title
from bigotok.wording.claim import WordedClaim, columns_of

# Each strategy and its base: Appendix C.2's two comparisons, and Section 4's two steps.
_PAPER_CLAIMS = (
    ("fewshot_cot", "zeroshot_cot"),
    ("vanilla_fewshot", "vanilla_io"),
    ("fewshot_cot", "vanilla_io"),
    ("cot_sc10", "fewshot_cot"),
)
RACED = "a race stops on what it has seen, which would make these intervals too narrow. Run the whole study"


def manifest_of(paths: Paths | None) -> dict[str, Any]:
    return dict(json.loads(paths.manifest.read_text())) if paths and paths.manifest.exists() else {}


def compared_in(paths: Paths | None) -> list[str]:
    """Return the two strategies that the folder's study compares, or none."""
    return list(manifest_of(paths).get("compare", ()))


def read_item_table(summary: Summary, paths: Paths | None) -> list[Rows]:
    """Return every cell's rows, or none if the results are only a summary."""
    cells = rows_of(summary.frame)
    if paths and all(paths.cell(cell.id).exists() for cell in cells):
        return [read_rows(paths, cell) for cell in cells]
    return []


def studys_claim(summary: Summary, paths: Paths | None, table: Sequence[Rows]) -> Claim:
    """Return the claim that the study asks for. Raises a `LeftOutError` if none can be made."""
    if not compared_in(paths):
        raise LeftOutError("it needs `compare: [MINE, BASE]` in the study")
    mine, base = compared_in(paths)
    return _sound_claim(mine, base, summary, paths, table)


def with_titles_in_words(claim: Claim) -> WordedClaim:
    return WordedClaim.of(
        claim, strategy_title, lambda cell: f"{model_title(cell)} on {benchmark_title(cell.benchmark)}"
    )


def closing_sentences(summary: Summary, paths: Paths) -> list[str]:
    """Return the study's claim in short, for the end of a run, if the study asks for one."""
    if not compared_in(paths):
        return []
    try:
        worded = WordedClaim.of(studys_claim(summary, paths, read_item_table(summary, paths)))
    except LeftOutError as reason:
        return [f"Nothing is claimed: {reason}."]
    disagreement = "The models and benchmarks disagree. " if worded.disagree else ""
    return [worded.headline, f"{disagreement}See tables/claim.md, figures/claim.pdf and methods.md."]


def paper_claims(summary: Summary, paths: Paths | None, table: Sequence[Rows]) -> pd.DataFrame:
    """Tabulate the comparisons that the paper pools, on each benchmark and over all."""
    rows = []
    reason = "it needs two strategies that the paper compares, such as zeroshot_cot and fewshot_cot"
    for mine, base in _PAPER_CLAIMS:
        if not {mine, base} <= set(summary.frame.strategy):
            continue
        try:
            claim = _sound_claim(mine, base, summary, paths, table)
        except LeftOutError as error:
            reason = str(error)
            continue
        effects = [*claim.by_benchmark, claim.pooled] if len(claim.by_benchmark) > 1 else claim.by_benchmark
        rows += [{"strategy": mine, "base": base, **columns_of(effect)} for effect in effects]
    if not rows:
        raise LeftOutError(reason)
    return pd.DataFrame(rows).drop(columns=["model", "accuracy", "base_accuracy"])


def _sound_claim(mine: str, base: str, summary: Summary, paths: Paths | None, table: Sequence[Rows]) -> Claim:
    if "race" in manifest_of(paths):
        raise LeftOutError(RACED)
    try:
        claim = claim_of(mine, base, rows_of(summary.frame), table)
    except BigotokError as error:
        raise LeftOutError(str(error).rstrip(".")) from error
    if claim.is_blocked:
        raise LeftOutError(claim.cautions[0].text.rstrip("."))
    return claim
