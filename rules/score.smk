rule score:
    input:
        calls=PATHS.calls(),
        benchmark=PATHS.benchmark(),
    output:
        PATHS.cell(),
    log:
        PATHS.log(f"score/{CELL}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        fingerprint=lambda w: RUN.plan.recipe.score_fingerprint(RUN.cell_id(w)),
        spec=lambda w, output: RUN.plan.recipe.score(RUN.cell_id(w)).model_dump_json(),
    shell:
        "python -m bigotok.workflow score {params.spec:q} {params.fingerprint} {input:q} {output:q} 2>&1 | tee {log:q}"


# Mark the calls that the paper's filter leaves out of the token means. No row is deleted.
rule filter:
    input:
        PATHS.calls(),
    output:
        PATHS.filtered(),
    log:
        PATHS.log(f"filter/{CELL}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        source=source_digest("scoring/outliers.py"),
    shell:
        "python -m bigotok.workflow filter {input:q} {output:q} 2>&1 | tee {log:q}"
