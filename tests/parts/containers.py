"""The same rows in each container that comes in parts."""

import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import zarr


def memmap(X, folder):
    np.save(folder / "rows.npy", X)
    return np.load(folder / "rows.npy", mmap_mode="r")


def in_zarr(X, folder):
    return zarr.create_array(folder / "rows.zarr", data=X, chunks=(300, 2))


def in_hdf5(X, folder):
    with h5py.File(folder / "rows.h5", "w") as file:
        file["rows"] = X
    return h5py.File(folder / "rows.h5")["rows"]


ON_DISK = {
    "memmap": memmap,
    "fortran": lambda X, folder: memmap(np.asfortranarray(X), folder),
    "zarr": in_zarr,
    "hdf5": in_hdf5,
}


def uneven(X):
    """With empty chunks at both ends and within, and a chunk of one row."""
    n = len(X)
    return da.from_array(X, chunks=((0, n // 2, 1, 0, n // 3, n - n // 2 - n // 3 - 1, 0), *X.shape[1:]))


def unknown(X):
    """Rows that a filter picked, so that Dask does not know the chunks' sizes."""
    is_kept = np.arange(2 * len(X)) % 2 == 0
    return da.from_array(X.repeat(2, axis=0), chunks=(len(X) // 2, *X.shape[1:]))[da.from_array(is_kept, len(X) // 2)]


def frame(X):
    return dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=3)


ON_DASK = {
    "uneven": uneven,
    "unknown": unknown,
    "tiles": lambda X: da.from_array(X, chunks=(len(X) // 10, 2)),
    "frame": frame,
}


def untouchable(shape):
    """A Dask array that fails if any of it is computed."""

    def fail(block):
        raise AssertionError("the collection was computed")

    return da.ones(shape, chunks=10).map_blocks(fail, meta=np.empty((0,) * len(shape)))
