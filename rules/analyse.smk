ANALYSIS_OPTIONS = [str(not RUN.study.tables), RUN.study.prices]
VALIDATION_TABLES = ["validation", "prediction", "table2", "table4"]
OTHER_TABLES = ["headline", "marginal_tc", "trend", "switches", "published"]
OTHER_TABLES += [f"table{number}" for number in (1, 3, 5, 6, 7, 11, 12)]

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
        shell:
            "python -m bigotok.workflow import-tables {output:q} {input:q} 2>&1 | tee {log:q}"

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
        shell:
            "python -m bigotok.workflow aggregate {output:q} {input:q} 2>&1 | tee {log:q}"


# Give a verdict on Big-O_tok for each model and benchmark. A `fail` is a finding, not an error.
rule validate:
    input:
        PATHS.summary,
    output:
        table_files(VALIDATION_TABLES),
    log:
        PATHS.log("validate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        options=lambda w, output: ANALYSIS_OPTIONS,
    shell:
        "python -m bigotok.workflow tables {params.options:q} {output:q} 2>&1 | tee {log:q}"


rule tabulate:
    input:
        PATHS.summary,
    output:
        table_files(OTHER_TABLES),
    log:
        PATHS.log("tabulate"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        options=lambda w, output: ANALYSIS_OPTIONS,
    shell:
        "python -m bigotok.workflow tables {params.options:q} {output:q} 2>&1 | tee {log:q}"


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
        "python -m bigotok.workflow draw {output:q} 2>&1 | tee {log:q}"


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
        [PATHS.table(f"{name}.csv") for name in VALIDATION_TABLES + OTHER_TABLES],
        PATHS.figures,
        PATHS.manifest,
    output:
        report(PATHS.report, caption="captions/page.rst", category="Report"),
    log:
        PATHS.log("report"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        options=lambda w, output: ANALYSIS_OPTIONS,
    shell:
        "python -m bigotok.workflow report {params.options:q} {output:q} 2>&1 | tee {log:q}"
