# Copy a model's calls on one benchmark out of the store, mark their outliers, and score them. No later rule reads
# the store. The output is a flag, so that adding a strategy does not make Snakemake delete the other cells' files.
rule score:
    input:
        lambda w: scoring_job(*w)[0],
    output:
        touch(PATHS.scored()),
    log:
        PATHS.log("score/{model}/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=lambda w, output: scoring_job(*w)[1],
    shell:
        "python -m bigotok.workflow score.score <<< {params.settings:q} 2>&1 | tee {log:q}"


# The same for one cell, whose file is named as a target.
use rule score as score_cell with:
    output:
        update(PATHS.cell()),
        update(PATHS.calls()),
        update(PATHS.filtered()),
    log:
        PATHS.log(f"score_cell/{CELL}"),
