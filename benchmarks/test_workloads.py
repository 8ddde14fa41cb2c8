"""Time every contender on every workload, and weigh ours. A wrong answer fails; a missed target does not."""

import math
import platform
import time
from functools import lru_cache

import pytest

from benchmarks.chart import HEADLINES
from benchmarks.isolation import answer_and_seconds, isolated, peak_bytes, seconds
from benchmarks.registry import WORKLOADS
from benchmarks.report import Memory
from benchmarks.requirements import require
from benchmarks.workload import OURS


class Clock:
    """pytest-benchmark's timer. It moves only by the times measured inside the contenders' processes."""

    now = 0.0

    def read(self):
        return self.now

    def replay(self, times):
        self.now += next(times)


CLOCK = Clock()


def once_is_enough(first, fastest_peer):
    """A peer's checked call is its time if it is very long, or so far behind that no repeat could make it lead."""
    return first > 5 or first > max(0.5, 2 * fastest_peer)


def enough(times, fastest_peer):
    """Three rounds, and more to fill a second; two if they are long; one for a slow call far behind."""
    n_rounds, total = len(times), sum(times)
    if n_rounds == 1:
        return total > max(1, 1.5 * fastest_peer)
    return total > 6 or (n_rounds >= 3 and total > 1) or n_rounds == 30


@lru_cache(maxsize=1)
def build(problem):
    """Build a problem once for all its contenders, which run one after another."""
    return problem()


@lru_cache(maxsize=1)
def peer_answers(problem):
    """The checked answers to the problem in hand, each with its accuracy."""
    return []


def check(workload, contender, problem, answer):
    workload.check(problem, answer, contender.accuracy)
    if workload.agreement and contender.name == OURS:
        for peer_answer, accuracy in peer_answers(problem):
            workload.agreement(problem, answer, peer_answer, accuracy)
    elif workload.agreement:
        peer_answers(problem).append((answer, contender.accuracy))


@pytest.mark.benchmark(timer=CLOCK.read)
@pytest.mark.parametrize(
    ("workload", "contender"),
    [
        pytest.param(
            w, c, id=f"{w.name}-{c.name.replace(' ', '-')}", marks=[pytest.mark.headline] * (w.name in HEADLINES)
        )
        for w in WORKLOADS
        for c in w.contenders
    ],
)
def test_speed(workload, contender, benchmark, report):
    require(contender.package)
    problem = build(workload.problem)
    fastest_peer = min(report.peer_times(workload).values(), default=math.inf)
    with isolated(workload, contender, problem) as run:
        answer, first = run(answer_and_seconds)
        check(workload, contender, problem, answer)
        time.sleep(0.2)  # The check's own BLAS and OpenMP threads spin for a while.
        if contender.name != OURS and once_is_enough(first, fastest_peer):
            times = [first]
        else:
            times = []  # The checked call was the warm-up.
            while not enough(times, fastest_peer):
                times.append(run(seconds))
    report.times[workload.name][contender.name] = min(times)
    benchmark.group = workload.name
    benchmark.pedantic(CLOCK.replay, (iter(times),), rounds=len(times))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs Linux and glibc")
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_memory(workload, report):
    problem = build(workload.problem)
    (contender,) = (each for each in workload.contenders if each.name == OURS)
    with isolated(workload, contender, problem) as run:
        peak = run(peak_bytes)
    report.memory[workload.name] = Memory(peak, workload.memory_limit and workload.memory_limit(problem))
