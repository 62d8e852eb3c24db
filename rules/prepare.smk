# These rules and `prepare_job` go first, so that no generation waits for the scoring of another model.


# Find the model, and pin its revision.
rule prepare_model:
    output:
        PATHS.model(),
    log:
        PATHS.log("prepare_model/{model}"),
    priority: 2
    localrule: True
    params:
        fingerprint=RUN.fingerprint("model"),
    run:
        WORKERS.run("prepare_model.prepare_model", log, RUN.context(wildcards, params))


# Load the items and exemplars.
rule prepare_benchmark:
    output:
        PATHS.benchmark(),
    log:
        PATHS.log("prepare_benchmark/{benchmark}"),
    priority: 2
    localrule: True
    params:
        fingerprint=RUN.fingerprint("benchmark"),
    run:
        WORKERS.run("prepare_benchmark.prepare_benchmark", log, RUN.context(wildcards, params))


# Check that the gold answers score right under the benchmark's scorer.
rule check_golds:
    input:
        PATHS.benchmark(),
    output:
        PATHS.gold_check(),
    log:
        PATHS.log("check_golds/{benchmark}"),
    priority: 2
    localrule: True
    params:
        fingerprint=RUN.fingerprint("gold_check"),
    run:
        WORKERS.run("prepare_benchmark.check_golds", log, RUN.context(wildcards, params))
