"""Time per model and step, against a usual PyTorch loop in the same run, on one thread.

python benchmarks/training_speed.py [--device cuda] [--brief]

On a CPU it reads MNIST as the workflow does. A GPU's speed does not depend on the values, so there
the inputs are noise of the same shape.
"""

import argparse
import time
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from learning_capacity.data.images import Mnist
from learning_capacity.data.source import data_folder
from learning_capacity.learners.networks.architectures import (
    allcnn,
    fully_connected,
    lenet,
    wide_resnet,
)
from learning_capacity.learners.networks.bfloat16 import InBfloat16
from learning_capacity.learners.networks.devices import (
    device_name,
    resolve_device,
    training_context,
)
from learning_capacity.learners.networks.engines import Trainee
from learning_capacity.learners.networks.kernels.choice import choose_kernel
from learning_capacity.learners.networks.loop import LoopTrainer, plain_loss
from learning_capacity.learners.networks.recipe import Recipe
from learning_capacity.learners.networks.stacked import (
    TorchTrainer,
    choose_engine,
    stack_limit,
    train_epochs,
)

ROWS = 40_000
PAPER_STACK = 100  # the paper trains so many models of each size
ROUNDS = 7
RECIPE = Recipe(epochs=2, lr=0.01)
SHAPES = {"MNIST": (1, 28, 28), "dense": (200,), "CIFAR-10": (3, 32, 32)}
# Each network's name, inputs and factory.
SMALL_NETWORKS = [
    ("784-100-2", "MNIST", lambda: fully_connected(784, [100], 2)),
    ("784-10-2", "MNIST", lambda: fully_connected(784, [10], 2)),
    ("784-100-100-2", "MNIST", lambda: fully_connected(784, [100, 100], 2)),
    ("200-100-2", "dense", lambda: fully_connected(200, [100], 2)),
    ("LeNet", "MNIST", lambda: lenet(SHAPES["MNIST"], 2)),
]
CIFAR_NETWORKS = {"ALLCNN": allcnn, "Wide-ResNet": wide_resnet}


def now(device):
    """Return the CPU time, or on a GPU the wall time once its queued work is done."""
    if device.type != "cuda":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def time_usual_loop(module, x, y, device, steps):
    """Return the seconds per step of `DataLoader` and `torch.optim.SGD`, with torch's defaults."""
    rows = steps * RECIPE.batch_size
    loader = DataLoader(TensorDataset(x[:rows], y[:rows]), RECIPE.batch_size, shuffle=True)
    optimiser = torch.optim.SGD(module.parameters(), RECIPE.lr, momentum=0.9, nesterov=True)
    started = now(device)
    for inputs, targets in loader:
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(inputs.to(device)), targets.to(device)).backward()
        optimiser.step()
    return (now(device) - started) / steps


def time_trainer(make_trainer, factory, *, stack, device, steps):
    """Return the seconds per model and step in the second epoch, with its shuffle.

    The first epoch holds the costs that a model pays once.
    """
    rng = np.random.default_rng()
    rows = steps * RECIPE.batch_size
    epoch_ends = []
    with training_context(device, threads=1):
        trainees = [
            Trainee(factory().to(device), rng.choice(ROWS, rows), seed) for seed in range(stack)
        ]
        trainer = make_trainer(trainees)
        train_epochs(trainer, trainees, RECIPE, lambda _: epoch_ends.append(now(device)))
    return (epoch_ends[1] - epoch_ends[0]) / (steps * stack)


def step_counts(module, x, device, is_brief):
    """Return how many steps to time, of the usual loop and of our torch engine."""
    convolves = any(isinstance(layer, nn.Conv2d) for layer in module)
    if device.type == "cpu" and is_brief:
        return 1, 1
    if device.type == "cpu" and x.shape[1:] == SHAPES["CIFAR-10"]:
        return 4, 4
    if convolves:
        return 20, 20
    # A shuffle has a fixed cost, which only a GPU's steps are short enough to feel.
    return 60, (625 if device.type == "cuda" else 20)


def compare(factory, x, y, device, rounds, our_factory=None):
    """Return median seconds per model and step: the usual loop, the torch engine, any kernel.

    `our_factory` builds the same network in another precision, for our engine.
    """
    our_factory = our_factory or factory
    module = our_factory().to(device)
    x_on_device = x.to(device)
    y_on_device = y.to(device)
    batch = slice(RECIPE.batch_size)
    engine = choose_engine(module, x_on_device[batch], y_on_device[batch])
    stack = min(stack_limit(engine, module, x_on_device[batch]), PAPER_STACK)
    is_brief = rounds == 1
    loop_steps, engine_steps = step_counts(module, x, device, is_brief)

    def torch_trainer(trainees):
        if engine is not None:
            return TorchTrainer(engine, trainees, x_on_device, y_on_device, RECIPE)
        (trainee,) = trainees
        return LoopTrainer(trainee, plain_loss(trainee.module, x_on_device, y_on_device), RECIPE)

    timers = [
        lambda: time_usual_loop(factory().to(device), x, y, device, loop_steps),
        partial(
            time_trainer, torch_trainer, our_factory, stack=stack, device=device, steps=engine_steps
        ),
    ]
    planned_steps = 0 if is_brief else 10**9  # so many that compiling always pays
    kernel = choose_kernel(module, x_on_device, y_on_device, RECIPE.batch_size, planned_steps)
    if kernel:
        kernel_trainer = partial(kernel.trainer, recipe=RECIPE)
        timers.append(
            partial(
                time_trainer, kernel_trainer, factory, stack=1, device=device, steps=10 * loop_steps
            )
        )
    # The timers take turns, so that all meet the same load.
    return np.median([[timer() for timer in timers] for _ in range(rounds)], axis=0)


