import numpy as np
import pytest
from numpy.linalg import norm

from voxgate_models.allowance_fit import Strangers, loss_and_gradient, starting_weights


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_agrees_with_finite_differences(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(60, 5))
    pairs = rng.integers(60, size=(2, 400))
    seen = Strangers(inputs, rng.random(60) < 0.7, pairs, rng.normal(-5, 3, 400))
    weights = 5 * starting_weights(5)
    step = 3e-5 * rng.normal(size=len(weights))
    above, below = (loss_and_gradient(weights + each, inputs, seen)[0] for each in (step, -step))
    gradient = loss_and_gradient(weights, inputs, seen)[1]
    assert (above - below) / 2 == pytest.approx(gradient @ step, abs=1e-6 * norm(gradient))
