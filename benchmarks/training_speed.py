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

ROWS, PAPER_STACK, ROUNDS = 40_000, 100, 7
RECIPE = Recipe(epochs=2, lr=0.01)
SHAPES = {"MNIST": (1, 28, 28), "dense": (200,), "CIFAR-10": (3, 32, 32)}
NETWORKS = [
    ("784-100-2", "MNIST", lambda: fully_connected(784, [100], 2)),
    ("784-10-2", "MNIST", lambda: fully_connected(784, [10], 2)),
    ("784-100-100-2", "MNIST", lambda: fully_connected(784, [100, 100], 2)),
    ("200-100-2", "dense", lambda: fully_connected(200, [100], 2)),
    ("LeNet", "MNIST", lambda: lenet(SHAPES["MNIST"], 2)),
]
FOR_CIFAR = {"ALLCNN": allcnn, "Wide-ResNet": wide_resnet}


def now(device):
    if device.type != "cuda":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def usual_step(module, x, y, device, steps):
    """`DataLoader` over tensors in memory, `torch.optim.SGD`, and torch's defaults, TF32 too."""
    rows = steps * RECIPE.batch_size
    loader = DataLoader(TensorDataset(x[:rows], y[:rows]), RECIPE.batch_size, shuffle=True)
    optimiser = torch.optim.SGD(module.parameters(), RECIPE.lr, momentum=0.9, nesterov=True)
    started = now(device)
    for inputs, targets in loader:
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(inputs.to(device)), targets.to(device)).backward()
        optimiser.step()
    return (now(device) - started) / steps


def our_step(start, factory, stack, device, steps):
    """The second epoch, with its shuffle. The first holds the costs that a model pays once."""
    rng, ends = np.random.default_rng(), []
    rows = steps * RECIPE.batch_size
    with training_context(device, 1):
        trainees = [Trainee(factory().to(device), rng.choice(ROWS, rows), s) for s in range(stack)]
        train_epochs(start(trainees), trainees, RECIPE, lambda _: ends.append(now(device)))
    return (ends[1] - ends[0]) / (steps * stack)


def compare(factory, x, y, device, rounds, ours=None):
    """Median seconds per model and step: the loop, the torch engine, and on a CPU the kernel.

    `ours` builds the same network in another precision.
    """
    ours = ours or factory
    module, x_device, y_device = ours().to(device), x.to(device), y.to(device)
    engine = choose_engine(module, x_device[:64], y_device[:64])
    stack = min(stack_limit(engine, module, x_device[:64]), PAPER_STACK)
    convolves = any(isinstance(layer, nn.Conv2d) for layer in module)
    steps = 20 if convolves else 60
    # A shuffle has a fixed cost, which only a GPU's steps are short enough to feel.
    torch_steps = 625 if device.type == "cuda" and not convolves else 20
    if device.type == "cpu" and (rounds == 1 or x.shape[1] == 3):
        steps = torch_steps = 1 if rounds == 1 else 4

    def in_torch(trainees):
        if engine is None:
            return LoopTrainer(
                trainees[0], plain_loss(trainees[0].module, x_device, y_device), RECIPE
            )
        return TorchTrainer(engine, trainees, x_device, y_device, RECIPE)

    timers = [
        lambda: usual_step(factory().to(device), x, y, device, steps),
        lambda: our_step(in_torch, ours, stack, device, torch_steps),
    ]
    if kernel := choose_kernel(
        module, x_device, y_device, RECIPE.batch_size, 10**9 if rounds > 1 else 0
    ):
        timers.append(
            lambda: our_step(lambda t: kernel.trainer(t, RECIPE), factory, 1, device, 10 * steps)
        )
    # Taking turns, so that all meet the same load.
    return np.median([[timer() for timer in timers] for _ in range(rounds)], axis=0)


def useful_operations(module, x):
    """Per step: three products per layer, and for the first two, over the non-blank inputs of a
    dense one. Padding, BatchNorm, tanh and the update do not count."""
    products, h = [], x[:2]
    for layer in module:
        h = layer(h)
        if isinstance(layer, nn.Linear | nn.Conv2d):
            products.append(h[0].numel() * layer.weight[0].numel())
    filled = 1 if isinstance(module[0], nn.Conv2d) else (x != x.min()).float().mean().item()
    return 2 * RECIPE.batch_size * (2 * filled * products[0] + 3 * sum(products[1:]))


def peak_rate():
    """Operations per second of a loop of independent multiply-adds, all in registers."""
    from numba import njit

    from learning_capacity.learners.networks.kernels.vectors import (
        LANES,
        OPTIONS,
        load,
        store,
        zeros,
    )

    @njit(**OPTIONS)
    def spin(memory, turns):
        sums, factor = load(memory, 0, 0, zeros(12)), load(memory, 1, 0, zeros(1))
        for _ in range(turns):
            sums = sums * factor + factor
        store(memory, 0, 0, sums)

    memory, turns, times = np.full((2, 12 * LANES), 0.5, np.float32), 10**7, []
    for _ in range(20):
        started = time.process_time()
        spin(memory, turns)
        times.append(time.process_time() - started)
    return 2 * 12 * LANES * turns / min(times)


def row(*cells, times):
    shown = [*(f"{1e3 * t:.3g}" for t in times), f"{times[0] / times[-1]:.1f}×"]
    return " | ".join(["", *cells, *shown, ""]).strip()


def small_networks(device, rounds):
    has_kernels = device.type == "cpu" and rounds > 1
    peak = peak_rate() if has_kernels else None
    ours = (
        "Torch engine, ms | Kernel, ms | Speed-up | Share of the peak"
        if peak
        else "Ours, ms | Speed-up"
    )
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s\n" if peak else "")
    print(f"| Network | Inputs | Loop, ms | {ours} |\n|---|---|---|---|{'---|' * ours.count('|')}")
    for name, inputs, factory in NETWORKS:
        x, y = torch.randn(ROWS, *SHAPES[inputs]), torch.randint(2, (ROWS,))
        if has_kernels and inputs == "MNIST":
            mnist = Mnist().load(data_folder(None), download=True)
            x, y = torch.from_numpy(mnist.x), torch.from_numpy(mnist.y)
        times = compare(factory, x, y, device, rounds)
        share = f" {useful_operations(factory(), x) / times[-1] / peak:.0%} |" if peak else ""
        print(row(name, inputs, times=times) + share, flush=True)


def cifar_networks(device, rounds):
    print("\n| Network | Precision | Loop, ms | Ours, ms | Speed-up |\n|---|---|---|---|---|")
    x, y = torch.randn(ROWS, *SHAPES["CIFAR-10"]), torch.randint(10, (ROWS,))
    for name, architecture in FOR_CIFAR.items():
        plain = partial(architecture, SHAPES["CIFAR-10"], 10)
        print(row(name, "float32", times=compare(plain, x, y, device, rounds)), flush=True)
        times = compare(plain, x, y, device, rounds, lambda plain=plain: InBfloat16(*plain()))
        print(row(name, "bfloat16", times=times), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--brief", action="store_true", help="only to see that it runs")
    given = parser.parse_args()
    device, rounds = resolve_device(given.device), 1 if given.brief else ROUNDS
    torch.set_num_threads(1)
    print(device_name(device))
    small_networks(device, rounds)
    cifar_networks(device, rounds)


if __name__ == "__main__":
    main()
