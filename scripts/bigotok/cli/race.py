"""`bigotok race`: find the strategy for a goal, dropping each as soon as it cannot be the answer."""

import json

import typer

from bigotok.cli import run
from bigotok.cli.goal import AsGoodAs, AsJson, Budget, Margin, PerMonth, Rule, Target, Worth, as_flag
from bigotok.decision.goal import read_goal
from bigotok.decision.study_goal import checked_goal, overridden
from bigotok.errors import BigotokError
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
    as_good_as: AsGoodAs = None,
    margin: Margin = None,
    per_month: PerMonth = None,
    rule: Rule = None,
    as_json: AsJson = False,
    verbose: run.Verbose = False,
) -> None:
    """Run the race through the workflow, and print its verdict as text or as JSON Lines."""
    file, arguments = run.study_and_arguments(study_file, context)
    study = read_study(file)
    goal_keys = overridden(
        checked_goal(study),
        budget=budget,
        target=target,
        worth=worth,
        rule=rule,
        as_good_as=as_good_as,
        margin=margin,
        per_month=per_month,
    )
    goal = read_goal(**goal_keys, priced_cells=study.priced_cells, spell=as_flag)
    if goal.cascades or goal.max_latency is not None or "--cascades" in arguments:
        raise BigotokError(
            "cascades are replayed from whole cells, and `max_latency` needs those too. Use `bigotok run`, and then "
            "`recommend --cascades`."
        )
    _, paths, settings = Options(race=as_option(goal)).applied_to(study)
    assert settings is not None
    option = as_option(settings.goal)
    has_run = run.run_workflow(file, paths, arguments, closing=not as_json, verbose=verbose, race=option)
    if as_json and has_run:
        run.require_results(paths, file)
        outcomes = json.loads(paths.manifest.read_text())["race"]["outcomes"]
        print("\n".join(map(json.dumps, outcomes)))
