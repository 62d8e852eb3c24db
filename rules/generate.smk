rule order:
    """List what the store lacks, check that every prompt fits, and download the weights."""
    localrule: True
    input:
        model=PATHS.model(),
        benchmarks=RUN.job_benchmarks,
    output:
        order=temp(PATHS.job("order.json")),
        work=PATHS.job("work.json"),
    log:
        PATHS.log("order/{model}/{job}"),
    conda:
        "../envs/analysis.yaml"
    params:
        spec=lambda w, output: RUN.order_spec(w),
    shell:
        "python -m bigotok.workflow order {params.spec:q} {output:q} {input:q} 2>&1 | tee {log:q}"


rule generate:
    """The only dear step: load a model once, and fill the store for many cells."""
    input:
        order=PATHS.job("order.json"),
        work=PATHS.job("work.json"),
    output:
        PATHS.job("receipt.json"),
    log:
        PATHS.log("generate/{model}/{job}"),
    benchmark:
        PATHS.job("benchmark.tsv")
    conda:
        "../envs/analysis.yaml"
    threads: workflow.cores
    shell:
        "python -m bigotok.workflow generate {input:q} {output:q} 2>&1 | tee {log:q}"


rule collect:
    """Copy one cell's calls out of the store. Nothing after this rule reads the store."""
    localrule: True
    input:
        model=PATHS.model(),
        benchmark=PATHS.benchmark(),
        generated=RUN.receipts,
    output:
        PATHS.calls(),
    log:
        PATHS.log(f"collect/{CELL}"),
    conda:
        "../envs/analysis.yaml"
    params:
        fingerprint=lambda w: RUN.plan.recipe.calls_fingerprint(RUN.cell_id(w)),
        spec=lambda w, output: RUN.plan.recipe.collect(RUN.cell_id(w)).model_dump_json(),
    shell:
        "python -m bigotok.workflow collect {params.spec:q} {params.fingerprint}"
        " {input.model:q} {input.benchmark:q} {output:q} 2>&1 | tee {log:q}"
