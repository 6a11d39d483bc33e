"""The forecast's features by name, its networks, and what each coefficient does."""

from dataclasses import replace

import numpy as np
import pytest

from learning_capacity.estimate.forecast.correction import (
    UNSIGNED,
    Change,
    Coefficients,
    Scales,
    corrected,
)
from learning_capacity.estimate.forecast.forecaster import Forecaster
from learning_capacity.estimate.forecast.hints import Hints
from learning_capacity.estimate.forecast.meta_features import MetaFeatures
from learning_capacity.estimate.forecast.networks import load_networks

N = 2000 * 2.0 ** np.arange(-6, 1)
# The slope in log-log over each halving, from the top down.
SLOPES = np.array([-0.1, -0.2, -0.3, -0.4, -0.5, -0.6])
ENERGY = 0.1 * np.exp(np.cumsum([0, *(-np.log(2) * SLOPES)]))[::-1]
META = MetaFeatures(
    held_out=np.array([0.1, 0.11, 0.13, 0.17]),
    training=np.array([0.06, 0.055, 0.039, 0.03]),
    scatter=np.array([0.022, 0.033, 0.066]),
    classes=8,
)
TREND = Change(value=-0.2, below=0.1, above=0.3)
ROUGH = Scales(uncertainty=0.05, pace=0.2, slope=-0.1, error_slope=-0.15, floor=-0.4, roughness=1)
T = np.log([4.0])


@pytest.fixture(scope="module")
def features():
    covariance = np.outer(ENERGY, ENERGY) * (0.02**2 + 0.01**2 * np.eye(len(N)))
    return Forecaster(N, ENERGY, covariance, hints=Hints("count", 0.4, META)).features


def test_each_feature_holds_what_its_name_says(features):
    expected = {
        "slope 0.5 to 1": np.arcsinh(10 * -0.1) / 2,
        "slope 1.5 to 2": np.arcsinh(10 * -0.2) / 2,
        "slope 2 to 3": np.arcsinh(10 * -0.3) / 2,
        "slope 3 to 4": np.arcsinh(10 * -0.4) / 2,
        "relative slope 4 to 5": np.arcsinh(-0.5 / features.scales.uncertainty),
        "relative wobble": 0,
        "highest": np.arcsinh(10 * np.log(ENERGY[0] / 0.1)) / 2,
        "lowest": 0,
        "peak": 0,
        "range of sizes": np.log(64) - 3,
        "recent points": 0,
        "has no errors": 0,
        "is paired": 1,
        "family count": 1,
        "family rank": 0,
        "last share": -0.3,
        "rows": np.log(2) / 2,
        "run: skill": np.log(0.25),
        "run: classes": np.log(2),
        "run: is regression": 0,
        "run: fall 1": np.arcsinh(10 * np.log(1.1)),
        "run: fall 3": np.arcsinh(10 * np.log(17 / 13)),
        "run: scatter share": 4 * 0.2 - 1,
        "run: fall of the scatter 2": 4 * np.log(1.5) - 1.2,
        "run: fall of the scatter 3": 4 * np.log(2) - 1.2,
        "run: training share": 2 * 0.6 - 1,
        "run: change of the training share 1": 5 * -0.1,
        "run: change of the training share 2": 5 * -0.2,
        "run: has training errors": 1,
    }
    assert {name: features.values[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    assert features.scales.slope == pytest.approx(-0.15)
    assert features.scales.error_slope == pytest.approx(np.log(10 / 13) / np.log(4))
    assert features.scales.floor == pytest.approx(np.log(0.6) / 2)


def test_what_a_run_does_not_know_is_zero():
    values = Forecaster(N, ENERGY).features.values
    assert {value for name, value in values.items() if name.startswith("run: ")} == {0}


def test_the_networks_read_the_features_by_name(features):
    networks = load_networks()
    assert sorted(networks.inputs) == sorted(features.values)
    backwards = dict(reversed(features.values.items()))
    assert networks.coefficients(backwards) == networks.coefficients(features.values)
    misnamed = replace(networks, inputs=[*networks.inputs[1::-1], *networks.inputs[2:]])
    swapped = features.values | {networks.inputs[0]: 1.0, networks.inputs[1]: -1.0}
    assert misnamed.coefficients(swapped) != pytest.approx(networks.coefficients(swapped))


def test_the_ensemble_is_the_mean_of_its_networks_one_by_one(features):
    networks = load_networks()
    inputs = np.array([features.values[name] for name in networks.inputs])
    by_network = []
    for k in range(len(networks.linear)):
        hidden = inputs
        for weights, biases in zip(networks.weights[:2], networks.biases[:2], strict=True):
            hidden = hidden @ weights[k] + biases[k, 0]
            hidden = hidden / (1 + np.exp(-2 * hidden))
        output = hidden @ networks.weights[2][k] + networks.biases[2][k, 0]
        by_network.append(Coefficients(*(inputs @ networks.linear[k] + output)))
    for name, value in networks.coefficients(features.values)._asdict().items():
        values = np.array([getattr(coefficients, name) for coefficients in by_network])
        assert value == pytest.approx(np.mean(abs(values) if name in UNSIGNED else values))


def test_with_no_coefficients_the_trend_stays():
    assert np.ravel(corrected(TREND, T, Coefficients(), ROUGH)) == pytest.approx(TREND)


@pytest.mark.parametrize("name", [name for name in Coefficients._fields if "below" in name])
def test_a_coefficient_of_the_lower_side_widens_only_that(name):
    value, below, above = corrected(TREND, 2 * T, Coefficients(**{name: 1.0}), ROUGH)
    assert (value, above) == (TREND.value, TREND.above)
    assert below > TREND.below


@pytest.mark.parametrize("name", [name for name in Coefficients._fields if "above" in name])
def test_a_coefficient_of_the_upper_side_widens_only_that(name):
    value, below, above = corrected(TREND, 2 * T, Coefficients(**{name: 1.0}), ROUGH)
    assert (value, below) == (TREND.value, TREND.below)
    assert above > TREND.above


def test_the_sides_of_the_interval_reach_the_forecast_the_right_way_round():
    networks = load_networks()

    def forecast_with(**coefficients):
        constant = replace(
            networks,
            linear=0 * networks.linear,
            weights=[0 * weights for weights in networks.weights],
            biases=[*networks.biases[:2], np.array([[Coefficients(**coefficients)]])],
        )
        covariance = np.diag((0.02 * ENERGY) ** 2)
        return Forecaster(N, ENERGY, covariance, networks=constant).forecast(8000)

    plain = forecast_with()
    wider_below = forecast_with(log_below=1.0)
    assert wider_below.low < plain.low
    assert wider_below.high == pytest.approx(plain.high)
    assert forecast_with(stretch=0.5).energy < plain.energy
