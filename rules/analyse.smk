if RUN.study.tables:

    # Take the summary from tables that the study names.
    rule import_tables:
        input:
            INPUTS.tables,
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.manifest,
        log:
            PATHS.log("import_tables"),
        localrule: True
        params:
            fingerprint=RUN.fingerprint("summary"),
        run:
            WORKERS.run("aggregate.import_tables", log, RUN.context(wildcards, params), RUN.manifest())

else:

    # Work out each cell's accuracy, tokens, money and Token Cost.
    rule aggregate:
        input:
            scores=INPUTS.all_scores,
            marks=INPUTS.all_marks,
        output:
            report(PATHS.summary, caption="captions/table.rst", category="Tables"),
            PATHS.sensitivity,
            PATHS.manifest,
        log:
            PATHS.log("aggregate"),
        localrule: True
        params:
            fingerprint=RUN.fingerprint("summary"),
        run:
            WORKERS.run("aggregate.aggregate", log, RUN.context(wildcards, params), RUN.manifest())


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
    run:
        WORKERS.run("report.decide", log, RUN.paths.root, not RUN.study.tables)


# Give the verdict on Big-O_tok. A `fail` is a finding, not an error.
rule validate:
    input:
        summary=PATHS.summary,
        manifest=PATHS.manifest,
    output:
        table_files(TABLES.VALIDATION),
    log:
        PATHS.log("validate"),
    localrule: True
    run:
        WORKERS.run("report.validate", log, RUN.paths.root, RUN.study.prices)


# Make the paper's tables of results, and write the study's methods.
rule tabulate:
    input:
        summary=PATHS.summary,
        manifest=PATHS.manifest,
        sensitivity=[] if RUN.study.tables else PATHS.sensitivity,
    output:
        table_files(TABLES.RESULTS),
        [PATHS.methods(extension) for extension in ("md", "tex", "bib")],
    log:
        PATHS.log("tabulate"),
    localrule: True
    run:
        WORKERS.run("report.tabulate", log, RUN.paths.root, RUN.study.prices, not RUN.study.tables)


# Draw the figures. This takes longest, so it starts early.
rule draw:
    input:
        summary=PATHS.summary,
        manifest=PATHS.manifest,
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
    run:
        WORKERS.run("report.draw", log, RUN.paths.root)


# Put it all on one page.
rule report:
    input:
        tables=[PATHS.table(f"{name}.csv") for name in TABLES.ALL],
        table_parts=[PATHS.table_part(name) for name in TABLES.ALL],
        methods=[PATHS.methods(extension) for extension in ("md", "tex", "bib")],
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
    run:
        WORKERS.run("report.report", log, RUN.paths.root)
