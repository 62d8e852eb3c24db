# These rules and `prepare_job` go first, so that no generation waits for the scoring of another model.


# Find the model, and pin its revision.
rule prepare_model:
    input:
        due=DUE.model,
    output:
        PATHS.model(),
    log:
        PATHS.log("prepare_model/{model}"),
    priority: 2
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.prepare_model,
    shell:
        "python -m bigotok.workflow --log {log:q} prepare_model.prepare_model {output:q} <<< {params.settings:q}"
        " 2>&1 | tee {log:q}"


# Load the items and exemplars, and check that the gold answers score right under the benchmark's scorer.
rule prepare_benchmark:
    input:
        due=DUE.benchmark,
    output:
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
    log:
        PATHS.log("prepare_benchmark/{benchmark}"),
    priority: 2
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.prepare_benchmark,
    shell:
        "python -m bigotok.workflow --log {log:q} prepare_benchmark.prepare_benchmark <<< {params.settings:q}"
        " 2>&1 | tee {log:q}"
