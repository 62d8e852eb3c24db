# A job here covers many cells, and writes only the files of those that are due. Its output is a list of the files.


# In a race, find from the store after how many items each strategy was stopped.
rule stop_race:
    input:
        models=INPUTS.models_of_race,
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
        receipts=INPUTS.receipts,
        due=DUE.race,
    output:
        PATHS.course(),
    log:
        PATHS.log("stop_race/{model}/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.stop_race,
    shell:
        "python -m bigotok.workflow --log {log:q} stop_race.stop_race {output:q} {input.receipts:q}"
        " <<< {params.settings:q} 2>&1 | tee {log:q}"


# Copy each cell's calls from the store to calls/MODEL/BENCHMARK/STRATEGY.parquet.
rule collect:
    input:
        model=PATHS.model(),
        dataset=PATHS.benchmark(),
        receipts=INPUTS.receipts,
        course=PATHS.course() if RUN.race else [],
        due=DUE.calls,
    output:
        PATHS.listing("calls"),
    log:
        PATHS.log("collect/{model}/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.collect,
    shell:
        "python -m bigotok.workflow --log {log:q} collect.collect {output:q} {input.receipts:q}"
        " <<< {params.settings:q} 2>&1 | tee {log:q}"


# Mark each cell's empty and outlying calls, in filtered/MODEL/BENCHMARK/STRATEGY.parquet.
rule filter:
    input:
        calls=INPUTS.all_calls,
        due=DUE.marks,
    output:
        PATHS.filtered_listing,
    log:
        PATHS.log("filter"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.filter,
    shell:
        "python -m bigotok.workflow --log {log:q} filter.filter_cells {output:q} <<< {params.settings:q}"
        " 2>&1 | tee {log:q}"


# Score each cell's items, in cells/MODEL/BENCHMARK/STRATEGY.parquet.
rule score:
    input:
        calls=PATHS.listing("calls"),
        reference=INPUTS.reference_calls,
        model=PATHS.model(),
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
        judge=INPUTS.judge,
        grades=INPUTS.judges_receipts,
        due=DUE.scores,
    output:
        PATHS.listing("cells"),
    log:
        PATHS.log("score/{model}/{benchmark}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.score,
    shell:
        "python -m bigotok.workflow --log {log:q} score.score {output:q} {input.grades:q}"
        " <<< {params.settings:q} 2>&1 | tee {log:q}"


# Collect, filter and score one cell, whose file is named as a target.
rule score_cell:
    input:
        due=DUE.files_of_cell,
        model=PATHS.model(),
        dataset=PATHS.benchmark(),
        gold_check=PATHS.gold_check(),
        receipts=INPUTS.receipts,
        course=PATHS.course() if RUN.race else [],
        reference=INPUTS.reference_calls,
        judge=INPUTS.judge,
        grades=INPUTS.judges_receipts,
    output:
        update(PATHS.cell()),
        update(PATHS.calls()),
        update(PATHS.filtered()),
    log:
        PATHS.log(f"score_cell/{CELL}"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        settings=SETTINGS.score_cell,
    shell:
        "python -m bigotok.workflow --log {log:q} score_cell.score_cell {input.receipts:q} {input.grades:q}"
        " <<< {params.settings:q} 2>&1 | tee {log:q}"
