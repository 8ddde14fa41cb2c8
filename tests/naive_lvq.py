"""The rules of LVQ written out in float64, one row at a time."""

import numpy as np
from scipy.special import expit


def lvq(method, X, y, start, rate, epochs=1, *, falling=True, window=0.3, epsilon=0.1, steepness=10):
    """The prototypes after taking the rows in turn, `epochs` times."""
    X, W, labels = np.array(X, np.float64), np.array(start[0], np.float64), np.asarray(start[1])
    own_rates, n_steps = np.full(len(W), rate), epochs * len(X)
    for step in range(n_steps):
        x, is_right = X[step % len(X)], labels == y[step % len(X)]
        alpha = rate * (n_steps - step) / n_steps if falling else rate
        squared = ((W - x) ** 2).cumsum(axis=1)[:, -1]
        ranking, signs, shares = np.argsort(squared, kind="stable"), np.where(is_right, 1, -1), {}
        a, b = ranking[:2]
        if method == "lvq1":
            shares = {a: signs[a] * alpha}
        elif method == "olvq1":
            shares = {a: signs[a] * own_rates[a]}
            own_rates[a] = min(rate, own_rates[a] / (1 + shares[a]))
        elif method == "glvq":
            a, b = ranking[is_right[ranking]][0], ranking[~is_right[ranking]][0]
            if both := squared[a] + squared[b]:
                loss = expit(steepness * (squared[a] - squared[b]) / both)
                gain = alpha * 4 * loss * (1 - loss)
                shares = {a: gain * squared[b] / both, b: -gain * squared[a] / both}
        elif is_right[a] != is_right[b]:
            if squared[b] and squared[a] / squared[b] > (1 - window) / (1 + window):
                shares = {a: signs[a] * alpha, b: signs[b] * alpha}
        elif method == "lvq3" and is_right[a]:
            shares = {a: epsilon * alpha, b: epsilon * alpha}
        for c, share in shares.items():
            W[c] += share * (x - W[c])
    return W
