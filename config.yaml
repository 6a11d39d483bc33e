# Data sets, learners and experiments. docs/reference/configuration.md describes every key.
#
# The top level is the paper's set-up; a scale, at the end, changes parts of it. To add work of your
# own, leave this file alone and lay another over it: learning-capacity run --config mine.yaml

scale: quick                 # quick, cpu or paper
targets: [paper, dynamics, reproduction]  # what runs when no target is named
seed: 0
device: auto                 # auto, cpu or cuda
data_dir: null               # where data sets are looked for; else $LEARNING_CAPACITY_DATA, else ./data
download: true               # fetch what is not there into ~/.cache/learning-capacity
results_dir: results
record: null                 # a folder of finished results to extend, such as figures

# Your site, for --profile slurm. With no gpu_partition, networks train on CPU nodes.
slurm:
  account: null
  cpu_partition: null
  gpu_partition: null
  gpu_model: null

datasets:
  mnist: {source: mnist}     # even digits against odd ones
  mnist-digits: {source: mnist, parity: false}
  cifar10: {source: cifar10}
  # The synthetic data as calibrated to the paper's Table 1; see docs/explanation/synthetic-data.md.
  teacher-0.1: {source: teacher, kappa: 0.1, spectrum: relative, scale: 0.07, label: "teacher, κ = 0.1 (calibrated)"}
  teacher-1: {source: teacher, kappa: 1, spectrum: relative, scale: 0.07, label: "teacher, κ = 1 (calibrated)"}
  teacher-10: {source: teacher, kappa: 10, spectrum: relative, scale: 0.07, label: "teacher, κ = 10 (calibrated)"}
  teacher-20: {source: teacher, kappa: 20, spectrum: relative, scale: 0.07, label: "teacher, κ = 20 (calibrated)"}
  # The same with the eigenvalues as printed, which do not give that table.
  kappa-0.1: {source: teacher, kappa: 0.1}
  kappa-1: {source: teacher, kappa: 1}
  kappa-10: {source: teacher, kappa: 10}
  kappa-20: {source: teacher, kappa: 20}
  # Of Numerai's shape, with a best accuracy of 52%. It shows what the leak does to such a table.
  coin-flips: {source: teacher, kappa: 0, rows: 96320, features: 21, flipped: 0.48, label: "near coin flips (simulated)"}
  # The paper gives no ids for its tables; these match by name.
  miniboone: {source: openml, label: MiniBooNE, id: 41150, file: miniboone, target: signal, rows: 130064, features: 50, classes: 2, missing: -999}
  higgs: {source: openml, label: Higgs, id: 23512, file: higgs, target: class, rows: 98050, features: 28, classes: 2}
  numerai: {source: openml, label: Numerai, id: 23517, file: numerai, target: attribute_21, rows: 96320, features: 21, classes: 2}
  covertype: {source: openml, label: Covertype, id: 1596, file: covertype, target: class, rows: 581012, features: 54, classes: 7}
  jannis: {source: openml, label: Jannis, id: 41168, file: jannis, target: class, rows: 83733, features: 54, classes: 4}
  connect: {source: openml, label: Connect-4, id: 40668, file: connect4, target: class, rows: 67557, features: 42, classes: 3}
  # These come with scikit-learn.
  digits: {source: bundled, name: digits, image: 8}
  digits-parity: {source: bundled, name: digits, image: 16, parity: true}
  breast-cancer: {source: bundled, name: breast_cancer}
  wine: {source: bundled, name: wine}

