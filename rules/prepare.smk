# Snakemake reruns a job when its params change, but ignores params whose function takes `output`. So
# `fingerprint` decides what reruns, and `spec` can hold paths that may move.


rule prepare_model:
    output:
        PATHS.model(),
    log:
        PATHS.log("prepare_model/{model}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        fingerprint=lambda w: RUN.plan.recipe.model_fingerprint(w.model),
        spec=lambda w, output: RUN.plan.recipe.model(w.model).model_dump_json(),
    shell:
        "python -m bigotok.workflow prepare-model {params.spec:q} {params.fingerprint} {output:q} 2>&1 | tee {log:q}"


rule prepare_benchmark:
    output:
        PATHS.benchmark(),
    log:
        PATHS.log("prepare_benchmark/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        fingerprint=lambda w: RUN.plan.recipe.benchmark_fingerprint(w.benchmark),
        spec=lambda w, output: RUN.plan.recipe.benchmark(w.benchmark).model_dump_json(),
    shell:
        "python -m bigotok.workflow prepare-benchmark {params.spec:q} {params.fingerprint} {output:q} 2>&1 | tee {log:q}"
