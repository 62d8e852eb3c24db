LIVE = not RUN.study.tables

if RUN.study.tables:

    rule import_tables:
        input:
            [local(str(table)) for table in RUN.study.tables],
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
        log:
            PATHS.log("import_tables"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            fingerprint=lambda w: RUN.analysis_fingerprint(),
            prices=lambda w, output: RUN.study.prices,
        shell:
            "python -m bigotok.workflow import-tables {params.prices:q} {output:q} {input:q} 2>&1 | tee {log:q}"

else:

    rule aggregate:
        input:
            cells=lambda w: [PATHS.cell(cell) for cell in RUN.reported()],
            filtered=lambda w: [PATHS.filtered(cell) for cell in RUN.reported()],
        output:
            summary=report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            sensitivity=PATHS.sensitivity,
        log:
            PATHS.log("aggregate"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            fingerprint=lambda w: RUN.analysis_fingerprint(),
            prices=RUN.model_prices(),
        shell:
            "python -m bigotok.workflow aggregate {params.prices:q} {output:q} {input:q} 2>&1 | tee {log:q}"


# Give a verdict on Big-O_tok for each model and benchmark. A `fail` is a finding, not an error.
rule validate:
    input:
        PATHS.summary,
    output:
        table_files(TABLES.VALIDATION),
    log:
        PATHS.log("validate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        prices=lambda w, output: RUN.study.prices,
    shell:
        "python -m bigotok.workflow validate {input:q} {params.prices:q} 2>&1 | tee {log:q}"


rule tabulate:
    input:
        PATHS.summary,
    output:
        table_files(TABLES.RESULTS),
    log:
        PATHS.log("tabulate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        prices=lambda w, output: RUN.study.prices,
        live=LIVE,
    shell:
        "python -m bigotok.workflow tabulate {input:q} {params.prices:q} {params.live} 2>&1 | tee {log:q}"


# Intervals, the frontier and the recommendation, from every item's result where there are any.
rule decide:
    input:
        summary=PATHS.summary,
        cells=item_files,
    output:
        table_files(TABLES.DECISION),
        PATHS.panels,
    log:
        PATHS.log("decide"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        live=LIVE,
    shell:
        "python -m bigotok.workflow decide {input.summary:q} {params.live} 2>&1 | tee {log:q}"


rule draw:
    input:
        PATHS.summary,
    output:
        report(
            directory(PATHS.figures),
            patterns=["{name}.png"],
            caption="captions/figure.rst",
            category="Figures",
        ),
    log:
        PATHS.log("draw"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow draw {input:q} 2>&1 | tee {log:q}"


rule manifest:
    input:
        PATHS.summary,
    output:
        PATHS.manifest,
    log:
        PATHS.log("manifest"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        description=lambda w: RUN.description(),
    shell:
        "python -m bigotok.workflow manifest {params.description:q} {output:q} 2>&1 | tee {log:q}"


rule report:
    input:
        [PATHS.table(f"{name}.csv") for name in TABLES.ALL],
        [PATHS.table_part(name) for name in TABLES.ALL],
        PATHS.panels,
        PATHS.figures,
        PATHS.manifest,
        summary=PATHS.summary,
    output:
        report(PATHS.report, caption="captions/page.rst", category="Report"),
    log:
        PATHS.log("report"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    shell:
        "python -m bigotok.workflow report {input.summary:q} 2>&1 | tee {log:q}"
