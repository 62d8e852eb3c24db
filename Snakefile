# Which prompting strategy is worth its tokens? See README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/prepare.smk"
include: "rules/generate.smk"
include: "rules/check_site.smk"
include: "rules/score.smk"
include: "rules/analyse.smk"


rule all:
    default_target: True
    input:
        PATHS.report,


onsuccess:
    print(RUN.closing(), end="", flush=True)


# A failed job's own message is far above the end of Snakemake's output, so it is said again.
onerror:
    print(RUN.failures(), end="", file=sys.stderr, flush=True)
