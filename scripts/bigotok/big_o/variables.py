"""The variables of a token formula. Unlike `complexity`, this does not import sympy."""

import re
from collections.abc import Iterable

VARIABLES = ("k", "p")
_IDENTIFIER = r"[^\W\d]\w*"


def variables_of(formula: str, settings: Iterable[str]) -> tuple[str, ...]:
    """The formula's variables: k, p and any other of `settings` that it names."""
    named = set(re.findall(_IDENTIFIER, formula))
    others = [name for name in settings if name in named and name not in VARIABLES]
    return (*VARIABLES, *others)
