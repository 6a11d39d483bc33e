# CIFAR-10 at all the paper's sizes, on a GPU. `make cifar10` lays it over the cpu scale.
device: cuda
experiments:
  cifar10:
    override: {precision: bfloat16}  # float32 would leave the GPU's tensor cores idle
    protocols: [paper, halving]
    paper: {bootstraps: 4, seeds: 1}
    halving: {replicates: 5, max_rows: 40000, min_rows: 64, max_blocks: 8, one_model_from: null}
memorisation:
  wide-resnet: {epochs: 200, learner: wide-resnet-bfloat16}
