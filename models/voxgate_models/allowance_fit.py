"""Fitting the allowance: the least that keeps strangers well under the threshold."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from voxgate_models.allowance import Allowance
from voxgate_models.arrays import Floats, Ints, Mask

_HIDDEN_UNITS, _WEIGHT_DECAY, _STEPS = 128, 0.03, 100
# A stranger starts to count this far under the threshold, since those above it are too few.
_MARGIN_NATS = 6
# What a nat of allowance costs, in strangers' nats past that margin.
_PRICE_IF_PLAIN, _PRICE_IF_DISTORTED = 10, 0.3


@dataclass(frozen=True, eq=False)
class Strangers:
    """Recordings, and trials between those of different voices at one distorting site."""

    descriptors: Floats  # [recordings, descriptors]
    distorted: Mask  # [recordings]
    pairs: Ints  # [2, trials]
    over: Floats  # [trials]: how far each ratio is above the threshold


def _softplus(values: Floats) -> Floats:
    return np.logaddexp(0, values)


def _layers(flat: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    rows = flat[:-1].astype("f4").reshape(-1, _HIDDEN_UNITS)
    return rows[:-2], rows[-2], rows[-1], flat[-1:].astype("f4")


def starting_weights(descriptors: int) -> Floats:
    return np.random.default_rng(0).normal(0, 0.03, (descriptors + 2) * _HIDDEN_UNITS + 1)


def loss_and_gradient(flat: Floats, inputs: Floats, seen: Strangers) -> tuple[float, Floats]:
    """The allowance's corner at 0 is rounded, so that it can rise from there."""
    hidden_weights, hidden_biases, weights, bias = _layers(flat)
    hidden = np.maximum(inputs @ hidden_weights + hidden_biases, 0)
    raw = 2 * (hidden @ weights + bias)
    nats = _softplus(raw) / 2
    first, second = seen.pairs
    lower = np.where(nats[first] < nats[second], first, second)
    excess = seen.over + _MARGIN_NATS - nats[lower]
    prices = np.where(seen.distorted, _PRICE_IF_DISTORTED, _PRICE_IF_PLAIN)
    loss = (_softplus(excess).sum() + prices @ nats) / len(nats)

    by_nats = (prices - np.bincount(lower, expit(excess), len(nats))) / len(nats)
    by_raw = (by_nats * expit(raw)).astype("f4")
    by_hidden = by_raw[:, None] * (hidden > 0)
    by_layers = inputs.T @ by_hidden * weights, by_hidden.sum(axis=0) * weights, by_raw @ hidden
    gradient = np.append(np.vstack(by_layers), by_raw.sum())
    return float(loss + _WEIGHT_DECAY * flat @ flat / 2), gradient + _WEIGHT_DECAY * flat


def fit_against(seen: Strangers) -> Allowance:
    mean, scale = seen.descriptors.mean(axis=0), 1 / seen.descriptors.std(axis=0).clip(min=1e-6)
    inputs = ((seen.descriptors - mean) * scale).astype("f4")
    start, limit = starting_weights(len(mean)), {"maxiter": _STEPS}
    found = minimize(loss_and_gradient, start, (inputs, seen), "L-BFGS-B", True, options=limit)
    hidden_weights, hidden_biases, weights, bias = _layers(found.x)
    hidden_weights = scale[:, None] * hidden_weights
    layers = hidden_weights, hidden_biases - mean @ hidden_weights, weights, bias
    return Allowance(*(each.astype("f4") for each in layers))
