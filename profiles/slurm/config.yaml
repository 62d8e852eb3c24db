# Partition, account and GPU names come from the environment, or from a site's profile given after this one:
# see docs/clusters.md.
__use_yte__: true
__definitions__:
  - import os
  # For a dry run, which has an executor of its own. A default resource would be lost to a site's, or hide them.
  - os.environ["BIGOTOK_SCHEDULER"] = "slurm"
executor: slurm
?if os.path.exists("config/paper.yaml"):  # it does not, in a workflow that imports this one
  configfile: config/paper.yaml
jobs: 16
cores: 1024
local-cores: 4
retries: 2
keep-going: true
latency-wait: 60
# sacct, the default, waits for ever without accounting and never notices `scancel`.
slurm-status-command: squeue
