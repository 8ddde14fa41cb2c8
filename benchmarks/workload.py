"""What a benchmark is made of: a problem, the libraries that solve it, and a check on their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from scipy.sparse import csr_array, issparse

from benchmarks.datasets import Array

Call = Callable[[], Any]


class Accuracy(Enum):
    """How close to the float64 reference an answer has to be."""

    EXACT = auto()  # Our contract.
    ROUNDED = auto()  # The same algorithm in float32 or in the dot-product form.
    APPROXIMATE = auto()  # A related algorithm, or one that picks its own start.


@dataclass(frozen=True, eq=False)
class Problem:
    """The input that every contender gets. `Y` holds the start, the centres or the second set of rows."""

    X: Array | csr_array
    Y: Array | None = None
    options: dict[str, Any] = field(default_factory=dict)
    weights: Array | None = None

    @property
    def metric(self) -> str:
        return self.options.get("metric", "euclidean")


class Contender(NamedTuple):
    """A library's way to solve a problem. `prepare` is not timed; the call that it returns is."""

    name: str
    package: str
    prepare: Callable[[Problem], Call]
    accuracy: Accuracy = Accuracy.ROUNDED


class Workload(NamedTuple):
    """One row of the report. `target` is the least that the fastest peer's time over ours should be.

    `agreement` compares our answer with that of each peer that ran before us, given the peer's accuracy.
    """

    name: str
    target: float
    problem: Callable[[], Problem]
    contenders: Sequence[Contender]
    check: Callable[[Problem, Any, Accuracy], None]
    memory_limit: Callable[[Problem], int] | None = None
    agreement: Callable[[Problem, Any, Any, Accuracy], None] | None = None


OURS = "fastcluster-nb"


def ours(prepare: Callable[[Problem], Call]) -> Contender:
    return Contender(OURS, "fastcluster_nb", prepare, Accuracy.EXACT)


def bind(task: Callable[[Any, Problem], Call], module: str, name: str, **fixed: Any) -> Callable[[Problem], Call]:
    """Put off the import until the contender's own process prepares its call."""
    return lambda problem: task(partial(getattr(import_module(module), name), **fixed), problem)


def lean(problem: Problem) -> int:
    """The bytes that a fit may use beyond its input: the input's size, 64 a row, and the centres."""
    X = problem.X
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if issparse(X) else X.nbytes
    return size + 64 * X.shape[0] + problem.options["n_clusters"] * X.shape[1] * X.dtype.itemsize
