"""DIANA as Kaufman and Rousseeuw state it, on a matrix, with every sum taken afresh."""

import numpy as np

TIE = 1e-13


def first_greatest(values, scale):
    return np.flatnonzero(values >= values.max() - TIE * scale)[0]


def split(D, members):
    totals = D[np.ix_(members, members)].sum(axis=1)
    rest, scale = list(members), totals.max() / len(members)
    splinter = [rest.pop(first_greatest(totals, totals.max()))]
    while len(rest) > 1:
        gains = D[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1) - D[np.ix_(rest, splinter)].mean(axis=1)
        if gains.max() <= TIE * scale:
            break
        splinter.append(rest.pop(first_greatest(gains, scale)))
    return rest, sorted(splinter)


def cophenetic(D):
    """For each pair, the diameter of the last cluster that holds both."""
    found, pending = np.zeros_like(D), [list(range(len(D)))]
    while pending:
        members = pending.pop()
        found[np.ix_(members, members)] = D[np.ix_(members, members)].max()
        pending += split(D, members) if len(members) > 1 else []
    return found
