from collections.abc import Callable
from pathlib import Path

import pytest
from typer.testing import Result

from tests.cli.outcomes import invoke


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def kmeans() -> Callable[..., Result]:
    """Run the command for two clusters. `text`, if given, is first saved as the input."""

    def run(*options: str, text: str | bytes | None = None, source: str = "in.csv") -> Result:
        if text is not None:
            Path(source).write_bytes(text.encode() if isinstance(text, str) else text)
        return invoke(["kmeans", source, "-k", "2", *options])

    return run
