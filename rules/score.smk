# A fingerprint is a hash of the study's settings for the file (workflow/dependencies.py), and of the package's code.


# In a race, find from the store after how many items each strategy was stopped.
rule stop_race:
    input:
        models=INPUTS.models_of_race,
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
        receipts=INPUTS.receipts_of_race,
    output:
        PATHS.course(),
    log:
        PATHS.log("stop_race/{model}/{benchmark}"),
    localrule: True
    params:
        fingerprint=RUN.fingerprint("course"),
    run:
        WORKERS.run(
            "stop_race.stop_race", log, RUN.context(wildcards, params), RUN.entrants(wildcards), *input.receipts
        )


# Copy a cell's calls from the store.
rule collect:
    input:
        receipts=INPUTS.receipts,
        model=PATHS.model(),
        dataset=PATHS.benchmark(),
        course=PATHS.course() if RUN.race else [],
    output:
        PATHS.calls(),
    log:
        PATHS.log(f"collect/{CELL}"),
    localrule: True
    params:
        fingerprint=RUN.fingerprint("calls"),
    run:
        WORKERS.run("collect.collect", log, RUN.context(wildcards, params), *input.receipts)


# Mark a cell's empty and outlying calls.
rule filter:
    input:
        PATHS.calls(),
    output:
        PATHS.filtered(),
    log:
        PATHS.log(f"filter/{CELL}"),
    localrule: True
    params:
        fingerprint=RUN.fingerprint("marks"),
    run:
        WORKERS.run("filter.filter_calls", log, RUN.context(wildcards, params))


# Copy a judge's grades of a cell from the store.
rule collect_grades:
    input:
        receipts=INPUTS.judges_receipts,
        calls=PATHS.calls(),
        reference=INPUTS.reference_calls,
        judge=INPUTS.judge,
        dataset=PATHS.benchmark(),
    output:
        PATHS.judge_calls(),
    log:
        PATHS.log(f"collect_grades/{CELL}"),
    localrule: True
    run:
        WORKERS.run("collect_grades.collect_grades", log, RUN.context(wildcards), *input.receipts)


# Score a cell's items.
rule score:
    input:
        calls=PATHS.calls(),
        grades=INPUTS.grades,
        reference=INPUTS.reference_calls,
        model=PATHS.model(),
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
    output:
        PATHS.cell(),
    log:
        PATHS.log(f"score/{CELL}"),
    localrule: True
    params:
        fingerprint=RUN.fingerprint("scores"),
    run:
        WORKERS.run("score.score", log, RUN.context(wildcards, params))
