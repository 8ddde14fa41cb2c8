"""Writing a file so that it appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, with its suffix, that takes its place if the block succeeds."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it exists and is not a file.")
    try:
        folder = TemporaryDirectory(dir=target.parent, prefix=".fastcluster-nb-")
    except OSError as error:
        raise ValueError(f"Cannot write in the folder {target.parent}: {error.strerror}.") from error
    with folder:
        draft = Path(folder.name, "draft" + path.suffix.lower())
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
