# A SLURM cluster. The account, partitions and GPU model are the `slurm` keys of your config file.
executor: slurm
jobs: 100
local-cores: 2
retries: 4 # each doubles a job's time and memory, and resumes from the store
latency-wait: 60
scheduler: greedy
rerun-incomplete: true
keep-going: true
rerun-triggers: [mtime, software-env] # a stamp notices other changes: see rules/common.smk
# With sacct, a cancelled job or a cluster without accounting hangs the controller.
slurm-status-command: squeue