# Networks default to the paper's recipe: 200 epochs, batch 64, Nesterov 0.9, cosine from rate 0.5.
learners:
  fc-1-100: {kind: fc, hidden: [100]}
  fc-1-100-plain: {kind: fc, hidden: [100], batch_norm: false, lr: 0.05}  # dies at 0.5
  fc-1-100-slow: {kind: fc, hidden: [100], lr: 0.05}
  lenet: {kind: lenet, lr: 0.05}                                          # trains badly at 0.5
  allcnn: {kind: allcnn}
  wide-resnet: {kind: wide_resnet}
  wide-resnet-bfloat16: {kind: wide_resnet, precision: bfloat16}
  fc-1-10: {kind: fc, hidden: [10]}
  fc-1-20: {kind: fc, hidden: [20]}
  fc-1-30: {kind: fc, hidden: [30]}
  fc-1-40: {kind: fc, hidden: [40]}
  fc-1-50: {kind: fc, hidden: [50]}
  fc-1-60: {kind: fc, hidden: [60]}
  fc-1-70: {kind: fc, hidden: [70]}
  fc-1-80: {kind: fc, hidden: [80]}
  fc-1-90: {kind: fc, hidden: [90]}
  fc-2-10: {kind: fc, hidden: [10, 10]}
  fc-2-20: {kind: fc, hidden: [20, 20]}
  fc-2-30: {kind: fc, hidden: [30, 30]}
  fc-2-40: {kind: fc, hidden: [40, 40]}
  fc-2-50: {kind: fc, hidden: [50, 50]}
  fc-2-60: {kind: fc, hidden: [60, 60]}
  fc-2-70: {kind: fc, hidden: [70, 70]}
  fc-2-80: {kind: fc, hidden: [80, 80]}
  fc-2-90: {kind: fc, hidden: [90, 90]}
  fc-2-100: {kind: fc, hidden: [100, 100]}
  forest: {kind: forest, trees: 1000}
  small-forest: {kind: forest, trees: 1000, max_leaves: 100}
  knn: {kind: knn, neighbours: 10}

# These fill in whatever the entries below leave out. A scale, or your own file, has its own.
defaults:
  experiments:
    protocols: [paper, halving]
    paper:
      sizes: [200, 400, 600, 800, 1000, 2000, 4000, 6000, 8000, 10000, 20000, 30000, 40000, 50000]
      bootstraps: 4
      folds: 5
      seeds: 5
      shrink_on_subset: true
      cells_per_job: 100     # a job per size; 1 gives a job per model
    halving: {replicates: 20, max_rows: 40000, jobs: 4}
  pac_bayes:
    dataset: mnist
    sizes: [160, 320, 480, 640, 800, 1600, 3200, 4800, 6400, 8000, 16000, 24000, 32000, 40000]
    repeats: 5

# An experiment trains each of its learners on each of its data sets. `override` changes the
# learners' settings within it. The paper's tables and figures find these experiments by name.
# Networks need no floor under their probabilities, as the store has their exact logarithms.
experiments:
  mnist-printed:             # FC-1-100 by the printed training recipe
    dataset: mnist
    learner: fc-1-100
    probability_floor: false
    calibration: true
  mnist:                     # FC-1-100 and LeNet by one recipe, so that they can be compared
    dataset: mnist
    learner: [fc-1-100, lenet]
    override: {lr: 0.05}
    probability_floor: false
    calibration: true
  ten-classes:               # a control: are Table 1's accuracies those of all ten digits?
    dataset: mnist-digits
    learner: [fc-1-100, fc-1-100-slow, lenet]
    paper: {sizes: [2000, 10000, 50000], bootstraps: 1, seeds: 1}
    halving: {replicates: 3, min_rows: 10000, max_blocks: 2}
    probability_floor: false
  certified:                 # networks without BatchNorm; the PAC-Bayes runs use this recipe
    dataset: mnist
    learner: [fc-1-100-plain, lenet]
    override: {epochs: 10}   # the bound's KL term grows with the distance trained
    probability_floor: false
  cifar10:
    dataset: cifar10
    learner: [allcnn, wide-resnet]
    probability_floor: false
    calibration: true
  synthetic:
    dataset: [teacher-0.1, teacher-1, teacher-10, teacher-20]
    learner: fc-1-100
    override: {batch_norm: false, weight_decay: 0.0001}  # calibrated too
    probability_floor: false
    calibration: true
  widths:
    dataset: mnist
    learner: [fc-1-10, fc-1-20, fc-1-30, fc-1-40, fc-1-50, fc-1-60, fc-1-70, fc-1-80, fc-1-90, fc-1-100,
              fc-2-10, fc-2-20, fc-2-30, fc-2-40, fc-2-50, fc-2-60, fc-2-70, fc-2-80, fc-2-90, fc-2-100]
    probability_floor: false
  forests: {dataset: [miniboone, higgs, numerai, covertype, jannis, connect], learner: forest}
  small-forests: {dataset: [miniboone, higgs, numerai, covertype, jannis, connect], learner: small-forest}
  knn: {dataset: [miniboone, higgs, numerai, covertype, jannis, connect], learner: knn}
  large-forest: {dataset: connect, learner: forest}  # keeps its 1,000 trees where `forests` has fewer
  coin-flips: {dataset: coin-flips, learner: forest}   # these two stand in for Numerai where it is missing
  coin-flips-knn: {dataset: coin-flips, learner: knn}

