# `snakemake check_site` sends one tiny job through the generate rule itself, so that it gets a real job's
# resources, environment and site settings.


rule prepare_check:
    output:
        order=RUN.paths.job("order.json"),
        work=RUN.paths.job("work.json"),
    log:
        PATHS.log("prepare_check/{model}/{job}"),
    wildcard_constraints:
        job="check-[^/]+",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        spec=RUN.site_check_spec,
    shell:
        "python -m bigotok.workflow prepare-check {params.spec:q} {output:q} 2>&1 | tee {log:q}"


rule check_site:
    input:
        lambda w: [RUN.paths.job(file, *RUN.site_check) for file in ("order.json", "receipt.0.json")],
    log:
        PATHS.log("check_site"),
    retries: 0
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow check-site {input:q} 2>&1 | tee {log:q}"
