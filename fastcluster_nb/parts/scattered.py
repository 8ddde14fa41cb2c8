"""The chunks of a Dask collection as parts. Each result is one graph, for whichever scheduler is in force."""

import copy
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Self
from uuid import uuid4

import cloudpickle
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.task_spec import DataNode, Task, TaskRef

from fastcluster_kernels import config_context
from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import is_lazy
from fastcluster_kernels.placement import like, on_device

from .exchange import exchange
from .parts import Parts

_FAN_IN = 16
_INLINE = 1 << 21  # Bytes, of all the copies of a function.


class Scattered(Parts):
    """A part is an expression over the keys of a graph, so a chain of mapped functions is one task."""

    is_local = False

    def __init__(self, X: Any) -> None:
        self.source, self._get = X, get_scheduler(collections=[X])
        X = X.data if hasattr(type(X), "variable") else X  # An xarray DataArray.
        if isinstance(X, da.Array):
            if np.isnan(X.shape[1:]).any():
                raise ValueError("The Dask array's width is unknown: call its compute_chunk_sizes() first.")
            X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if max(X.numblocks[1:], default=1) > 1 else X
            chunks, sizes, self.example = X.to_delayed().ravel(), X.chunks[0], np.ones((1, *X.shape[1:]), X.dtype)
        elif hasattr(type(X), "divisions"):
            from dask.dataframe.utils import make_meta, meta_nonempty

            # Full optimisation may join partitions, and results would no longer line up with the frame's.
            chunks = X.simplify().to_delayed(optimize_graph=False)
            sizes, self.example = [np.nan] * len(chunks), meta_nonempty(make_meta(X)).iloc[:1]
        else:
            raise TypeError(f"Expected a Dask array or data frame, got a {type(X).__name__}.")
        self._graph, self._nodes = dict(chunks[0].dask), [TaskRef(chunk.key) for chunk in chunks]
        self._sizes, self._meta = np.array(sizes, np.float64), X._meta
        self.places = np.arange(len(chunks))  # Which chunks of the source these are.
        # Optimising drops a graph's futures, which must live as long as any lazy result that reads them.
        self._graph |= {key: value for key, value in X.__dask_graph__().items() if _is_future(value)}

    @property
    def sizes(self) -> Array:
        """Unknown sizes are counted on the values, which must then have an entry per row."""
        if np.isnan(self._sizes).any():
            self._sizes = np.array(self.mapped(_length).gathered(), np.float64)
        return self._sizes.astype(np.int64)

    @property
    def is_settled(self) -> bool:
        """Whether a cluster holds these very values."""
        return all(isinstance(node, TaskRef) and _is_future(self._graph.get(node.key)) for node in self._nodes)

    def mapped(self, function: Callable[..., Any], *others: Self) -> Self:
        graph = dict(self._graph)
        for other in others:
            graph |= other._graph
        code: Any = cloudpickle.dumps(function, protocol=4)  # In band, so that arrays arrive aligned and writable.
        if len(code) * len(self._nodes) > _INLINE:  # With a key of its own it goes to each worker once, a step later.
            key = _name("function")
            graph[key], code = DataNode(key, code), TaskRef(key)
        columns = zip(self._nodes, *(other._nodes for other in others), strict=True)
        return self._with([Task(None, _call, code, *nodes) for nodes in columns], graph)

    def only(self, indices: Iterable[int]) -> Self:
        chosen = list(indices)
        parts = self._with([self._nodes[index] for index in chosen], self._graph)
        parts._sizes, parts.places = self._sizes[chosen], self.places[chosen]
        return parts

    def among(self, whole: Self, filler: Any) -> Self:
        """Undo `only`: a value for every chunk of the source."""
        nodes = dict(zip(self.places.tolist(), self._nodes, strict=True))
        return whole._with([nodes.get(place, DataNode(None, filler)) for place in whole.places.tolist()], self._graph)

    def resized(self, sizes: Sequence[float]) -> Self:
        """For values that no longer have an entry per row of the source."""
        parts = copy.copy(self)
        parts._sizes = np.array(sizes, np.float64)
        return parts

    def exchanged(self, n: int) -> Self:
        """From values that are {part: message}, n new parts: the messages for each, in the order of their senders."""
        nodes, graph = exchange(_name("exchange"), self._nodes, n)
        parts = self._with(nodes, self._graph | graph)
        parts._sizes, parts.places = np.full(n, np.nan), np.arange(n)
        return parts

    def given(self, values: Sequence[Any]) -> Self:
        return self._with([DataNode(None, value) for value in values], {})

    def beside(self, values: Any) -> Self:
        if not is_lazy(values):
            self.check_length(len(values))
            return self.given(np.split(np.asarray(values), self.starts[1:]))
        array = values.to_dask_array() if hasattr(values, "divisions") else values
        array = array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array
        self.check_length(array.shape[0])
        other = Scattered(array.rechunk({0: tuple(self.sizes.tolist())}))
        return self._with(other._nodes, other._graph)

    def held(self) -> Self:
        keys, graph = self._keyed("held")
        if self.has_cluster:
            graph = dict(zip(keys, self._get(graph, keys, sync=False), strict=True))
        else:
            graph = {key: DataNode(key, value) for key, value in zip(keys, self._get(graph, keys), strict=True)}
        return self._with([TaskRef(key) for key in keys], graph)

    def settled(self) -> Self:
        return self.held() if self.has_cluster and not self.is_settled else self

    def balanced(self) -> Self:
        if not self.is_settled or on_device(self._meta):  # Another worker may have no GPU.
            return self
        # This waits for the values. Dask's `wait` needs a default client, and within a task it blocks the worker.
        self.mapped(id).gathered()
        client, graph, nodes = self._get.__self__, dict(self._graph), list(self._nodes)
        holders = client.who_has(futures := [graph[node.key] for node in nodes])
        homes = [next(iter(holders.get(future.key, ())), None) for future in futures]
        for part, worker in _moves(self.sizes, homes, client.nthreads()):
            name = _name("moved")
            graph[name] = client.submit(_same, futures[part], key=name, workers=[worker], allow_other_workers=True)
            nodes[part] = TaskRef(name)
        return self._with(nodes, graph)

    def slots(self, make: Callable[[], Any]) -> Self:
        return self.mapped(lambda _: make()).held() if self.has_cluster else super().slots(make)

    def reduced(self, merge: Callable[[Any, Any], Any]) -> Any:
        keys, graph = self._keyed("measure")
        while len(keys) > _FAN_IN:
            groups, name = [keys[first : first + _FAN_IN] for first in range(0, len(keys), _FAN_IN)], _name("merge")
            keys = [(name, number) for number in range(len(groups))]
            graph |= {
                key: Task(key, _merged, merge, *map(TaskRef, group)) for key, group in zip(keys, groups, strict=True)
            }
        return reduce(merge, self._get(graph, keys))

    def joined(self, example: Array) -> Any:
        keys, graph = self._keyed("rows", *[0] * (example.ndim - 1))
        heights = tuple(size if np.isnan(size) else int(size) for size in self._sizes.tolist())
        chunks = heights, *((width,) for width in example.shape[1:])
        return da.Array(graph, keys[0][0], chunks, meta=like(self._meta, example[:0]))

    @property
    def has_cluster(self) -> bool:
        return hasattr(getattr(self._get, "__self__", None), "scheduler")

    def _keyed(self, kind: str, *rest: int) -> tuple[list[Any], dict[Any, Any]]:
        """A key for each part's value, and a graph that has them."""
        name = _name(kind)
        keys = [(name, number, *rest) for number in range(len(self._nodes))]
        return keys, self._graph | {key: Task(key, _same, node) for key, node in zip(keys, self._nodes, strict=True)}

    def _with(self, nodes: list[Any], graph: dict[Any, Any]) -> Self:
        parts = copy.copy(self)
        parts._nodes, parts._graph = nodes, graph
        return parts


