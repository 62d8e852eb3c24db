"""`bigotok complexity`: a token formula's Big-O_tok."""

import sys
from typing import Annotated

import typer

from bigotok.big_o.complexity import complexity
from bigotok.errors import BigotokError

CONTEXT_SETTINGS = {"ignore_unknown_options": True}  # a formula may begin with a minus


def command(
    formula: Annotated[str, typer.Argument(help='Tokens per item, such as "p*(1+a+k+k*a)".')],
    variables: Annotated[str, typer.Option(help="What grows, separated by commas. Other names are constants.")] = "k,p",
) -> None:
    """Print the formula's Big-O_tok and its class, and say which names were taken as constants."""
    names = tuple(dict.fromkeys(variables.replace(",", " ").split()))
    if wrong := [name for name in names if not name.isidentifier()]:
        raise BigotokError(f"--variables: '{wrong[0]}' is not a name. Write them as k,p.")
    result = complexity(formula, names)
    print(f"{result.big_o}\nClass: {result.growth_class}")
    symbols = {str(symbol) for symbol in result.formula.free_symbols}
    if constants := sorted(symbols - set(names)):
        print(f"Taken as constants: {', '.join(constants)}", file=sys.stderr)
