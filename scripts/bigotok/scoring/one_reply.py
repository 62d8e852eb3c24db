"""`bigotok.score`: scoring one reply outside a study."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Any, get_args

from bigotok.benchmarks.answer_rules import AnswerRules
from bigotok.benchmarks.custom.answers import is_number
from bigotok.benchmarks.custom.sets import set_entries, set_gold
from bigotok.benchmarks.dataset import Item, Kind
from bigotok.errors import unknown
from bigotok.scoring import SCORERS, load_scorer
from bigotok.scoring.base import Score
from bigotok.scoring.function import from_function

_LETTER = re.compile(r"\(?([A-Z])\)?")


def score(
    reply: str,
    gold: Any,
    scorer: str | Callable[..., Any] = "exact",
    *,
    kind: str | None = None,
    choices: Sequence[str] | None = None,
    answer_pattern: str | None = None,
    tolerance: str | float | None = None,
    unit: str | Sequence[str] = (),
    partial_credit: bool = False,
) -> Score:
    """Score a reply: `.value` is from 0 to 1, and `.answer` is what was found in it, or None.

    `gold` is an answer, or a list of accepted ones. `scorer` is `exact`, `math`, `f1`, `json` or a function of the
    reply and a gold. `kind` and `choices` are as for `extract_answer`; the kind is by default guessed from the gold.
    For `kind="set"`, all of a list is needed. The last four arguments are the benchmark's keys of those names.
    """
    if not callable(scorer) and scorer not in SCORERS:
        raise ValueError(unknown("scorer", scorer, SCORERS))
    if kind is not None and kind not in get_args(Kind):
        raise ValueError(unknown("kind of answer", kind, get_args(Kind)))
    options = tuple(choices) if choices else ()
    golds = _gold_texts(gold, kind, options)
    rules = AnswerRules.model_validate(
        {"answer_pattern": answer_pattern, "tolerance": tolerance, "unit": unit, "partial_credit": partial_credit}
    )
    if kind is None:
        kind = _guess_kind(golds, options) if scorer == "exact" or options else "freeform"
    item = _make_item(golds, kind, options, rules)
    loaded = from_function(scorer, inspect.getfile(scorer)) if callable(scorer) else load_scorer(scorer)
    return loaded.score(item, reply or "")


def _gold_texts(gold: Any, kind: str | None, choices: tuple[str, ...]) -> list[str]:
    """Return the accepted answers as texts. The entries of a set make one answer."""
    values = gold if isinstance(gold, list | tuple | set) else [gold]
    golds = [value.strip() if isinstance(value, str) else json.dumps(value) for value in values]
    if not golds:
        raise ValueError("there is no gold answer: the list is empty")
    if kind != "set":
        return golds
    entries = golds if len(golds) > 1 else set_entries(golds[0], choices)
    return [set_gold(entries, choices)]


def _make_item(golds: Sequence[str], kind: str, choices: tuple[str, ...], rules: AnswerRules) -> Item:
    first_gold, *other_golds = (_as_extracted(gold, kind, choices) for gold in golds)
    return Item.model_validate(
        {
            "id": "",
            "subtask": "",
            "position": 0,
            "question": "",
            "kind": kind,
            "choices": choices or None,
            "gold": first_gold,
            "also_gold": other_golds,
            "rules": rules.answer_rules(),
        }
    )


def _guess_kind(golds: Sequence[str], choices: Sequence[str]) -> str:
    if choices:
        return "label" if set(golds) <= set(choices) else "choice"
    if all(map(is_number, golds)):
        return "number"
    if all(gold.lower() in ("yes", "no") for gold in golds):
        return "yesno"
    return "choice" if all(re.fullmatch(r"\(?[A-J]\)?", gold) for gold in golds) else "freeform"


def _as_extracted(gold: str, kind: str, choices: Sequence[str]) -> str:
    """Return the gold as the extractor would give it: an option as its bare letter, and yes or no in lower case."""
    if kind == "choice" and (letter := _LETTER.fullmatch(gold)):
        return letter[1]
    if kind == "choice" and gold in choices:
        return ascii_uppercase[choices.index(gold)]
    return gold.lower() if kind == "yesno" else gold
