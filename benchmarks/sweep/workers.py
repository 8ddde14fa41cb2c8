"""A process for each library, which is stopped between its turns so that its spinning threads slow no other."""

import copy
import multiprocessing
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from benchmarks.sweep.cases import Case
from benchmarks.sweep.families import workload
from benchmarks.workload import Call, Problem


class Turn:
    """What a worker does for one case."""

    call: Call
    last: Any

    def prepare(self, case: Case, name: str, problem: Problem) -> None:
        (contender,) = (each for each in workload(case).contenders if each.name == name)
        self.call = contender.prepare(copy.deepcopy(problem))  # Unpickled arrays lack NumPy's huge pages.

    def seconds(self) -> float:
        self.last = None
        start = time.perf_counter()
        self.last = self.call()
        return time.perf_counter() - start

    def rounds(self, budget: float) -> float:
        """The best of as many calls as fit the budget: at least one, and at most twenty."""
        times = [self.seconds()]
        while sum(times) < budget and len(times) < 20:
            times.append(self.seconds())
        return min(times)

    def answer(self) -> Any:
        return self.last

    def forget(self) -> None:
        vars(self).clear()


def serve(connection: Connection) -> None:
    warnings.simplefilter("ignore")
    turn = Turn()
    while True:
        step, arguments = connection.recv()
        try:
            connection.send((step(turn, *arguments), None))
        except Exception as error:
            connection.send((None, f"{type(error).__name__}: {error}"))


class Worker:
    """Runs the steps of a `Turn`. A step that fails raises `RuntimeError`, and one that overruns `TimeoutError`."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])  # The server only imports: it has started no thread pool.
        self.connection, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs,))
        process.start()
        theirs.close()
        self.process = psutil.Process(process.pid)

    def run(self, step: Callable[..., Any], *arguments: Any, limit: float | None = None) -> Any:
        self.connection.send((step, arguments))
        if not self.connection.poll(limit):
            raise TimeoutError
        result, error = self.connection.recv()
        if error:
            raise RuntimeError(error)
        return result

    def close(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
