"""The results of a sweep: their file, and their ranking."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.sweep.cases import Case

SLACK = 1e-3  # A call may be this many seconds slower than its peer.
LONG = 1e-2  # Where the peer takes longer, the target applies.


class Result(NamedTuple):
    """`target` is the ratio that a long case should reach. `fault` says why our answer failed its check."""

    case: Case
    target: float
    seconds: float
    peer: str
    peer_seconds: float
    fault: str

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds if self.seconds > 0 else 0

    @property
    def is_lost(self) -> bool:
        return not self.seconds <= self.peer_seconds + SLACK

    @property
    def is_long(self) -> bool:
        return LONG < self.peer_seconds < math.inf

    @property
    def is_short(self) -> bool:
        return self.is_long and self.ratio < self.target

    def __str__(self) -> str:
        mark = "LOST" if self.is_lost else "short" if self.is_short else ""
        times = f"{1e3 * self.seconds:9.2f} {1e3 * self.peer_seconds:9.2f}"
        return f"{self.case.number:5} {self.ratio:8.2f} {mark:5} {times}  {self.peer:19} {self.case}"


def append(path: Path, result: Result) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(result._asdict() | {"case": result.case._asdict()}), file=file)


def read(path: Path) -> dict[Case, Result]:
    """The last result of each case."""
    records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    results = (Result(**record | {"case": Case(**record["case"])}) for record in records)
    return {result.case: result for result in results}


def ranking(results: Sequence[Result]) -> str:
    """The worst first, and then the two figures that a sweep is judged by."""
    ranked = sorted((each for each in results if each.peer), key=lambda each: each.ratio)
    long = [each for each in ranked if each.is_long]
    n_met = sum(not each.is_short for each in long)
    return "\n".join(
        [
            " case    ratio         ours ms   peer ms  fastest peer",
            *map(str, ranked),
            *(f"No peer could run case {each.case.number}, {each.case}" for each in results if not each.peer),
            *(f"Check failed in case {each.case.number}, {each.case}: {each.fault}" for each in results if each.fault),
            f"Over 1 ms slower than the fastest peer: {sum(each.is_lost for each in ranked)} of {len(ranked)} cases.",
            f"At 2× or better (parity for a matrix) where the peer takes over 10 ms: {n_met} of {len(long)} cases, "
            f"{n_met / max(1, len(long)):.0%}.",
        ]
    )
