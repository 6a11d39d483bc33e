"""The equations of motion against autograd, and the theory's exact results."""

import numpy as np
import pytest
from sklearn.svm import SVC

torch = pytest.importorskip("torch")

from learning_capacity.studies.dynamics import network  # noqa: E402
from learning_capacity.studies.dynamics.network import Adam, Descent  # noqa: E402
from learning_capacity.studies.dynamics.variants import Runs, Variant, all_variants  # noqa: E402

SIZES = [3, 6, 5, 1]
_rng = np.random.default_rng(0)
X = torch.tensor(np.vstack([_rng.normal(size=(2, 30)), np.ones(30)]))
Y = torch.tensor(_rng.choice([-1.0, 1.0], 30))


def start(count=1, seed=0):
    v = network.random_directions(SIZES, [(seed,)] * count)
    rho = [torch.full((count, 1, 1), r, dtype=torch.float64) for r in (1.5, 2.5, 0.7)]
    return rho, network.directions([layer.double() for layer in v])


def plain_output(weights):
    hidden = X
    for layer in weights[:-1]:
        hidden = torch.relu(layer[0] @ hidden)
    return (weights[-1][0] @ hidden)[0]


def plain_risk(weights):
    return torch.exp(-Y * plain_output(weights)).mean()


def leaves(tensors):
    return [tensor.clone().requires_grad_() for tensor in tensors]


def scaled(rho, v):
    return [r * u for r, u in zip(rho, v, strict=True)]


def advance(runs, optimiser, steps=1):
    for _ in range(steps):
        runs.advance(network.backpropagate(runs.weights(), X, Y)[2], optimiser)


def velocities(variant, rho, v, dt=1e-7):
    """ρ̇_k and V̇_k of the weights themselves, from one short step of the trainer."""
    runs = Runs([variant], rho, v)
    advance(runs, Descent(dt, np.inf))
    after = runs.weights()
    return (
        [(network.norm(w) - r) / dt for w, r in zip(after, rho, strict=True)],
        [(new - old) / dt for new, old in zip(network.directions(after), v, strict=True)],
    )


def close(ours, expected, atol=1e-12):
    torch.testing.assert_close(list(ours), list(expected), atol=atol, rtol=0)


def test_the_output_is_that_of_the_directions_times_the_product_of_the_norms():
    rho, v = start()
    weights = scaled(rho, v)
    close([network.forward(weights, X)[0, 0]], [plain_output(v) * 1.5 * 2.5 * 0.7])
    assert network.norm_product(weights).item() == pytest.approx(1.5 * 2.5 * 0.7)


