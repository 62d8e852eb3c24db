"""The Snakemake side: the work that is left, jobs' resources, and the steps that the rules run."""