# Figure 5. See docs/explanation/pac-bayes-and-sgld.md.
pac_bayes:
  fc: {learner: fc-1-100-plain}
  lenet: {learner: lenet}

# Figure 9. The defaults are the paper's: 10 chains, 63 sizes, 20 epochs per size.
sgld:
  fc: {dataset: mnist, learner: fc-1-100}
  lenet: {dataset: mnist, learner: lenet}
  allcnn: {dataset: cifar10, learner: allcnn}
  wide-resnet: {dataset: cifar10, learner: wide-resnet}

# Does the paper's accuracy on CIFAR-10 come from the leak? One model, as printed.
memorisation:
  wide-resnet: {dataset: cifar10, learner: wide-resnet}

# Capacity control by gradient descent. See docs/explanation/dynamics.md.
dynamics:
  normalisation: {dataset: cifar10}
  width: {dataset: mnist}
  link: {dataset: mnist}

scales:
  paper:
    dynamics:
      trajectories: {seeds: 20, records: 100, descent: {steps: 50000, longest_step: 0.002}}
      normalisation:
        seeds: 10
        train_rows: 40000
        width: 512
        training: {rate: 0.0003, steps: 20000, batch_size: 512}
      width:
        seeds: 10
        train_rows: 40000
        widths: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048]
        training: {rate: 0.001, steps: 10000, batch_size: 512}
      link:
        replicates: 10
        max_rows: 40000
        widths: [8, 32, 128, 512]
        training: {rate: 0.001, steps: 10000, batch_size: 512}

  # The paper's 200 epochs and 14 sizes on 2 cores, with fewer repeats.
  cpu:
    defaults:
      experiments:
        paper: {bootstraps: 4, seeds: 1, cells_per_job: null}
        halving: {replicates: 5, jobs: null}
      pac_bayes: {sizes: [800, 3200, 8000, 40000], repeats: 1, search_draws: 8000, draws: 50000, curvature_rows: 10000}
    experiments:             # mnist-printed keeps the paper's 100 models per size
      certified: {paper: {bootstraps: 1}}
      mnist: {}
      ten-classes: {halving: {replicates: 3}, paper: {bootstraps: 1}}
      cifar10:               # one model at each large size; 40,000 training rows are the paper's N = 50,000
        override: {precision: bfloat16}
        protocols: [halving]
        estimate_paper_protocol: true
        halving: {replicates: 1, max_rows: 40000, min_rows: 100, max_blocks: 4, one_model_from: 2500}
      synthetic: {halving: {replicates: 10}}
      widths: {paper: {bootstraps: 1}}
      forests: {override: {trees: 100}}
      small-forests: {override: {trees: 100}, halving: {replicates: 10}}
      knn: {halving: {replicates: 10}}
      large-forest: {}
      coin-flips: {override: {trees: 100}, paper: {bootstraps: 1}}
      coin-flips-knn: {}
    pac_bayes: {fc: {}, lenet: {}}
    memorisation:
      wide-resnet: {epochs: 80, learner: wide-resnet-bfloat16}
    sgld:
      allcnn: null
      wide-resnet: null
    dynamics:
      normalisation: {pool: 4, training: {rate: 0.003, steps: 250}}
      width: {pool: 2, training: {rate: 0.005}}
      link: {pool: 2, training: {rate: 0.005}}

  # Stand-ins that need no download. It shows that everything runs, and says nothing of the paper.
  quick:
    datasets:
      kappa-0.1: {rows: 2000}
      kappa-1: {rows: 2000}
      kappa-10: {rows: 2000}
      kappa-20: {rows: 2000}
      coin-flips: {rows: 600}
    defaults:
      experiments:
        dataset: digits-parity
        paper: {sizes: [50, 100, 200, 400, 600, 800, 1100, 1500], bootstraps: 1, seeds: 1, cells_per_job: null}
        halving: {replicates: 5, max_rows: 1200, jobs: null}
      pac_bayes: {dataset: digits-parity, sizes: [200, 500, 1200], repeats: 1, search_draws: 500, draws: 5000}
      sgld: {dataset: digits-parity, chains: 5, smallest: 60, largest: 1600, size_count: 9, epochs: 6, samples: 3, step_size: 0.1}
    experiments:
      mnist-printed: {override: {epochs: 20}}
      mnist: {override: {epochs: 8}}
      ten-classes: null
      certified: {override: {epochs: 8}}
      cifar10:
        dataset: digits
        override: {epochs: 6, lr: 0.1, batch_size: 16}
        paper: {sizes: [30, 50, 80, 120, 200]}
        halving: {replicates: 2, max_rows: 160, min_rows: 20}
      synthetic:             # the calibrated settings are for 200 epochs
        dataset: [kappa-0.1, kappa-1, kappa-10, kappa-20]
        override: {epochs: 10, lr: 0.1, batch_norm: true, weight_decay: 0}
      widths: {learner: [fc-1-10, fc-1-100, fc-2-10, fc-2-100], override: {epochs: 10, lr: 0.1}}
      forests: {dataset: [breast-cancer, digits], override: {trees: 15}, paper: {sizes: null}}
      small-forests: {dataset: [breast-cancer, digits], override: {trees: 15, max_leaves: 10}, paper: {sizes: null}}
      knn: {dataset: [breast-cancer, digits], paper: {sizes: null}}
      large-forest: {dataset: breast-cancer, override: {trees: 30}, paper: {sizes: null}}
      coin-flips: {dataset: coin-flips, override: {trees: 15}, paper: {sizes: null}}
      coin-flips-knn: null
    pac_bayes: {fc: {}, lenet: {}}
    memorisation:
      wide-resnet: {dataset: digits, size: 500, epochs: 3}
    sgld:
      fc: {}
      lenet: {}
      allcnn: {dataset: digits, chains: 3, largest: 240, size_count: 4}
      wide-resnet: {dataset: digits, chains: 3, largest: 240, size_count: 4}
    dynamics:
      trajectories: # the two circles: norm, direction and margin in training
        seeds: 2
        train_rows: 100
        penalties: [0.005, 0.5, 10]
        records: 30
        descent: {steps: 1500, longest_step: 0.01}
      normalisation: # test loss against training loss, across initial scales
        {dataset: digits, seeds: 2, train_rows: 300, width: 32, training: {steps: 150}}
      width: # the gap and the margin bound; even against odd classes
        {dataset: digits, seeds: 3, train_rows: 300, widths: [2, 8, 32, 128]}
      link: # the learning capacity of the same networks
        {dataset: digits, replicates: 3, max_rows: 512, widths: [8, 32], training: {steps: 150}}
