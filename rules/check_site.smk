# `snakemake check_site` sends one tiny job through the generate rule itself, so that it gets a real job's
# resources, environment and site settings.


# Write the job's inputs, and leave a mark in the weights' cache for it to find.
rule prepare_check:
    output:
        job=JOB_PATHS.job("job.json"),
        workload=JOB_PATHS.job("work.json"),
    log:
        PATHS.log("prepare_check/{model}/{job}"),
    wildcard_constraints:
        job="check-[^/]+",
    localrule: True
    run:
        WORKERS.run("check_site.prepare_check", log, *output, check=RUN.site_check)


# Report what the job found, and fail if a real job would.
rule check_site:
    input:
        INPUTS.site_check,
    log:
        PATHS.log("check_site"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow --log {log:q} check_site.check_site {input:q} 2>&1 | tee {log:q}"
