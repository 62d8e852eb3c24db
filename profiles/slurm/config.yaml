# Partition, account and GPU names come from the environment: see docs/clusters.md.
executor: slurm
configfile: config/paper.yaml
jobs: 16
cores: 1024
local-cores: 4
retries: 2
keep-going: true
latency-wait: 60
# sacct, the default, waits for ever without accounting and never notices `scancel`.
slurm-status-command: squeue
default-resources:
  scheduler: "'slurm'"
