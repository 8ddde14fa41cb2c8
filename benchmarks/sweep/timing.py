"""Time one case: every peer, then ours, then the checks."""

import math
from collections import defaultdict
from typing import Any

from benchmarks.requirements import is_installed
from benchmarks.sweep.cases import Case
from benchmarks.sweep.families import workload
from benchmarks.sweep.ranking import Result
from benchmarks.sweep.workers import Turn, Worker
from benchmarks.workload import OURS, Accuracy, Contender, Problem

ROUNDS = 0.1  # Seconds of repeats after the first call.
COLD = 0.3  # What a first call may lose to starting threads.


class Timer:
    def __init__(self, cap: float) -> None:
        self.limit = 1 + 3 * cap
        self.workers: dict[str, Worker] = defaultdict(Worker)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    def turn(self, case: Case, contender: Contender, problem: Problem, best: float, tell: bool) -> tuple[float, Any]:
        """The contender's time and, if it should tell, its answer. One that is far behind `best` is not repeated."""
        worker = self.workers[contender.package]
        worker.process.resume()
        try:
            worker.run(Turn.prepare, case, contender.name, problem)
            limit = None if contender.name == OURS else min(self.limit, 1 + 2 * best)  # Ours may be compiling.
            seconds = worker.run(Turn.seconds, limit=limit)
            if seconds < COLD + 1.5 * best:
                seconds = min(seconds, worker.run(Turn.rounds, ROUNDS))
            answer = worker.run(Turn.answer) if tell and seconds < best else None
            worker.run(Turn.forget)
        except TimeoutError, EOFError:
            self.workers.pop(contender.package).close()
            raise
        finally:
            if contender.package in self.workers:
                worker.process.suspend()
        return seconds, answer

    def compile(self, case: Case) -> None:
        posed = workload(case)
        worker = self.workers["fastcluster_nb"]
        worker.run(Turn.prepare, case, OURS, posed.problem())
        worker.run(Turn.seconds)

    def time(self, case: Case, earlier: Result | None = None) -> Result:
        """With an earlier result, its peer's time stands. A peer that overruns counts as taking the limit."""
        posed = workload(case)
        problem, (our,) = posed.problem(), (each for each in posed.contenders if each.name == OURS)
        peer, best, theirs = (earlier.peer, earlier.peer_seconds, None) if earlier else ("", math.inf, None)
        for contender in posed.contenders:
            if earlier or contender is our or not is_installed(contender.package):
                continue
            try:
                seconds, answer = self.turn(case, contender, problem, best, bool(posed.agreement))
            except TimeoutError:
                seconds, answer = self.limit, None
            except (RuntimeError, EOFError) as error:
                print(f"{contender.name} fails on case {case.number}: {str(error)[:100]}")
                continue
            if seconds < best:
                peer, best, theirs, accuracy = contender.name, seconds, answer, contender.accuracy

        seconds, fault = math.nan, ""
        try:
            seconds, answer = self.turn(case, our, problem, math.inf, True)
            posed.check(problem, answer, Accuracy.EXACT)
            if theirs is not None:
                posed.agreement(problem, answer, theirs, accuracy)
        except Exception as error:
            fault = " ".join(str(error).split())[:300] or type(error).__name__
        return Result(case, posed.target, seconds, peer, best, fault)
