# CIFAR-10 at all the paper's sizes, where the cpu scale stops early. `make cifar10` uses it.
device: cuda
experiments:
  cifar10:
    override: {epochs: 200, lr: 0.5}  # on an A100 or later, add precision: bfloat16
    protocols: [paper, halving]
    paper: {bootstraps: 1, seeds: 1, cells_per_job: null}
    halving: {replicates: 5, max_rows: 40000, min_rows: 64}
