"""An estimator's parameters as options: names and defaults from its signature, types from its annotations, and help
from its docstring."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from inspect import Parameter, getdoc, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from typer import BadParameter, Option

from fastcluster_kernels import METRICS
from fastcluster_nb.cli.algorithms import ALGORITHMS, Algorithm

# The command line sets these itself, and has no use for those that shape only Python's attributes or calls.
WITHHELD = re.compile(r"verbose|random_state|n_jobs|categorical|warm_start|kernel_params|(compute|store)_\w+")
FOR_PYTHON = re.compile(r"(?i)\ban array|a function|connectivity|\w_`")  # marks a sentence that help can do without
METHODS = ("elbow", "silhouette", "davies_bouldin", "bic")  # `select_k`'s, which is slow to import
TYPED_AS = {bool: "true|false", int: "N", float: "NUMBER", dict: "JSON", str: "TEXT"}  # in the order they are tried


def options_of(algorithm: Algorithm) -> Iterator[Parameter]:
    """An option for each parameter that can be typed and has an effect, and those that the algorithm's input needs."""
    estimator = algorithm.estimator
    count = count_of(estimator)
    if is_classifier(estimator()):
        target = Option(metavar="COLUMN", help="The column of known classes.")
        yield Parameter("target", Parameter.KEYWORD_ONLY, annotation=Annotated[str, target])
    if count:
        default = signature(estimator).parameters[count].default
        about = f"The number of clusters, or a range such as 2:12 to choose it from.  [default: {default}]"
        yield _optional(count, str, "-k", flag(count), metavar="N|A:B", help=about)
        yield _optional("choose_by", str, metavar="|".join(METHODS), help="How to choose from a range of k.")
    for name, parameter in signature(estimator).parameters.items():
        kinds, (form, about) = _kinds(estimator, name) - {NoneType}, _described(estimator, name)
        if WITHHELD.fullmatch(name) or name == count or not kinds or re.match("Ha(s|ve) no effect", about):
            continue
        about += "" if parameter.default is None else f"  [default: {parameter.default}]"
        if kinds == {bool}:
            yield _optional(name, bool, f"{flag(name)}/{flag('no_' + name)}", help=about)
        else:
            yield _optional(name, str, flag(name), metavar=_metavar(kinds, form), help=about)
    if algorithm.reads == "both":
        yield _optional("categorical", list[str], metavar="A,B", help="Take these numeric columns as categories too.")
    if algorithm.reads != "numbers":
        yield _optional("keep_missing", bool, "--keep-missing", help="Count a blank as one more category.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def count_of(estimator: Any) -> str | None:
    """The parameter that `-k` sets."""
    return next((name for name in ("n_clusters", "n_components") if name in signature(estimator).parameters), None)


def parsed(estimator: Any, name: str, text: str | bool) -> Any:
    """The value that an option's text stands for. Whether it is in range is for the estimator to say."""
    kinds = _kinds(estimator, name)
    if isinstance(text, bool):
        return text
    if text.lower() == "none" and NoneType in kinds:
        return None
    if bool in kinds and text.lower() in ("true", "false"):
        return text.lower() == "true"
    # A whole number stays one where a float would do, since a count and a share can mean different things.
    attempts: list[tuple[type, Any]] = [(int, int), (float, int), (float, float), (dict, json.loads), (str, str)]
    for kind, convert in attempts:
        with suppress(ValueError):
            if kind in kinds and (kind is not dict or text.lstrip().startswith("{")):
                return convert(text)
    words = {int: "a whole number", float: "a number", dict: 'a JSON object, such as {"p": 3}', NoneType: "none"}
    expected = " or ".join(word for kind, word in words.items() if kind in kinds)
    raise BadParameter(f"{text!r} is not {expected}.", param_hint=f"'{flag(name)}'")


def counts(text: str) -> int | range | None:
    """What `-k` asks for. A range includes both ends."""
    if text.lower() == "none":
        return None
    if found := re.fullmatch(r"(\d+)(?::(\d+)(?::([1-9]\d*))?)?", text.strip()):
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
        if 1 <= first <= last:
            return range(first, last + 1, step) if first < last else first
    raise BadParameter(f"{text!r} is neither a count of at least 1 nor a range such as 2:12.", param_hint="'-k'")


def _optional(name: str, kind: Any, *flags: str, **details: Any) -> Parameter:
    """Its default is None, so that the estimator's own applies."""
    annotation = Annotated[kind | None, Option(*flags, show_default=False, **details)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _kinds(estimator: Any, name: str) -> set[type]:
    """The plain types that a parameter takes."""
    hint = get_type_hints(estimator.__init__).get(name)
    members: set[Any] = set(get_args(hint)) if get_origin(hint) in (Union, UnionType) else {hint}
    if members >= (of_arrays := set(get_args(ArrayLike))):  # NumPy counts `str` among them.
        members -= of_arrays
    members.add(type(signature(estimator).parameters[name].default))
    return {get_origin(member) or member for member in members} & {*TYPED_AS, NoneType}


def _described(estimator: Any, name: str) -> tuple[str, str]:
    """The type and the description of a parameter in a numpydoc docstring, following any "As in `Other`"."""
    section = (getdoc(estimator) or "").partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    for names, form, body in re.findall(r"^(\w[\w, ]*?)(?: : (.*))?$((?:\n +.*)*)", section, re.MULTILINE):
        if name in names.split(", "):
            about = " ".join(body.split())
            if found := re.match(r"As in `(\w+)`(; .*)?", about):
                other = next(each for each in ALGORITHMS.values() if each.home.endswith(f".{found[1]}"))
                other_form, other_about = _described(other.estimator, name)
                return form or other_form, other_about.removesuffix(".") + found[2] if found[2] else other_about
            return form, _for_the_shell(about, estimator)
    return "", ""


def _for_the_shell(about: str, estimator: Any) -> str:
    about = " ".join(sentence for sentence in re.split(r"(?<=\.) ", about) if not FOR_PYTHON.search(sentence))
    about = about.replace("`fastcluster_kernels.METRICS`", ", ".join(METRICS))
    flags = {name: flag(name) for name in signature(estimator).parameters}
    return re.sub(r"`([^`]*)`", lambda found: flags.get(found[1], found[1]), about)


def _metavar(kinds: set[type], form: str) -> str:
    words = re.findall(r'"([^"]+)"', form.partition(", default")[0])
    return "|".join(
        [typed for kind, typed in TYPED_AS.items() if kind in kinds and not (kind is str and words)] + words
    )