def _moves(sizes: Array, homes: list[Any], threads: dict[str, int]) -> Iterator[tuple[int, str]]:
    """Parts to move, and where to, so that no worker has more rows to a thread than it must."""
    share, loads, spare = sizes.sum() / max(sum(threads.values()), 1), dict.fromkeys(threads, 0.0), []
    for part, home in enumerate(homes):
        if home in loads and (not loads[home] or loads[home] + sizes[part] / threads[home] <= share):
            loads[home] += sizes[part] / threads[home]
        elif home in loads:
            spare.append(part)
    for part in sorted(spare, key=lambda part: -sizes[part]):
        worker = min(loads, key=lambda each: (loads[each] + sizes[part] / threads[each], each != homes[part]))
        loads[worker] += sizes[part] / threads[worker]
        if worker != homes[part]:
            yield part, worker


def _is_future(value: Any) -> bool:
    return isinstance(value, TaskRef) and hasattr(value, "client")


def _name(kind: str) -> str:
    return f"fastcluster_{kind}-{uuid4().hex}"


def _call(function: bytes, *values: Any) -> Any:
    """Dask counts a task as one thread. The backend is the worker's own."""
    with config_context(n_threads=1):
        return pickle.loads(function)(*values)


def _merged(merge: Callable[[Any, Any], Any], *values: Any) -> Any:
    with config_context(n_threads=1):
        return reduce(merge, values)


def _length(values: Any) -> int:
    return int(values.shape[0])


def _same(value: Any) -> Any:
    return value
