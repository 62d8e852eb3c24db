rule prepare_model:
    input:
        lambda w: rerun_if(not pending().grid.pin(w.model), RESULTS.model(w.model)),
    output:
        PATHS.model(),
    log:
        PATHS.log("prepare_model/{model}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=model_settings,
    shell:
        "python -m bigotok.workflow prepare.pin_model {output:q} <<< {params.settings:q} 2>&1 | tee {log:q}"


rule prepare_benchmark:
    input:
        lambda w: rerun_if(not pending().grid.is_checked(w.benchmark), RESULTS.benchmark(w.benchmark)),
    output:
        PATHS.benchmark(),
    log:
        PATHS.log("prepare_benchmark/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=benchmark_settings,
    shell:
        "python -m bigotok.workflow prepare.load_benchmark {output:q} <<< {params.settings:q} 2>&1 | tee {log:q}"
