# Try the model's settings on the vLLM that its job will use. `prepare_job` stops if the job could not run.
rule probe:
    input:
        PATHS.model(),
    output:
        PATHS.job("probe.json"),
    log:
        PATHS.log("probe/{model}/{job}"),
    localrule: True
    conda:
        RUN.jobs.conda_environment
    container:
        RUN.environment.image
    envmodules:
        *RUN.environment.modules,
    params:
        command=RUN.jobs.probe_command,
    shell:
        "{params.command} {output:q} >{log:q} 2>&1"


# List what the store lacks, check that every prompt fits, and download the weights.
rule prepare_job:
    input:
        models=INPUTS.models_of_job,
        datasets=INPUTS.benchmarks_of_job,
        judging=INPUTS.for_judging,
        probe=INPUTS.probe,
    output:
        job=temp(JOB_PATHS.job("job.json")),
        workload=JOB_PATHS.job("work.json"),
    log:
        PATHS.log("prepare_job/{model}/{job}"),
    wildcard_constraints:
        job=r"\d[^/]*",  # a date and time; the job of `check_site` has a rule of its own
    priority: 2
    localrule: True
    run:
        settings = RUN.job_settings(wildcards)
        WORKERS.run("prepare_job.prepare_job", log, RUN.context(wildcards), *output, *input.probe, **settings)


# The only expensive step, and the only one that queues: load a model once, and fill the store for many cells.
# Retries belong in a profile. A rule's own would also retry inside the allocation, with its old resources.
rule generate:
    input:
        job=JOB_PATHS.job("job.json"),
        workload=JOB_PATHS.job("work.json"),
    output:
        JOB_PATHS.job("receipt.{shard}.json"),
    log:
        JOB_PATHS.log("generate/{model}/{job}.{shard}"),
    benchmark:
        JOB_PATHS.job("benchmark.{shard}.tsv")
    conda:
        RUN.jobs.conda_environment
    container:
        RUN.environment.image
    envmodules:
        *RUN.environment.modules,
    threads: RUN.jobs.threads
    resources:
        **RUN.jobs.resources(),
    params:
        command=RUN.jobs.command,
    shell:
        "{params.command} 2>&1 | tee {log:q}"


# An endpoint needs a network and a key, and no GPU, so it is called from here. It leases no GPU (False), and is
# one shard (0).
rule call_endpoint:
    input:
        job=JOB_PATHS.job("job.json"),
        workload=JOB_PATHS.job("work.json"),
    output:
        PATHS.job("receipt.endpoint.json"),
    log:
        PATHS.log("generate/{model}/{job}.endpoint"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow --log {log:q} generate.generate False 0 {input:q} {output:q} 2>&1 | tee {log:q}"
