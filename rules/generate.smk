# Try the interpreter that a vLLM job will use. `prepare_job` reads what was found, and stops if the job could not run.
rule probe:
    output:
        PATHS.job("probe.json"),
    log:
        PATHS.log("probe/{model}/{job}"),
    localrule: True
    conda:
        JOBS.conda_environment
    container:
        ENVIRONMENT.image
    envmodules:
        *ENVIRONMENT.modules,
    params:
        command=JOBS.probe_command,
    shell:
        "{params.command} {output:q} >{log:q} 2>&1"


# List what the store lacks, check that every prompt fits, and download the weights.
rule prepare_job:
    input:
        model=PATHS.model(),
        benchmarks=job_benchmarks,
        others=job_waits_for,
        probe=lambda w: [PATHS.job("probe.json", w.model, w.job)] if JOBS.is_probed(w.model) else [],
    output:
        job=temp(RESULTS.job("job.json")),
        workload=RESULTS.job("work.json"),
    log:
        PATHS.log("prepare_job/{model}/{job}"),
    wildcard_constraints:
        job=r"\d[^/]*",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=job_settings,
    shell:
        "python -m bigotok.workflow prepare_job.prepare_job {output:q} {input.probe:q} <<< {params.settings:q}"
        " 2>&1 | tee {log:q}"


# The only expensive step, and the only one that queues: load a model once, and fill the store for many cells.
# Retries belong in a profile. A rule's own would also retry inside the allocation, with its old resources.
rule generate:
    input:
        job=RESULTS.job("job.json"),
        workload=RESULTS.job("work.json"),
    output:
        RESULTS.job("receipt.{shard}.json"),
    log:
        RESULTS.log("generate/{model}/{job}.{shard}"),
    benchmark:
        RESULTS.job("benchmark.{shard}.tsv")
    conda:
        JOBS.conda_environment
    container:
        ENVIRONMENT.image
    envmodules:
        *ENVIRONMENT.modules,
    threads: JOBS.threads
    resources:
        **JOBS.resources(),
    params:
        command=JOBS.command,
    shell:
        "{params.command} 2>&1 | tee {log:q}"


# An endpoint needs a network and a key, and no GPU, so it is called from here.
rule call_endpoint:
    input:
        job=RESULTS.job("job.json"),
        workload=RESULTS.job("work.json"),
    output:
        PATHS.job("receipt.endpoint.json"),
    log:
        PATHS.log("generate/{model}/{job}.endpoint"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow generate.generate False 0 {input:q} {output:q} 2>&1 | tee {log:q}"
