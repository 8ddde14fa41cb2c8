"""scikit-learn's test modules, loaded from its wheel so that they import our names in place of its own.

Each module is a private copy with an `__import__` of its own. Nothing in scikit-learn is patched, so the
other tests can go on using it as a reference.
"""

import builtins
import importlib.util
import inspect
from collections.abc import MappingView
from types import CodeType, SimpleNamespace

import fastcluster_nb

CLUSTERING = {"sklearn.cluster": fastcluster_nb, "sklearn.mixture": fastcluster_nb}
INDICES = {"sklearn.metrics": fastcluster_nb.metrics, "sklearn.metrics.cluster": fastcluster_nb.metrics}


def load(name, swaps):
    """A copy of a module, in which `from theirs import x` gives `swaps[theirs].x` wherever we have an x."""

    def swapping_import(name, globals=None, locals=None, fromlist=(), level=0):
        theirs = builtins.__import__(name, globals, locals, fromlist, level)
        if not fromlist or name not in swaps:
            return theirs
        return SimpleNamespace(**{x: getattr(swaps[name] if x in swaps[name].__all__ else theirs, x) for x in fromlist})

    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    module.__builtins__ = vars(builtins) | {"__import__": swapping_import}
    spec.loader.exec_module(module)
    module.amg_loaded = True  # Their tests ask whether pyamg is installed. Our multigrid is always there.
    return module


def collected(name, swaps):
    """A class for pytest to collect, with those of a module's tests that can reach our code."""
    namespace = vars(load(name, swaps))
    tests = {key: test for key, test in namespace.items() if key.startswith("test_") and reaches_us(test, namespace)}
    return type(name, (), {key: staticmethod(test) for key, test in tests.items()})


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("fastcluster_nb")


def reaches_us(value, namespace):
    """Whether something of ours is among a test's parameters and globals, or those of the helpers that it names."""
    pending, seen = [value], {}
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen[id(value)] = value
        if is_ours(value):
            return True
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list | tuple | set | MappingView):
            pending += value
        elif isinstance(value, CodeType):
            pending += [*value.co_consts, *map(namespace.get, value.co_names)]
        elif inspect.isfunction(value) and value.__module__ == namespace["__name__"]:
            pending += [inspect.unwrap(value).__code__, *(mark.args for mark in getattr(value, "pytestmark", ()))]
    return False
