"""Between Python values and JSON. What JSON lacks becomes an object of one key, its tag; arrays are kept aside."""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from importlib import import_module
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
from scipy import sparse

import fastcluster_nb
from fastcluster_kernels.arrays import Array
from fastcluster_kernels.placement import to_host

from .schemas import RECORDS, SCHEMAS, check_state

_PRIVATE_TO_SKLEARN = ("_metadata_request", "_skl_callbacks")
_GENERATORS = {name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")}


def _pandas() -> Any:
    return import_module("pandas")


# Values that a category can have, by the names of their types: how to take one apart, and how to build it again.
_SIMPLE: dict[str, tuple[Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "builtins.float": (lambda x: [repr(x)], float),
    "builtins.bytes": (lambda x: [x.hex()], bytes.fromhex),
    "decimal.Decimal": (lambda x: [str(x)], Decimal),
    "uuid.UUID": (lambda x: [str(x)], UUID),
    "datetime.date": (lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "datetime.time": (lambda x: [x.isoformat()], datetime.time.fromisoformat),
    "datetime.datetime": (lambda x: [x.isoformat()], datetime.datetime.fromisoformat),
    "datetime.timedelta": (lambda x: [x.days, x.seconds, x.microseconds], datetime.timedelta),
    "pandas.Timestamp": (lambda x: [x.isoformat()], lambda text: _pandas().Timestamp(text)),
    "pandas.Timedelta": (lambda x: [x.to_timedelta64()], lambda span: _pandas().Timedelta(span)),
    "pandas.Period": (lambda x: [x.ordinal, x.freqstr], lambda at, freq: _pandas().Period(ordinal=at, freq=freq)),
    "pandas.Interval": (lambda x: [x.left, x.right, x.closed], lambda *parts: _pandas().Interval(*parts)),
}


def _type_name(value: Any) -> str:
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def estimator(self, model: Any) -> dict[str, Any]:
        name = type(model).__name__
        if name not in SCHEMAS or type(model) is not getattr(fastcluster_nb, name):
            raise ValueError(f"Only fastcluster-nb's own estimators can be saved, not {_type_name(model)}.")
        parameters = model.get_params(deep=False)
        state = {
            key: value for key, value in model.__getstate__().items() if key not in (*parameters, *_PRIVATE_TO_SKLEARN)
        }
        check_state(name, state)  # Nothing is written that could not be loaded.
        return {"class": name, "parameters": self._fields(parameters), "state": self._fields(state)}

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for name, value in fields.items():
            try:
                encoded[name] = self._value(value)
            except TypeError as error:
                raise ValueError(f"A model file holds no code, and so cannot hold {name!r}: {error}") from None
        return encoded

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self._value(each) for each in value]
        if _type_name(value) in _SIMPLE:
            return {_type_name(value): self._value(_SIMPLE[_type_name(value)][0](value))}
        if isinstance(value, tuple):
            tags = [tag for tag, record in RECORDS.items() if record is kind]
            return {tags[0]: self._fields(value._asdict())} if tags else {"tuple": self._value(list(value))}  # type: ignore[attr-defined]
        if isinstance(value, dict):
            return {"dict": self._value([list(item) for item in value.items()])}
        if isinstance(value, np.random.RandomState) and value.get_state(legacy=False)["bit_generator"] in _GENERATORS:
            return {"random": self._value(value.get_state(legacy=False))}
        if sparse.issparse(value):
            rows = value.tocsr()
            return {"csr": self._value([rows.data, rows.indices, rows.indptr, rows.shape, sparse.isspmatrix(rows)])}
        if hasattr(value, "get_params"):
            return {"estimator": self.estimator(value)}
        if isinstance(value, PurePath | range):
            return self._value(list(value) if isinstance(value, range) else str(value))
        if not hasattr(value := to_host(value), "__array__"):
            raise TypeError(f"it has a value of type {_type_name(value)}.")
        array = np.asarray(value)
        if array.dtype.hasobject:
            return {"objects": self._value([array.shape, array.ravel().tolist()])}
        self.arrays.append(array)
        return {"scalar" if isinstance(value, np.generic) else "array": len(self.arrays) - 1}


class Decoder:
    def __init__(self, array: Callable[[int], Array]) -> None:
        self._array = array

    def estimator(self, encoded: dict[str, Any]) -> Any:
        if (name := encoded["class"]) not in SCHEMAS:
            raise ValueError(f"{name!r} is not an estimator of this release.")
        model = getattr(fastcluster_nb, name)(**self._fields(encoded["parameters"]))
        state = self._fields(encoded["state"])
        if taken := [key for key in state if hasattr(type(model), key) or key in vars(model)]:
            raise ValueError(f"{taken[0]!r} is not a fitted attribute.")
        check_state(name, state)
        vars(model).update(state)
        return model

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(value) for name, value in fields.items()}

    def _value(self, encoded: Any) -> Any:
        if not isinstance(encoded, dict):
            return [self._value(each) for each in encoded] if isinstance(encoded, list) else encoded
        ((tag, content),) = encoded.items()
        if tag in RECORDS:
            return RECORDS[tag](**self._fields(content))
        if tag in ("array", "scalar"):
            return self._array(content) if tag == "array" else self._array(content).reshape(())[()]
        if tag == "estimator":
            return self.estimator(content)
        parts = self._value(content)
        if tag in _SIMPLE:
            return _SIMPLE[tag][1](*parts)
        builders: dict[str, Any] = {"tuple": tuple, "dict": dict, "random": _random, "csr": _csr, "objects": _objects}
        return builders[tag](parts)


def _random(state: dict[str, Any]) -> np.random.RandomState:
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):  # NumPy checks neither.
        raise ValueError("a random state has an index out of range.")
    random = np.random.RandomState(_GENERATORS[state["bit_generator"]](0))
    random.set_state(state)
    return random


def _csr(parts: list[Any]) -> Any:
    *arrays, shape, is_matrix = parts
    rows = (sparse.csr_matrix if is_matrix else sparse.csr_array)(tuple(arrays), shape=shape)
    rows.check_format(full_check=True)
    return rows


def _objects(parts: list[Any]) -> Array:
    shape, values = parts
    return np.fromiter(values, object, len(values)).reshape(shape)
