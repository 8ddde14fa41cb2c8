"""Running a command, and reading what it said."""

import json
import shlex
from typing import Any

import pytest
from typer.testing import CliRunner, Result

from fastcluster_nb.cli.commands import app


def invoke(command: str | list[str]) -> Result:
    arguments = shlex.split(command) if isinstance(command, str) else command
    return CliRunner().invoke(app, arguments, prog_name="fastcluster-nb", catch_exceptions=False)


def report(command: str) -> dict[str, Any]:
    result = invoke(f"{command} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def said(result: Result, name: str) -> str:
    """The rest of the summary's first line that starts with `name`."""
    assert result.exit_code == 0, result.stderr
    line = next(line for line in result.stdout.splitlines() if line.startswith(name + "  "))
    return " ".join(line.removeprefix(name).split())


def error(result: Result) -> str:
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


def misuse(result: Result) -> str:
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr.splitlines()[-1]


def assert_alike(found: Any, expected: Any) -> None:
    """Of two summaries. Sums that are taken in parts round otherwise."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_alike(list(found.values()), list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-7) if isinstance(expected, float) else expected)