def test_backpropagation_agrees_with_autograd_for_both_losses():
    weights = leaves(scaled(*start()))
    with torch.no_grad():
        _, risk, gradients = network.backpropagate(weights, X, Y)
    close(
        [risk[0], *gradients],
        [plain_risk(weights), *torch.autograd.grad(plain_risk(weights), weights)],
    )

    weights = leaves(w.double() for w in network.random_directions([3, 6, 4], [(1,)]))
    labels = torch.arange(30) % 4
    logits = weights[1][0] @ torch.relu(weights[0][0] @ X)
    expected = torch.nn.functional.cross_entropy(logits.T, labels)
    with torch.no_grad():
        _, risk, gradients = network.backpropagate(
            weights, X, torch.eye(4)[:, labels], network.cross_entropy
        )
    close([risk[0], *gradients], [expected, *torch.autograd.grad(expected, weights)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["fixed_norm", "lagrange", "renormalised", "unconstrained"])
def test_norm_and_direction_move_as_the_documented_equations_say(name, seed):
    rho, v = start(seed=seed)
    unit, total = leaves(v), network.product(rho).item()
    normalised = plain_output(unit)
    pull = (Y * torch.exp(-total * Y * normalised)).detach() / len(Y)
    slopes = torch.autograd.grad(pull @ normalised, unit)
    mean = (pull @ normalised).detach()
    rho_dot = [total / r * mean * (name != "fixed_norm") for r in rho]
    v_dot = [total * (slope - mean * u) for slope, u in zip(slopes, v, strict=True)]
    if name == "unconstrained":
        v_dot = [dot / r**2 for dot, r in zip(v_dot, rho, strict=True)]
    ours = velocities(Variant(name), rho, v)
    close([*ours[0], *ours[1]], [*rho_dot, *v_dot], atol=1e-6)
    assert all(abs(network.inner(u, dot)) < 1e-6 for u, dot in zip(v, ours[1], strict=True))
    assert all(network.norm(dot) > 1e-3 for dot in ours[1])


@pytest.mark.parametrize("name", ["unconstrained", "lagrange"])
def test_the_squared_norm_grows_at_one_rate_in_every_layer(name):
    rho, v = start()
    rates = [
        2 * (r * dot).item()
        for r, dot in zip(rho, velocities(Variant(name), rho, v)[0], strict=True)
    ]
    assert rates == pytest.approx([rates[0]] * 3, abs=1e-6)
    assert abs(rates[0]) > 1e-3


@pytest.mark.parametrize("variant", [Variant("lagrange"), Variant("penalty", 3.0)])
def test_the_gradients_are_those_of_the_variants_objective(variant):
    rho, v = start()
    v = [1.3 * u for u in v] if variant.penalty else v
    runs = Runs([variant], rho, v)
    in_rho, in_v = runs.gradients(network.backpropagate(runs.weights(), X, Y)[2])
    rho, v = leaves(rho), leaves(v)
    if variant.penalty:
        objective = plain_risk(scaled(rho, v)) + 3 * sum((u.norm() - 1) ** 2 for u in v)
    else:
        margins = Y * plain_output(scaled(rho, v)).detach()
        multiplier = (margins * torch.exp(-margins)).mean() / 2
        objective = plain_risk(scaled(rho, v)) + multiplier * sum(u.square().sum() - 1 for u in v)
    close(in_rho + in_v, torch.autograd.grad(objective, rho + v))


@pytest.mark.parametrize("make", [lambda: Adam(0.01), lambda: Descent(0.1, 0.01)])
def test_constraints_hold_and_a_run_does_not_depend_on_its_stack(make):
    variants = all_variants([0.005])
    together = Runs(variants, *start(len(variants)))
    advance(together, make(), 40)
    for i, variant in enumerate(variants):
        alone = Runs([variant], *start())
        advance(alone, make(), 40)
        close([w[i : i + 1] for w in together.weights()], alone.weights(), atol=1e-9)
        on_sphere = all(abs(network.norm(v) - 1) < 1e-12 for v in alone.v)
        assert on_sphere == (variant.name in ("fixed_norm", "lagrange", "renormalised"))
        unmoved = alone.rho_product().item() == pytest.approx(1.5 * 2.5 * 0.7)
        assert unmoved == (variant.name == "fixed_norm")


@pytest.mark.parametrize(
    ("make", "reference"),
    [(lambda: Adam(0.01), torch.optim.Adam), (lambda: Descent(0.01, np.inf), torch.optim.SGD)],
)
def test_the_optimisers_agree_with_pytorch(make, reference):
    runs = Runs([Variant("unconstrained")], *start())
    weights = leaves(runs.weights())
    optimiser = reference(weights, lr=0.01)
    for _ in range(30):
        optimiser.zero_grad()
        plain_risk(weights).backward()
        optimiser.step()
    advance(runs, make(), 30)
    close(runs.weights(), weights, atol=1e-9)


def test_descent_shortens_only_a_step_that_is_too_long():
    gradient = torch.tensor([[[3.0, 4.0]], [[0.3, 0.4]], [[0.0, 0.0]]])
    expected = torch.tensor([[[-0.06, -0.08]], [[-0.03, -0.04]], [[0.0, 0.0]]])
    close(Descent(0.1, 0.1).step([gradient]), [expected], atol=1e-7)


def test_a_linear_model_turns_towards_the_hard_margin_svm():
    points = np.random.default_rng(1).normal(size=(40, 3)) * [0.3, 1, 2] + [1.2, 0.5, 0]
    # Mirrored classes put the SVM's plane through the origin, where a bias-free model's is.
    x, y = np.vstack([points, -points]), np.repeat([1.0, -1.0], 40)
    svm = SVC(kernel="linear", C=1e8, tol=1e-8).fit(x, y).coef_[0]
    v = [network.random_directions([3, 1], [(0,)])[0].double()]
    runs = Runs([Variant("unconstrained")], [torch.ones(1, 1, 1, dtype=torch.float64)], v)
    # The direction converges as 1/log t, so the rate must rise as the gradient vanishes.
    optimiser, distances = Descent(1e300, 0.1), []
    for step in range(1, 3001):
        runs.advance(
            network.backpropagate(runs.weights(), torch.tensor(x.T), torch.tensor(y))[2], optimiser
        )
        if step in (30, 300, 3000):
            direction = network.directions(runs.weights())[0].flatten().numpy()
            distances.append(np.linalg.norm(direction - svm / np.linalg.norm(svm)))
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < 0.01 < distances[0]