def useful_operations(module, x):
    """Return the floating-point operations in the matrix products of one step.

    A layer has three products: the output and two gradients. The first layer has two, and a dense
    one counts only its non-blank inputs. Padding, BatchNorm, tanh and the update do not count.
    """
    multiply_adds = []
    activations = x[:2]
    for layer in module:
        activations = layer(activations)
        if isinstance(layer, nn.Linear | nn.Conv2d):
            multiply_adds.append(activations[0].numel() * layer.weight[0].numel())
    filled_share = 1.0
    if not isinstance(module[0], nn.Conv2d):
        filled_share = (x != x.min()).float().mean().item()
    per_row = 2 * filled_share * multiply_adds[0] + 3 * sum(multiply_adds[1:])
    return 2 * RECIPE.batch_size * per_row


def peak_rate():
    """Return the operations per second of a loop of independent multiply-adds, all in registers."""
    from numba import njit

    from learning_capacity.learners.networks.kernels.vectors import (
        LANES,
        OPTIONS,
        load,
        store,
        zeros,
    )

    registers = 12
    turns = 10**7

    @njit(**OPTIONS)
    def spin(memory, turns):
        sums = load(memory, 0, 0, zeros(registers))
        factor = load(memory, 1, 0, zeros(1))
        for _ in range(turns):
            sums = sums * factor + factor
        store(memory, 0, 0, sums)

    memory = np.full((2, registers * LANES), 0.5, np.float32)
    times = []
    for _ in range(20):
        started = time.process_time()
        spin(memory, turns)
        times.append(time.process_time() - started)
    return 2 * registers * LANES * turns / min(times)


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(titles):
    print()
    print_row(titles)
    print("|" + "---|" * len(titles))


def timing_cells(seconds):
    """Return each time in milliseconds, and the speed-up of the last over the first."""
    milliseconds = [f"{1e3 * value:.3g}" for value in seconds]
    return [*milliseconds, f"{seconds[0] / seconds[-1]:.1f}×"]


def report_small_networks(device, rounds):
    has_kernels = device.type == "cpu" and rounds > 1
    if has_kernels:
        peak = peak_rate()
        print(f"Peak: {peak / 1e9:.0f} GFLOP/s")
        our_titles = ["Torch engine, ms", "Kernel, ms", "Speed-up", "Share of the peak"]
    else:
        our_titles = ["Ours, ms", "Speed-up"]
    print_header(["Network", "Inputs", "Loop, ms", *our_titles])

    for name, inputs, factory in SMALL_NETWORKS:
        if has_kernels and inputs == "MNIST":  # a kernel gains from its blank pixels
            mnist = Mnist().load(data_folder(None), download=True)
            x = torch.from_numpy(mnist.x)
            y = torch.from_numpy(mnist.y)
        else:
            x = torch.randn(ROWS, *SHAPES[inputs])
            y = torch.randint(2, (ROWS,))
        seconds = compare(factory, x, y, device, rounds)
        cells = [name, inputs, *timing_cells(seconds)]
        if has_kernels:
            cells.append(f"{useful_operations(factory(), x) / seconds[-1] / peak:.0%}")
        print_row(cells)


def in_bfloat16(factory):
    """Return a factory of the same network in bfloat16."""
    return lambda: InBfloat16(*factory())


def report_cifar_networks(device, rounds):
    print_header(["Network", "Precision", "Loop, ms", "Ours, ms", "Speed-up"])
    x = torch.randn(ROWS, *SHAPES["CIFAR-10"])
    y = torch.randint(10, (ROWS,))
    for name, architecture in CIFAR_NETWORKS.items():
        factory = partial(architecture, SHAPES["CIFAR-10"], 10)
        for precision, our_factory in [("float32", factory), ("bfloat16", in_bfloat16(factory))]:
            seconds = compare(factory, x, y, device, rounds, our_factory)
            print_row([name, precision, *timing_cells(seconds)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--brief", action="store_true", help="only to see that it runs")
    options = parser.parse_args()
    device = resolve_device(options.device)
    rounds = 1 if options.brief else ROUNDS
    torch.set_num_threads(1)
    print(device_name(device))
    report_small_networks(device, rounds)
    report_cifar_networks(device, rounds)


if __name__ == "__main__":
    main()
