# A function in `params` takes `output`, because Snakemake then reruns nothing when its value changes.

if RUN.study.tables:

    # Take the summary from tables that the study names.
    rule import_tables:
        input:
            tables=[local(str(table)) for table in RUN.study.tables],
            due=DUE.summary,
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.manifest,
        log:
            PATHS.log("import_tables"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            prices=lambda wildcards, output: RUN.study.prices,
            settings=SETTINGS.import_tables,
        shell:
            "python -m bigotok.workflow --log {log:q} aggregate.import_tables {params.prices:q} {input.tables:q}"
            " <<< {params.settings:q}"
            " 2>&1 | tee {log:q}"

else:

    # Work out each cell's accuracy, tokens, money and Token Cost.
    rule aggregate:
        input:
            scores=INPUTS.all_scores,
            marks=PATHS.filtered_listing,
            due=DUE.summary,
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.sensitivity,
            PATHS.manifest,
        log:
            PATHS.log("aggregate"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            settings=SETTINGS.aggregate,
        shell:
            "python -m bigotok.workflow --log {log:q} aggregate.aggregate <<< {params.settings:q} 2>&1 | tee {log:q}"


# A target for the record of how the results were made. It is written with the summary, so that the two always agree.
rule manifest:
    input:
        PATHS.manifest,
    localrule: True


# Give the verdict on the strategies, with its intervals and frontier. The user is waiting for it, so it goes first.
rule decide:
    input:
        summary=PATHS.summary,
        manifest=PATHS.manifest,
    output:
        table_files(TABLES.DECISION),
        PATHS.panels,
        PATHS.closing,
    log:
        PATHS.log("decide"),
    priority: 1
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda wildcards, output: RUN.paths.root,
        has_cells=not RUN.study.tables,
    shell:
        "python -m bigotok.workflow --log {log:q} report.decide {params.results:q} {params.has_cells}"
        " 2>&1 | tee {log:q}"


# Give the verdict on Big-O_tok. A `fail` is a finding, not an error.
rule validate:
    input:
        summary=PATHS.summary,
    output:
        table_files(TABLES.VALIDATION),
    log:
        PATHS.log("validate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda wildcards, output: RUN.paths.root,
        prices=lambda wildcards, output: RUN.study.prices,
    shell:
        "python -m bigotok.workflow --log {log:q} report.validate {params.results:q} {params.prices:q}"
        " 2>&1 | tee {log:q}"


# Make the paper's tables of results.
rule tabulate:
    input:
        summary=PATHS.summary,
        sensitivity=[] if RUN.study.tables else PATHS.sensitivity,
    output:
        table_files(TABLES.RESULTS),
    log:
        PATHS.log("tabulate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda wildcards, output: RUN.paths.root,
        prices=lambda wildcards, output: RUN.study.prices,
        has_cells=not RUN.study.tables,
    shell:
        "python -m bigotok.workflow --log {log:q} report.tabulate {params.results:q} {params.prices:q}"
        " {params.has_cells}"
        " 2>&1 | tee {log:q}"


# Draw the figures. This takes longest, so it starts early.
rule draw:
    input:
        summary=PATHS.summary,
    output:
        report(
            update(directory(PATHS.figures)),
            patterns=["{name}.png"],
            caption="captions/figure.rst",
            category="Figures",
        ),
    log:
        PATHS.log("draw"),
    priority: 1
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda wildcards, output: RUN.paths.root,
    shell:
        "python -m bigotok.workflow --log {log:q} report.draw {params.results:q} 2>&1 | tee {log:q}"


# Put it all on one page.
rule report:
    input:
        tables=[PATHS.table(f"{name}.csv") for name in TABLES.ALL],
        table_parts=[PATHS.table_part(name) for name in TABLES.ALL],
        panels=PATHS.panels,
        figures=PATHS.figures,
        manifest=PATHS.manifest,
        summary=PATHS.summary,
    output:
        report(PATHS.report, caption="captions/page.rst", category="Report"),
        PATHS.table_guide,
    log:
        PATHS.log("report"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda wildcards, output: RUN.paths.root,
    shell:
        "python -m bigotok.workflow --log {log:q} report.report {params.results:q} 2>&1 | tee {log:q}"
