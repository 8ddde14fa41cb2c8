"""``--scheduler``: a Dask cluster, whose workers read the file and hold its rows."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from fastcluster_kernels import config_context
from fastcluster_kernels.arrays import Array
from fastcluster_nb.cli.database import connect
from fastcluster_nb.cli.table import Stretch, Table

PATIENCE = 10  # Seconds, for the scheduler to answer.

Read = Callable[[Table], tuple[Array, Array]]
"""Gives a part's points, and which of its rows they are."""


@contextmanager
def connected(address: str | None, path: Path) -> Iterator[Any]:
    """A client that runs all Dask's work meanwhile. None if there is no address."""
    if address is None:
        yield None
        return
    if not path.is_dir() and path.suffix.lower() not in (".parquet", ".npy"):
        raise ValueError(
            f"Workers cannot read {path.name} in parts. "
            "--scheduler takes a .parquet or .npy file, or a folder of Parquet."
        )
    try:
        import dask.array
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install the extra fastcluster-nb[dask].") from error

    advice = "Give the address that `dask scheduler` prints, such as tcp://host:8786."
    if not address.strip():
        raise ValueError(f"--scheduler is empty. {advice}")
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ValueError(f"No Dask scheduler answers at {address} ({error}). {advice}") from error
    # The summary sends each part its labels, which Dask would warn of.
    settings = {"scheduler": client.get, "distributed.admin.large-graph-warning-threshold": "1 PB"}
    with client, client.as_current(), dask.config.set(settings):
        try:
            yield client
        except KilledWorker as error:
            raise ValueError("Workers died again and again on one part. Their logs say why: often memory.") from error
        except CancelledError as error:
            raise ValueError(f"The scheduler at {address} went away, or cancelled the work.") from error


def read_on(client: Any, table: Table, read: Read) -> tuple[Any, list[Array]]:
    """The points as a Dask array that the workers hold, and each part's mask of rows."""
    import dask.array as da

    files = {path: path.stat().st_size for path in table.files}
    _check_workers(client, files)
    parts = client.map(_read, table.stretches, read=read, pure=False)
    # In order, so that an error is that of the first bad row.
    outlines = [outline.result() for outline in client.map(_outline, parts)]
    chunks = [
        da.from_delayed(points, (int(rows.sum()), empty.shape[1]), meta=empty)
        for points, (empty, rows) in zip(client.map(itemgetter(0), parts), outlines, strict=True)
    ]
    return client.persist(da.concatenate(chunks)), [rows for _, rows in outlines]


def _check_workers(client: Any, files: dict[Path, int]) -> None:
    try:
        unseen = client.run(_first_unseen, files)
    except ImportError as error:
        raise ValueError(f"A worker needs this version of fastcluster-nb installed: {error}.") from error
    if not unseen:
        warnings.warn("The scheduler has no workers yet. The work starts when one joins.", stacklevel=1)
    for worker, path in unseen.items():
        if path:
            raise ValueError(
                f"The worker at {worker} does not see {path} as this machine does. "
                "Put the input on a file system that all the workers have under the same path."
            )


def _first_unseen(files: dict[Path, int]) -> Path | None:
    return next((path for path, size in files.items() if not path.is_file() or path.stat().st_size != size), None)


def _read(stretch: Stretch, read: Read) -> tuple[Array, Array]:
    """Points that are a view of a memory map are copied: the worker is to hold them, and count them."""
    with config_context(n_threads=1):
        points, rows = read(stretch(connect()))
    return points if points.flags.writeable and points.flags.c_contiguous else points.copy(), rows


def _outline(part: tuple[Array, Array]) -> tuple[Array, Array]:
    return part[0][:0], part[1]
