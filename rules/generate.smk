# Try the interpreter that a vLLM job will use. `order` reads what was found, and stops if the job could not run.
rule probe:
    output:
        PATHS.job("probe.json"),
    log:
        PATHS.log("probe/{model}/{job}"),
    localrule: True
    conda:
        JOBS.conda_environment
    container:
        RUN.environment.image
    envmodules:
        *RUN.environment.modules,
    params:
        command=JOBS.probe_command,
    shell:
        "{params.command} {output:q} >{log:q} 2>&1"


# List what the store lacks, check that every prompt fits, and download the weights.
rule order:
    input:
        model=PATHS.model(),
        benchmarks=lambda w: [PATHS.benchmark(name) for name in RUN.job_benchmarks(w)],
        probe=RUN.probe,
    output:
        order=temp(RUN.paths.job("order.json")),
        work=RUN.paths.job("work.json"),
    log:
        PATHS.log("order/{model}/{job}"),
    wildcard_constraints:
        job=r"\d[^/]*",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        spec=lambda w, output: RUN.order_spec(w),
    shell:
        "python -m bigotok.workflow order {output:q} {input.model:q} {input.benchmarks:q} <<< {params.spec:q} 2>&1 | tee {log:q}"


# The only expensive step, and the only one that queues: load a model once, and fill the store for many cells.
# Retries belong in a profile. A rule's own would also retry inside the allocation, with its old resources.
rule generate:
    input:
        order=RUN.paths.job("order.json"),
        work=RUN.paths.job("work.json"),
    output:
        RUN.paths.job("receipt.{shard}.json"),
    log:
        RUN.paths.log("generate/{model}/{job}.{shard}"),
    benchmark:
        RUN.paths.job("benchmark.{shard}.tsv")
    conda:
        JOBS.conda_environment
    container:
        RUN.environment.image
    envmodules:
        *RUN.environment.modules,
    threads: JOBS.threads
    resources:
        **JOBS.resources(),
    params:
        command=JOBS.command,
    shell:
        "{params.command} 2>&1 | tee {log:q}"


# An endpoint needs a network and a key, and no GPU, so it is asked from here.
rule ask:
    input:
        order=RUN.paths.job("order.json"),
        work=RUN.paths.job("work.json"),
    output:
        PATHS.job("receipt.endpoint.json"),
    log:
        PATHS.log("generate/{model}/{job}.endpoint"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow generate False 0 {input:q} {output:q} 2>&1 | tee {log:q}"


# Copy one cell's calls out of the store. Nothing after this rule reads the store.
rule collect:
    input:
        model=PATHS.model(),
        benchmark=PATHS.benchmark(),
        generated=RUN.receipts,
    output:
        PATHS.calls(),
    log:
        PATHS.log(f"collect/{CELL}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        fingerprint=lambda w: RUN.plan.recipe.calls_fingerprint(RUN.cell_id(w)),
        spec=lambda w, output: RUN.plan.recipe.collect(RUN.cell_id(w)).model_dump_json(),
    shell:
        "python -m bigotok.workflow collect {params.spec:q} {params.fingerprint}"
        " {input.model:q} {input.benchmark:q} {output:q} 2>&1 | tee {log:q}"
