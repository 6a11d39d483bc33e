# CIFAR-10 at all the paper's sizes, where the cpu scale stops early. `make cifar10` uses it.
device: cuda
experiments:
  cifar10:
    override: {precision: float32}  # on an A100 or later, bfloat16 is several times as fast
    protocols: [paper, halving]
    paper: {bootstraps: 4, seeds: 1}
    halving: {replicates: 5, max_rows: 40000, min_rows: 64, max_blocks: 8, max_test_rows: null}
memorisation:
  wide-resnet: {epochs: 200, learner: wide-resnet}
