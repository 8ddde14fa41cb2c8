"""Collect the measurements of a run, and end it with the report."""

import pytest

from benchmarks import chart, hardware
from benchmarks.report import Report

REPORT = Report()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "headline: a workload of the README's chart")
    hardware.level_the_field()


@pytest.fixture
def report() -> Report:
    return REPORT


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if not (REPORT.times or REPORT.memory or REPORT.start_up or REPORT.figures or "skipped" in terminalreporter.stats):
        return
    outcomes = terminalreporter.stats
    gaps = [f"{test.head_line}: {test.longrepr[2]}" for test in outcomes.get("skipped", [])]
    gaps += [f"{test.head_line}: Failed" for test in outcomes.get("failed", []) + outcomes.get("error", [])]
    text = REPORT.markdown(gaps)

    path = config.rootpath / "build" / "benchmarks.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    terminalreporter.section(f"ours beside the peers, also in {path.relative_to(config.rootpath)}")
    terminalreporter.write(text)
    if chart.draw(REPORT, config.rootpath / "docs" / "speed.svg"):
        terminalreporter.write_line("Drew docs/speed.svg.")
