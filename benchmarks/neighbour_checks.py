"""What a neighbour search must pass, on a sample of rows, before its time counts."""

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.checks import contract
from benchmarks.datasets import Array, Indices
from benchmarks.neighbours import Lists
from benchmarks.true_neighbours import true_neighbours
from benchmarks.workload import Accuracy, Problem


def some(rows: int | Indices, size: int = 500) -> Indices:
    return np.random.default_rng(0).permutation(rows)[:size]


def doubt(problem: Problem, accuracy: Accuracy) -> float:
    """How near to a radius, relatively, a distance must be for either verdict on it to pass."""
    return 1e-4 if accuracy is not Accuracy.EXACT and problem.X.dtype == np.float32 else 1e-12


def same_distances(problem: Problem, found: Array, true: Array, accuracy: Accuracy, scale: float) -> None:
    """The dot-product form leaves the peers an error in the square, which shows most at distance zero."""
    if accuracy is Accuracy.EXACT:
        assert_allclose(found, true, rtol=contract(problem))
    else:
        assert_allclose(found**2, true**2, rtol=0, atol=1e-3 * scale**2)


def knn(problem: Problem, answer: tuple[Indices, Array], accuracy: Accuracy) -> None:
    """The rows named are k different ones, nearest first, at the distances given."""
    indices, distances = answer
    truth, rows, k = true_neighbours(problem), some(len(problem.X)), problem.options["k"]
    true = truth.nearest(rows, k)
    named = np.array([truth.distances(row, indices[row]) for row in rows])
    assert np.diff(np.sort(indices)).all(), "a neighbour is listed twice"
    same_distances(problem, distances[rows], true, accuracy, true.mean())
    same_distances(problem, named, true, accuracy, true.mean())
    if accuracy is Accuracy.EXACT:
        assert_allclose(np.sort(named), true, rtol=1e-12)


def radius(problem: Problem, lists: Lists, accuracy: Accuracy) -> None:
    truth, rows, reach = true_neighbours(problem), some(len(problem.X)), problem.options["radius"]
    margin = reach * doubt(problem, accuracy)
    for row, (others, true) in zip(rows, truth.around(rows, reach), strict=True):
        indices, distances = lists.of(row)
        assert len(set(indices)) == len(indices), f"row {row} lists a neighbour twice"
        assert set(others[true <= reach - margin]) <= set(indices) <= set(others[true <= reach + margin]), f"row {row}"
        if distances is not None:
            same_distances(problem, distances, truth.distances(row, indices), accuracy, reach)
