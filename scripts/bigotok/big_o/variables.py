"""The names in a token formula that grow. Apart from `complexity`, since that needs sympy."""

import re
from collections.abc import Iterable

VARIABLES = ("k", "p")


def variables_of(formula: str, settings: Iterable[str]) -> tuple[str, ...]:
    """k, p and the other settings that the formula names."""
    named = set(re.findall(r"[^\W\d]\w*", formula))
    return (*VARIABLES, *(name for name in settings if name in named and name not in VARIABLES))
