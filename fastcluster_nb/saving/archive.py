"""Reading and writing the archive. docs/saving.md describes the format."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

import fastcluster_nb
from fastcluster_kernels.arrays import Array

from ..files import replacing
from .values import Decoder, Encoder

FORMAT, VERSION = "fastcluster-nb model", 1
_HEADER = "model.json"


def save(model: Any, path: str | os.PathLike[str], metadata: Any = None) -> None:
    """Write an estimator of this package to a file that every later release can `load`.

    `metadata` is any JSON value to keep beside it. A failure leaves an existing file as it was.
    """
    encoder = Encoder()
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": fastcluster_nb.__version__,
        "model": encoder.estimator(model),
        "metadata": metadata,
    }
    text = json.dumps(header, indent=1)
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for number, array in enumerate(encoder.arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote. A file that is damaged or inconsistent raises a `ValueError`."""
    return load_with_metadata(path)[0]


def load_with_metadata(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """As `load`, with the metadata that was saved beside the estimator."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except ImportError:
            raise
        except Exception as error:  # Damage can trip any parser in any way.
            cause = error if isinstance(error, ValueError) else f"it is no model file, or it is damaged ({error})."
            raise ValueError(f"Cannot load {path}: {cause}") from error


def _read(archive: zipfile.ZipFile) -> tuple[Any, Any]:
    header = json.loads(archive.read(_HEADER))
    if header["format"] != FORMAT:
        raise ValueError("it is no model file.")
    if header["version"] != VERSION:
        raise ValueError(
            f"its format, version {header['version']}, is newer than this release: upgrade fastcluster-nb."
        )

    def array(number: int) -> Array:
        with archive.open(f"{number:d}.npy") as member:
            found = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # The checksum is tested at the end.
        return found.astype(found.dtype.newbyteorder("="), order="C", copy=False)

    return Decoder(array).estimator(header["model"]), header["metadata"]
