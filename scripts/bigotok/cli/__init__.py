"""The `bigotok` command. Each subcommand is the function `command` of a module here, imported only when it is used."""

import sys
from importlib import import_module

import typer

from bigotok.errors import console

_COMMANDS = {
    "init": "Write a commented study for your own data.",
    "run": "Run a study in this folder. Further arguments go to Snakemake.",
    "status": "Show which cells are done, partial, failed or pending.",
    "prompts": "Print each item's first prompt as JSON Lines of {item_id, messages}. Loads no model.",
    "complexity": "Derive a token formula's Big-O_tok and its class.",
    "analyze": "Make the tables, figures and report from summary tables. Needs no model.",
    "recommend": "Say which strategy to use, and how sure that is. With no goal: the most accurate.",
    "compare": "Compare two strategies over all models and benchmarks, as one claim with intervals.",
    "review": "Write the replies on which a candidate and the baseline differ to a spreadsheet, for you to mark.",
    "race": "Find the strategy for a goal, dropping the others early. Further arguments go to Snakemake.",
    "check": "Run a study and compare it with a baseline or thresholds. Exits 0 passed, 3 worse, 4 cannot tell.",
    "export": "Print as JSON what a service needs to make a cell's or a cascade's calls without bigotok.",
    "plan": "Show the calls, tokens, money and hours that a study still needs. Further arguments go to the pilot.",
    "store": "List, merge or delete what a store holds.",
    "import": "Analyse results from lm-eval, Inspect or a per-item table. Generates nothing.",
}


def main() -> None:
    """Run the subcommand that the command line names."""
    app = typer.Typer(
        help="Which prompting strategy is worth its tokens?",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, summary in _COMMANDS.items():
        if name in sys.argv[1:2]:
            _add_command(app, name, summary)
        else:
            app.command(name, help=summary)(lambda: None)  # enough for the list in --help
    with console():
        app()


def _add_command(app: typer.Typer, name: str, summary: str) -> None:
    module_name = "import_results" if name == "import" else name  # `import` cannot name a module
    module = import_module(f"{__name__}.{module_name}")
    if name == "store":  # which has subcommands of its own
        app.add_typer(module.app, name=name, help=summary)
    else:
        settings = getattr(module, "CONTEXT_SETTINGS", None)
        app.command(name, help=summary, context_settings=settings)(module.command)
