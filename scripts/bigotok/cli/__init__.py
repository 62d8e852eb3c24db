"""The `bigotok` command. Each subcommand imports what it needs, so `--help` is quick."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from bigotok.errors import BigotokError, console, unknown

app = typer.Typer(
    help="Which prompting strategy is worth its tokens?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", show_default=False)]
AnyStudy = Annotated[
    str | None,
    typer.Argument(metavar="[STUDY.yaml]", help="./study.yaml by default; or a shipped one, such as demo."),
]
Prices = Annotated[Path | None, typer.Option(help="A price list in place of the shipped one.")]


def _study_and_rest(study: str | None, context: typer.Context) -> tuple[Path, list[str]]:
    """With no study named, Snakemake's first option lands in its place."""
    from bigotok.workflow.launch import find_study

    if study and study.startswith("-"):
        return find_study(None), [study, *context.args]
    return find_study(Path(study) if study else None), context.args


@app.command()
def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="CSV, TSV, xlsx, JSON, JSON Lines or Parquet.")],
    out: Annotated[Path, typer.Option(help="The study to write.")] = Path("study.yaml"),
    model: Annotated[str | None, typer.Option(help="A model on the hub, or the endpoint's name for one.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
    question: Annotated[str | None, typer.Option(help="The questions' column, where its name does not say.")] = None,
    answer: Annotated[str | None, typer.Option(help="The right answers' column, likewise.")] = None,
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The answers' decimal mark.")] = None,
    answer_as: Annotated[
        Literal["text", "letter", "index0", "index1"] | None, typer.Option(help="How an answer names its option.")
    ] = None,
) -> None:
    """Write a commented study for your own data."""
    from bigotok.cli.init import init

    reading = {"question": question, "answer": answer, "sheet": sheet, "decimal": decimal, "answer_as": answer_as}
    init(data, out, model, base_url, {key: value for key, value in reading.items() if value is not None})


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context, study: AnyStudy = None) -> None:
    """Run a study in this folder. Further arguments go to Snakemake."""
    from bigotok.study.reader import read_study
    from bigotok.workflow.launch import snakemake_command

    file, arguments = _study_and_rest(study, context)
    read_study(file)
    os.execv(sys.executable, snakemake_command(file, arguments))


@app.command()
def status(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.yaml]", help="By default, the one that ran last here.")
    ] = None,
) -> None:
    """Show which cells are done, partial, failed or pending."""
    from collections import Counter

    from tabulate import tabulate

    from bigotok.files.paths import Paths
    from bigotok.study.reader import read_study
    from bigotok.workflow.pending import latest_study
    from bigotok.workflow.status import is_running, statuses

    read = read_study(study or latest_study())
    paths = Paths.of(read.name)
    rows = list(statuses(read, paths))
    print(tabulate([row[:3] for row in rows], ["Cell", "State", "Items stored"], disable_numparse=True))
    counts = ", ".join(f"{count} {state}" for state, count in Counter(row.state for row in rows).items())
    print(f"\n{read.name}: {counts or 'no cells'}.{' A run is in progress.' * is_running(paths)}")
    for (state, why, log), count in Counter(
        (row.state, row.why, row.log) for row in rows if row.why or row.log
    ).items():
        print(f"\n{count} {state}{f': {why}' if why else ''}" + (f"\nLog: {log}" if log else ""))


@app.command()
def prompts(
    study: StudyFile,
    benchmark: Annotated[str, typer.Option(help="One of the study's benchmarks.")],
    strategy: Annotated[str, typer.Option(help="One of that benchmark's strategies.")],
) -> None:
    """Print each item's first prompt as JSON Lines of {item_id, messages}. Loads no model."""
    from bigotok.generation.prompts import first_prompts
    from bigotok.study.grid import Recipe
    from bigotok.study.reader import read_study

    read = read_study(study)
    if benchmark not in read.benchmarks:
        raise BigotokError(f"{study}: {unknown('benchmark', benchmark, read.benchmarks)}")
    cells = {cell.variant.name: cell for cell in read.cells.values() if cell.benchmark == benchmark}
    if strategy not in cells:
        raise BigotokError(f"{study}, {benchmark}: {unknown('strategy', strategy, cells)}")
    dataset = read.benchmarks[benchmark].load(read.seed, cells[strategy].variant.k)
    for item, messages in first_prompts(Recipe(read, {}).cell(cells[strategy].id), dataset):
        print(json.dumps({"item_id": item, "messages": messages}))


