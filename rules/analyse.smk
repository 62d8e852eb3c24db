if STUDY.tables:

    rule import_tables:
        input:
            summary_inputs,
            tables=[local(str(table)) for table in STUDY.tables],
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.manifest,
        log:
            PATHS.log("import_tables"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            prices=lambda w, output: STUDY.prices,
            settings=lambda w, output: as_json(paths=RESULTS, manifest=manifest()),
        shell:
            "python -m bigotok.workflow summary.import_tables {params.prices:q} {input.tables:q} <<< {params.settings:q}"
            " 2>&1 | tee {log:q}"

elif RACE:

    # A race's course follows from the store, so it is worked out again here, and its finalists are scored.
    rule conclude_race:
        input:
            lambda w: generated(pending().reported) + list(map(PATHS.benchmark, STUDY.benchmarks)),
            lambda w: rerun_if(True, RESULTS.summary),
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.sensitivity,
            PATHS.manifest,
        log:
            PATHS.log("conclude_race"),
        localrule: True
        conda:
            "../envs/analysis.yaml"
        params:
            settings=lambda w, output: as_json(
                paths=RESULTS,
                store=STUDY.store,
                models=STUDY.models,
                cells=pending().reported,
                race=RACE,
                manifest=manifest(),
            ),
        shell:
            "python -m bigotok.workflow race.conclude <<< {params.settings:q} 2>&1 | tee {log:q}"

else:

    rule aggregate:
        input:
            summary_inputs,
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
            settings=lambda w, output: as_json(paths=RESULTS, manifest=manifest(), prices=STUDY.model_prices),
        shell:
            "python -m bigotok.workflow summary.aggregate <<< {params.settings:q} 2>&1 | tee {log:q}"


# The verdict, the intervals and frontier, the paper's tables and the validation of Big-O_tok, in one process.
rule tabulate:
    input:
        PATHS.summary,
    output:
        table_files(TABLES.ALL),
        PATHS.panels,
        PATHS.closing,
    log:
        PATHS.log("tabulate"),
    priority: 1  # it writes the verdict
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        arguments=lambda w, output: [RESULTS.root, STUDY.prices, not STUDY.tables],
    shell:
        "python -m bigotok.workflow report.tabulate {params.arguments:q} 2>&1 | tee {log:q}"


# A target for the verdict on Big-O_tok. A `fail` is a finding, not an error.
rule validate:
    input:
        [PATHS.table(f"{name}.csv") for name in TABLES.VALIDATION],
    localrule: True


# A target for the verdict on the strategies, with its intervals and frontier.
rule decide:
    input:
        [PATHS.table(f"{name}.csv") for name in TABLES.DECISION],
    localrule: True


# A target for the record of how the results were made.
rule manifest:
    input:
        PATHS.manifest,
    localrule: True


rule draw:
    input:
        PATHS.summary,
    output:
        report(
            update(directory(PATHS.figures)),
            patterns=["{name}.png"],
            caption="captions/figure.rst",
            category="Figures",
        ),
    log:
        PATHS.log("draw"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda w, output: RESULTS.root,
    shell:
        "python -m bigotok.workflow report.draw {params.results:q} 2>&1 | tee {log:q}"


rule report:
    input:
        [PATHS.table(f"{name}.csv") for name in TABLES.ALL],
        [PATHS.table_part(name) for name in TABLES.ALL],
        PATHS.panels,
        PATHS.figures,
        PATHS.manifest,
        PATHS.summary,
    output:
        report(PATHS.report, caption="captions/page.rst", category="Report"),
    log:
        PATHS.log("report"),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        results=lambda w, output: RESULTS.root,
    shell:
        "python -m bigotok.workflow report.report {params.results:q} 2>&1 | tee {log:q}"
