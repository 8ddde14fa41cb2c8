"""Every row's nearest rows, or those within a radius, in each library. Building the index is timed too."""

import math
from functools import partial
from typing import Any, NamedTuple

from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks.datasets import Array, Indices
from benchmarks.distances import faiss_arguments, from_faiss
from benchmarks.hardware import THREADS
from benchmarks.workload import Call, Contender, Problem, ours


class Lists(NamedTuple):
    """Neighbourhoods as the library returns them: a list for each row, or flat and cut by `indptr`."""

    indptr: Indices | None
    indices: Any
    distances: Any

    def of(self, row: int) -> tuple[Indices, Array | None]:
        part = row if self.indptr is None else slice(self.indptr[row], self.indptr[row + 1])
        return self.indices[part], None if self.distances is None else self.distances[part]


def our_knn(problem: Problem) -> Call:
    from fastcluster_kernels import knn

    return partial(knn, problem.X, **problem.options)


def our_radius(problem: Problem) -> Call:
    from fastcluster_kernels import radius_neighbors

    return lambda: Lists(*radius_neighbors(problem.X, **problem.options))


def power(problem: Problem) -> float:
    return {"manhattan": 1, "chebyshev": math.inf}.get(problem.metric) or problem.options.get("p", 2)


def sklearn_index(problem: Problem) -> NearestNeighbors:
    return NearestNeighbors(metric=problem.metric, p=power(problem), n_jobs=THREADS).fit(problem.X)


def sklearn_knn(problem: Problem) -> Call:
    return lambda: sklearn_index(problem).kneighbors(problem.X, problem.options["k"])[::-1]


def sklearn_radius(problem: Problem) -> Call:
    return lambda: Lists(None, *sklearn_index(problem).radius_neighbors(problem.X, problem.options["radius"])[::-1])


def scipy_knn(problem: Problem) -> Call:
    return lambda: KDTree(problem.X).query(problem.X, problem.options["k"], p=power(problem), workers=THREADS)[::-1]


def scipy_radius(problem: Problem) -> Call:
    """This query is spared the distances: it has no way to return them."""
    X, radius = problem.X, problem.options["radius"]
    return lambda: Lists(
        None, KDTree(X).query_ball_point(X, radius, power(problem), workers=THREADS, return_sorted=False), None
    )


def scipy_dual_tree(problem: Problem) -> Call:
    """One thread, but no Python lists, which in few dimensions cost more than the search."""

    def search() -> Lists:
        tree = KDTree(problem.X)
        graph = tree.sparse_distance_matrix(
            tree, problem.options["radius"], power(problem), output_type="coo_matrix"
        ).tocsr()
        return Lists(graph.indptr, graph.indices, graph.data)

    return search


def faiss_index(problem: Problem) -> tuple[Any, Array]:
    """A flat index of the rows, and the rows as its queries."""
    import faiss

    arguments = faiss_arguments(Problem(problem.X, problem.X, problem.options))
    index = faiss.IndexFlat(problem.X.shape[1], arguments["metric"])
    index.metric_arg = arguments["metric_arg"]
    index.add(arguments["xb"])
    return index, arguments["xq"]


def faiss_knn(problem: Problem) -> Call:
    def search() -> tuple[Indices, Array]:
        index, queries = faiss_index(problem)
        scores, indices = index.search(queries, problem.options["k"])
        return indices, from_faiss(problem, scores)

    return search


def faiss_radius(problem: Problem) -> Call:
    radius = problem.options["radius"]
    limit = {"cosine": 1 - radius, "euclidean": radius**2, "minkowski": radius ** power(problem)}.get(
        problem.metric, radius
    )

    def search() -> Lists:
        index, queries = faiss_index(problem)
        indptr, scores, indices = index.range_search(queries, limit)
        return Lists(indptr, indices, from_faiss(problem, scores))

    return search


KNN = [
    ours(our_knn),
    Contender("faiss", "faiss", faiss_knn),
    Contender("scipy", "scipy", scipy_knn),
    Contender("scikit-learn", "sklearn", sklearn_knn),
]
RADIUS = [
    ours(our_radius),
    Contender("faiss", "faiss", faiss_radius),
    Contender("scipy dual tree", "scipy", scipy_dual_tree),
    Contender("scipy", "scipy", scipy_radius),
    Contender("scikit-learn", "sklearn", sklearn_radius),
]