@app.command(context_settings={"ignore_unknown_options": True})
def complexity(
    formula: Annotated[str, typer.Argument(help='Tokens per item, such as "p*(1+a+k+k*a)".')],
    variables: Annotated[str, typer.Option(help="What grows, separated by commas. Other names are constants.")] = "k,p",
) -> None:
    """Derive a token formula's Big-O_tok and its class."""
    from bigotok.big_o.complexity import complexity

    names = tuple(dict.fromkeys(variables.replace(",", " ").split()))
    if wrong := [name for name in names if not name.isidentifier()]:
        raise BigotokError(f"--variables: '{wrong[0]}' is not a name. Write them as k,p.")
    result = complexity(formula, names)
    print(f"{result.big_o}\nClass: {result.growth_class}")
    if constants := sorted({str(name) for name in result.formula.free_symbols} - set(names)):
        print(f"Taken as constants: {', '.join(constants)}", file=sys.stderr)


@app.command()
def analyze(
    tables: Annotated[list[Path], typer.Argument(metavar="TABLE.csv...", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    prices: Prices = None,
) -> None:
    """Make the tables, figures and report from summary tables. Needs no model."""
    from bigotok.cli.analyze import analyze

    analyze(tables, out, prices)


@app.command()
def recommend(
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="[STUDY.yaml | FOLDER | TABLE.csv]", help="What was measured. By default, the last study run here."
        ),
    ] = None,
    budget: Annotated[
        str | None, typer.Option(help="The most accurate within this mean cost for an item: 800 (tokens) or 0.002usd.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="The cheapest that reaches this accuracy, in percent.")] = None,
    worth: Annotated[
        str | None, typer.Option(help="The best value, if you would pay this for each item to gain a point.")
    ] = None,
    rule: Annotated[str | None, typer.Option(help="The cost rule: total, prompt_once, output or money.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only this benchmark.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Say which strategy to use, and how sure that is. With no goal: the most accurate."""
    from bigotok.cli.recommend import read_goal, recommend

    recommend(results, read_goal(budget, target, worth, rule), model, benchmark, as_json=as_json)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def plan(
    context: typer.Context,
    study: AnyStudy = None,
    pilot: Annotated[
        int | None, typer.Option(min=1, help="First run this many items of each benchmark, to measure the replies.")
    ] = None,
) -> None:
    """Show the calls, tokens, money and hours that a study still needs. Further arguments go to the pilot's run."""
    from bigotok.cli.plan import plan

    file, arguments = _study_and_rest(study, context)
    plan(file, pilot, arguments)


@app.command("import")
def import_results(
    sources: Annotated[
        list[str], typer.Argument(metavar="[STRATEGY=]PATH...", help="Logs, folders of them, or per-item tables.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("results/imported"),
    model: Annotated[str | None, typer.Option(help="One name for the model of every source.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="One name for the benchmark of every source.")] = None,
    tokenizer: Annotated[str | None, typer.Option(help="Counts the text where a log has no token counts.")] = None,
    filter: Annotated[str | None, typer.Option(help="Which of lm-eval's filters.")] = None,
    metric: Annotated[str | None, typer.Option(help="Which of lm-eval's metrics, or of Inspect's scorers.")] = None,
    prices: Prices = None,
) -> None:
    """Analyse results from lm-eval, Inspect or a per-item table. Generates nothing."""
    from bigotok.cli.import_results import Settings, import_results

    import_results(sources, out, Settings(model, benchmark, tokenizer, filter, metric, prices))


def main() -> None:
    with console():
        app()
