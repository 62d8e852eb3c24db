# `snakemake check_site` sends one tiny job through the generate rule itself, so that it gets a real job's
# resources, environment and site settings.


rule prepare_check:
    output:
        job=RESULTS.job("job.json"),
        workload=RESULTS.job("work.json"),
    log:
        PATHS.log("prepare_check/{model}/{job}"),
    wildcard_constraints:
        job="check-[^/]+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=lambda w, output: as_json(check=site_check()),
    shell:
        "python -m bigotok.workflow check_site.prepare_check {output:q} <<< {params.settings:q} 2>&1 | tee {log:q}"


rule check_site:
    input:
        lambda w: [RESULTS.job(file, site_check().name, site_check().job) for file in ("job.json", "receipt.0.json")],
    log:
        PATHS.log("check_site"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow check_site.check_site {input:q} 2>&1 | tee {log:q}"
