"""The variables of a token formula. Unlike `complexity`, this does not import sympy."""

import re
from collections.abc import Iterable

VARIABLES = ("k", "p")


def variables_of(formula: str, settings: Iterable[str]) -> tuple[str, ...]:
    """The formula's variables: k, p and any other of `settings` that it names."""
    named = set(re.findall(r"[^\W\d]\w*", formula))
    return (*VARIABLES, *(name for name in settings if name in named and name not in VARIABLES))
