"""Parts that pass through this process, each read while the one before it is worked on."""

import copy
import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial, reduce
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any, Self

import numpy as np

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.inputs import refuse_lazy
from fastcluster_kernels.placement import to_host

from .parts import Parts

Stream = Callable[[list[int]], Iterator[Any]]
"""Yields the values of the parts with these numbers."""


class Local(Parts):
    """`read(number)` gives the rows of a part. It is called on another thread, for one part at a time."""

    is_local = True

    def __init__(self, read: Callable[[int], Any], sizes: Sequence[int] | Array, example: Any, source: Any = None):
        self._stream: Stream = partial(_read_ahead, read)
        self._sizes, self.example, self.source = np.asarray(sizes, np.int64), example, source

    @property
    def sizes(self) -> Array:
        return self._sizes

    def __iter__(self) -> Iterator[Any]:
        return self._stream(list(range(len(self._sizes))))

    def mapped(self, function: Callable[..., Any], *others: Self) -> Self:
        streams = [parts._stream for parts in (self, *others)]
        return self._with(lambda numbers: map(function, *(stream(numbers) for stream in streams), strict=True))

    def only(self, indices: Iterable[int]) -> Self:
        chosen, stream = [int(index) for index in indices], self._stream
        parts = self._with(lambda numbers: stream([chosen[number] for number in numbers]))
        parts._sizes = self._sizes[chosen]
        return parts

    def given(self, values: Sequence[Any]) -> Self:
        return self._with(partial(map, values.__getitem__))

    def beside(self, values: Any) -> Self:
        refuse_lazy(values, "values")
        self.check_length(len(values))
        return self.given([values[first : first + size] for first, size in zip(self.starts, self._sizes, strict=True)])

    def held(self) -> Self:
        return self.given(list(self))

    def spooled(self) -> Self:
        try:
            return self._with(partial(_read_ahead, _Spool(self).read))
        except OSError:  # With no room for the file, each pass makes the values again.
            return self

    def reduced(self, merge: Callable[[Any, Any], Any]) -> Any:
        return reduce(merge, self)

    def joined(self, example: Array) -> Array:
        whole = np.empty((self._sizes.sum(), *example.shape[1:]), example.dtype)
        for first, values in zip(self.starts, self, strict=True):
            whole[first : first + len(values)] = to_host(values)
        return whole

    def _with(self, stream: Stream) -> Self:
        parts = copy.copy(self)
        parts._stream = stream
        return parts


class _Spool:
    """Values in a temporary file that has no name, and lasts as long as this does."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._file, self._lock, self._places = TemporaryFile(), Lock(), list[int]()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        for value in values:
            self._places.append(self._file.tell())
            pickle.dump(value, self._file, protocol=5)
        self._file.flush()

    def read(self, number: int) -> Any:
        with self._lock:
            self._file.seek(self._places[number])
            return pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again to write what a full disk refused.
        file.close()


def _read_ahead(read: Callable[[int], Any], numbers: list[int]) -> Iterator[Any]:
    with ThreadPoolExecutor(1, "fastcluster-reader") as reader:
        context, pending = copy_context(), []
        for number in numbers:
            pending.append(reader.submit(context.run, read, number))
            if len(pending) == 2:
                yield pending.pop(0).result()
        if pending:
            yield pending.pop().result()
