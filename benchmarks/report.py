"""What was measured, set against the targets, as Markdown that also reads well in a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks import hardware
from benchmarks.registry import WORKLOADS
from benchmarks.workload import OURS, Accuracy, Workload


class Memory(NamedTuple):
    peak: int
    limit: int | None


class StartUp(NamedTuple):
    name: str
    seconds: float
    limit: float
    needless_compilations: int = 0


class Figure(NamedTuple):
    """A measurement that is no plain race against a peer."""

    name: str
    value: str
    target: str = ""
    is_met: bool | None = None


@dataclass
class Report:
    """Times are by workload, then by contender; only checked answers have one."""

    times: defaultdict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    memory: dict[str, Memory] = field(default_factory=dict)
    start_up: list[StartUp] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def peer_times(self, workload: Workload) -> dict[str, float]:
        times = self.times[workload.name]
        return {
            peer.name + (" (approximate)" if peer.accuracy is Accuracy.APPROXIMATE else ""): times[peer.name]
            for peer in workload.contenders
            if peer.name != OURS and peer.name in times
        }

    def speed_cells(self, workload: Workload) -> list[str]:
        our_time, peers = self.times[workload.name].get(OURS), self.peer_times(workload)
        peer = min(peers, key=peers.__getitem__, default="")
        cells = [duration(our_time) if our_time else "", peer, duration(peers[peer]) if peer else ""]
        if not (our_time and peer):
            return [*cells, "", f"{workload.target}×" if workload.target else "", ""]
        ratio = peers[peer] / our_time
        return [*cells, f"{ratio:.2f}×", f"{workload.target}×", verdict(ratio >= workload.target)]

    def memory_cells(self, workload: Workload) -> list[str]:
        if workload.name not in self.memory:
            return ["", "", ""]
        peak, limit = self.memory[workload.name]
        return [megabytes(peak), *([megabytes(limit), verdict(peak <= limit)] if limit else ["", ""])]

    def markdown(self, gaps: Sequence[str]) -> str:
        """`gaps` names what was skipped or failed: without one of its peers, a ratio may flatter us."""
        workloads = table(
            ["Workload", "Ours", "Fastest peer", "Its time", "Ratio", "Target", "Speed", "Peak", "Limit", "Memory"],
            [
                [workload.name, *self.speed_cells(workload), *self.memory_cells(workload)]
                for workload in WORKLOADS
                if self.times[workload.name] or workload.name in self.memory
            ],
        )
        start_up = table(["Start-up", "Time", "Limit", "Result"], [start_up_cells(row) for row in self.start_up])
        figures = table(
            ["Measurement", "Value", "Target", "Result"],
            [[*row[:3], "" if row.is_met is None else verdict(row.is_met)] for row in self.figures],
        )
        notes = "\n".join(f"- {note}" for note in [*hardware.describe(), *gaps])
        return "\n\n".join(filter(None, [workloads, start_up, figures, notes])) + "\n"


def start_up_cells(row: StartUp) -> list[str]:
    result = "MISSED: it compiled" if row.needless_compilations else verdict(row.seconds <= row.limit)
    return [row.name, duration(row.seconds), duration(row.limit), result]


def table(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
