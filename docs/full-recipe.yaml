# The cpu scale with the paper's 200 epochs for every network on MNIST and the synthetic data:
#
#   learning-capacity run --scale cpu --config docs/full-recipe.yaml
#
# It shares its models with the plain cpu scale, and resumes after any interruption.
targets: [paper, dynamics, large-forest]
experiments:
  mnist:
    override: {epochs: 200}
  synthetic:
    dataset: [teacher-0.1, teacher-1, teacher-10, teacher-20]
    override: {epochs: 200, lr: 0.5, batch_norm: false, weight_decay: 0.0001}
    paper: {bootstraps: 4}
    halving: {replicates: 10}
  widths:
    learner: [fc-1-10, fc-1-20, fc-1-30, fc-1-40, fc-1-50, fc-1-60, fc-1-70, fc-1-80, fc-1-90, fc-1-100,
              fc-2-10, fc-2-20, fc-2-30, fc-2-40, fc-2-50, fc-2-60, fc-2-70, fc-2-80, fc-2-90, fc-2-100]
    override: {epochs: 200, lr: 0.5}
  forests: {override: {trees: 100}}
  small-forests: {override: {trees: 100}}
  large-forest:              # the paper's 1,000 trees on one table, to show what they change
    dataset: connect
    learner: forest
    protocols: [paper, halving]
    paper:
      sizes: [200, 400, 600, 800, 1000, 2000, 4000, 6000, 8000, 10000, 20000, 30000, 40000, 50000]
      bootstraps: 1
      seeds: 1
    halving: {replicates: 5, max_rows: 40000}
sgld:
  fc: {epochs: 20, batch_size: 64, step_size: 0.05}
