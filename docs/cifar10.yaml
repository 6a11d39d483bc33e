# CIFAR-10 by the paper's recipe, in place of the cpu scale's stand-in. `make cifar10` uses it.
device: cuda
experiments:
  cifar10:
    override: {epochs: 200, lr: 0.5}
    protocols: [paper, halving]
    paper: {bootstraps: 1, seeds: 1, cells_per_job: null}
    halving: {replicates: 5, max_rows: 40000, min_rows: 64}
