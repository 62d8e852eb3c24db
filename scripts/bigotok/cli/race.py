"""`bigotok race`: find the strategy for a goal, dropping each as soon as it cannot be the answer."""

import json

import typer

from bigotok.cli import run
from bigotok.cli.goal import AsJson, Budget, Rule, Target, Worth, read_goal
from bigotok.race.settings import as_option
from bigotok.study.reader import read_study
from bigotok.workflow.options import Options

CONTEXT_SETTINGS = run.CONTEXT_SETTINGS


def command(
    context: typer.Context,
    study_file: run.AnyStudy = None,
    budget: Budget = None,
    target: Target = None,
    worth: Worth = None,
    rule: Rule = None,
    as_json: AsJson = False,
    verbose: run.Verbose = False,
) -> None:
    option = as_option(read_goal(budget, target, worth, rule))
    file, arguments = run.study_and_arguments(study_file, context)
    _, paths, _ = Options(race=option).applied_to(read_study(file))
    has_run = run.run_workflow(file, paths, arguments, closing=not as_json, verbose=verbose, race=option)
    if as_json and has_run:
        run.require_results(paths, file)
        print(*map(json.dumps, json.loads(paths.manifest.read_text())["race"]["outcomes"]), sep="\n")
