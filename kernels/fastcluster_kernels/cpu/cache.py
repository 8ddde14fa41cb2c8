"""The disk cache of compiled kernels.

Numba's own cache misses edits to a callee in another file, fails where nothing is writable, and
shares an index between writers. Here each compiled variant is one file, replaced atomically and
stamped with a digest of the whole engine's source.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from . import host

_ENGINE = Path(__file__).parent
_SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))).digest()


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "fastcluster-nb")]
    return [_ENGINE / "__pycache__", Path(user_cache_dir("fastcluster-nb", appauthor=False))]


def _stamp(payload: bytes) -> bytes:
    return hashlib.sha256(_SOURCE + payload).digest()


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for a Numba dispatcher's cache."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
        target = codegen.magic_tuple(), host.VECTOR_BYTES, host.REGISTERS, host.BYTE_PRODUCTS
        options = numba.config.BOUNDSCHECK, numba.config.OPT
        key = repr((str(_ENGINE), versions, target, options, signature))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"
        return [folder / name for folder in _folders()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context.codegen()):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                stamp, payload = content[:32], content[32:]
                if stamp == _stamp(payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, "a kernel may not hold addresses of this process"
        payload = serialize.dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_stamp(payload) + payload)
                os.replace(draft, path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
