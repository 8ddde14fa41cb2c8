"""DBSCAN on a Dask collection: overlapping regions are clustered apart, and joined where they share a core.

A region holds all rows within 2 eps of its box, so it can tell by itself which of those within eps are core.
"""

import operator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastcluster_kernels.arrays import Array
from fastcluster_kernels.dispatch import check_extremes, extremes_of
from fastcluster_kernels.inputs import check_coordinates, check_some_weight
from fastcluster_kernels.metrics import Metric
from fastcluster_kernels.placement import to_host
from fastcluster_kernels.points import Extremes

from ..parts.datasets import weights_beside
from ..progress import Report
from ..validation import float_rows
from .crowds import Chunk, thinned
from .regions import FAR, NEAR, OWN, Regions, Space

if TYPE_CHECKING:
    from ..parts.scattered import Scattered

LEAST_ROWS = 1 << 15
"""A smaller region would not pay for its tasks."""

ROOM = 1 << 28
"""The bytes that any worker is taken to have for a region."""

_REGIONS = (8, 512)  # There is about one for each chunk, within these bounds, or more if they would outgrow `ROOM`.
_SAMPLE_PER_REGION = 1024
_MOST_EXCESS = 4  # How many times their due a region may hold, or all together, where that is beyond `ROOM`.
_NO_ROW = np.iinfo(np.int64).max


class _Copies(NamedTuple):
    """Rows as a region gets them."""

    rows: Array
    numbers: Array
    zones: Array
    owners: Array
    weights: Array | None


class _Clustered(NamedTuple):
    """What a region keeps. Clusters have numbers of its own."""

    numbers: Array
    """Of its own rows."""
    clusters: Array
    """Of its own rows: -1 for those that are not core, which are `outskirts`."""
    outskirts: Array
    rim: Array
    """The cores that are in reach of the outskirts."""
    rim_clusters: Array
    first_rows: Array
    """Each cluster's first core among its own rows."""
    borrowed: dict[int, Array]
    """For each other region, (row number, cluster) of the cores that are its own."""


def stitched_regions(
    rows: Scattered, sample_weight: Any, metric: Metric, eps: float, min_samples: int, report: Report
) -> Scattered:
    """For each chunk, which rows are core, and their labels."""
    report("choosing regions", 0, 3)
    space, chunks, regions = _planned(rows, sample_weight, metric, eps, min_samples)
    report("clustering regions", 1, 3)
    copies = chunks.mapped(partial(_dealt, space, regions)).exchanged(len(regions.loads))
    clustered = copies.mapped(partial(_clustered, space, min_samples)).held()
    borrowed = clustered.mapped(_borrowed, clustered.given(range(len(regions.loads)))).exchanged(len(regions.loads))
    labels = _joined(*zip(*clustered.mapped(_links, borrowed).gathered(), strict=True))
    report("attaching borders", 2, 3)
    answers = clustered.mapped(partial(_labelled, space, rows.starts), clustered.given(labels))
    return chunks.mapped(_in_order, answers.exchanged(len(rows.sizes))).held()


def lazy_results(source: Scattered, found: Scattered, example: Array) -> tuple[Any, ...]:
    """The labels, and the cores' numbers, rows and labels. Rows are read from the source, so no copy of it is kept."""
    counts = found.mapped(lambda pair: np.count_nonzero(pair[0])).gathered()
    indices = found.mapped(lambda pair, first: first + np.flatnonzero(pair[0]), found.given(found.starts.tolist()))
    cores = source.only(found.places).mapped(partial(_cores, example.dtype), found)
    none = np.empty(0, np.intp)
    labels = found.mapped(operator.itemgetter(1)).among(source, none).joined(none)
    of_cores = [(indices, none), (cores, example), (found.mapped(lambda pair: pair[1][pair[0]]), none)]
    arrays = labels, *(values.resized(counts).joined(kind) for values, kind in of_cores)
    # They are on the workers' hosts, even if the source is on their GPUs.
    return tuple(each.map_blocks(to_host, meta=np.empty((0,) * each.ndim, each.dtype)) for each in arrays)


def _planned(
    rows: Scattered, sample_weight: Any, metric: Metric, eps: float, min_samples: int
) -> tuple[Space, Scattered, Regions]:
    """Check the data, thin its crowds, and choose regions from a sample."""
    (n, d), weights = rows.shape, list[Any]()
    room = ROOM / (16 * d + 64)  # In rows, with their copy in the tree and what is kept for each.
    due = min(max(n / np.clip(len(rows.sizes), *_REGIONS), LEAST_ROWS), room)
    rate = min(_SAMPLE_PER_REGION / due, room / n, 1)  # The sample too must fit.
    if sample_weight is not None:
        weights.append(weights_beside(rows, sample_weight, signed=True).settled())
    chunks = whole = rows.mapped(_chunk, rows.given(rows.starts.tolist()), *weights)
    first_look = chunks.mapped(partial(_first_look, metric, rate)).reduced(_Look.merged)
    check_some_weight(first_look.has_weight)
    check_extremes(first_look.extremes, metric, n * d)
    space, sample = Space(metric, eps, first_look.extremes), first_look.sample
    if n > due:
        chunks = thinned(chunks, space, sample, due * rate / 2, None if first_look.is_signed else min_samples)
    if chunks is not whole:
        sample = np.vstack(chunks.mapped(partial(_sample, rate)).gathered())
    regions = Regions.of(space.coordinates(sample), space.reach, 1.5 * due * rate)
    largest, total = regions.loads.max() / rate, regions.loads.sum() / rate
    if largest > max(room, _MOST_EXCESS * due) or total > max(room, _MOST_EXCESS * n):
        raise ValueError(
            f"DBSCAN on Dask cuts space into regions that overlap by 2 eps, but with eps={eps:g} and {d} features one "
            f"region would hold {min(largest / n, 1):.0%} of the rows, and all together {total / n:.1f} times as many "
            "as there are. Use fewer features or a smaller eps, round crowded rows so that they become duplicates, "
            "or pass X.compute() if it fits in memory."
        )
    return space, chunks, regions


class _Look(NamedTuple):
    extremes: Extremes
    has_weight: bool
    is_signed: bool
    sample: Array

    def merged(self, other: _Look) -> _Look:
        flags = self.has_weight or other.has_weight, self.is_signed or other.is_signed
        return _Look(self.extremes.merged(other.extremes), *flags, np.vstack([self.sample, other.sample]))


def _chunk(rows: Array, first_row: int, weights: Array | None = None) -> Chunk:
    return Chunk(to_host(rows), first_row + np.arange(len(rows)), weights)


def _first_look(metric: Metric, rate: float, chunk: Chunk) -> _Look:
    if metric.name == "haversine":
        check_coordinates(chunk.rows, "X")
    weights = np.ones(1) if chunk.weights is None else chunk.weights
    return _Look(extremes_of(chunk.rows), bool(weights.any()), bool(weights.min() < 0), _sample(rate, chunk))


def _sample(rate: float, chunk: Chunk) -> Array:
    random, n = np.random.default_rng(chunk.numbers[0]), len(chunk.rows)
    return chunk.rows[random.choice(n, random.binomial(n, rate), replace=False)]


def _dealt(space: Space, regions: Regions, chunk: Chunk) -> dict[int, _Copies]:
    members, owners = list(regions.members(space.coordinates(chunk.rows))), np.empty(len(chunk.rows), np.int32)
    for region, held, zones in members:
        owners[held[zones == OWN]] = region
    return {
        region: _Copies(
            chunk.rows.take(held, axis=0),
            chunk.numbers[held],
            zones,
            owners[held],
            None if chunk.weights is None else chunk.weights[held],
        )
        for region, held, zones in members
    }


def _clustered(space: Space, min_samples: int, shares: list[_Copies]) -> _Clustered:
    """The kernels' passes over one region. Which cluster a border takes has to wait for the clusters' final numbers."""
    *columns, weighings = zip(*shares, strict=True)
    rows, numbers, zones, owners = map(np.concatenate, columns)
    weights = None if weighings[0] is None else np.concatenate(weighings)
    around, is_own = space.indexed(rows), zones == OWN
    is_core = around.has_weight(space.eps, min_samples, weights) & (zones != FAR)
    clusters, is_outskirt = around.components(space.eps, is_core), is_own & ~is_core
    is_rim = is_core & (around.least_labels(space.eps, np.where(is_outskirt, 0, -1), is_core) == 0)
    first_rows = np.full(clusters.max() + 1, _NO_ROW)
    np.minimum.at(first_rows, clusters[is_own & is_core], numbers[is_own & is_core])
    near = np.flatnonzero(is_core & (zones == NEAR))
    pairs, lenders = np.array([numbers[near], clusters[near]]), owners[near]
    borrowed = {owner: pairs[:, lenders == owner] for owner in np.unique(lenders).tolist()}
    own = numbers[is_own], clusters[is_own].astype(np.int32)
    return _Clustered(*own, rows[is_outskirt], rows[is_rim], clusters[is_rim], first_rows, borrowed)


def _borrowed(region: _Clustered, number: int) -> dict[int, tuple[int, Array]]:
    return {owner: (number, pairs) for owner, pairs in region.borrowed.items()}


def _links(region: _Clustered, lent: list[tuple[int, Array]]) -> tuple[Array, Array]:
    """Its clusters' first rows, and each (cluster, other region, cluster there) that shares a core."""
    links = [np.empty((0, 3), np.int64)]
    for other, (numbers, theirs) in lent:
        ours = region.clusters[region.numbers.searchsorted(numbers)].astype(np.int64)
        pairs = np.unique((ours << 32 | theirs)[ours >= 0])  # Sums of weights may round differently there.
        links.append(np.column_stack([pairs >> 32, np.full(len(pairs), other), pairs & 0xFFFFFFFF]))
    return region.first_rows, np.vstack(links)


def _joined(first_rows: tuple[Array, ...], links: tuple[Array, ...]) -> list[Array]:
    """For each region, its clusters' labels: joined clusters are numbered in the order of their first cores."""
    *starts, n = bounds = np.cumsum([0, *map(len, first_rows)])
    ours, others, theirs = np.vstack(links).T
    edges = np.repeat(starts, [len(each) for each in links]) + ours, bounds[others] + theirs
    n_sets, sets = connected_components(coo_array((np.ones(len(ours), bool), edges), (n, n)), directed=False)
    firsts = np.full(n_sets, _NO_ROW)
    np.minimum.at(firsts, sets, np.concatenate(first_rows))
    return np.split(np.where(firsts == _NO_ROW, -1, np.sort(firsts).searchsorted(firsts))[sets], starts[1:])


def _labelled(space: Space, starts: Array, region: _Clustered, names: Array) -> dict[int, tuple[Array, Array, Array]]:
    """For each chunk, the numbers of its rows that the region owns, which are core, and their labels."""
    is_core, labels = region.clusters >= 0, np.append(names, -1)[region.clusters]
    if len(region.rim):
        around = space.indexed(region.rim, region.outskirts)
        labels[~is_core] = around.least_labels(space.eps, names[region.rim_clusters])
    ends = region.numbers.searchsorted(starts[1:])
    shares = zip(np.split(region.numbers, ends), np.split(is_core, ends), np.split(labels, ends), strict=True)
    return {chunk: share for chunk, share in enumerate(shares) if len(share[0])}


def _in_order(chunk: Chunk, shares: list[tuple[Array, Array, Array]]) -> tuple[Array, Array]:
    first, n = chunk.numbers[0], chunk.numbers[-1] + 1 - chunk.numbers[0]
    is_core, labels = np.empty(n, bool), np.empty(n, np.intp)
    for numbers, *answers in shares:
        is_core[numbers - first], labels[numbers - first] = answers
    rows = slice(None) if chunk.stand_ins is None else (chunk.numbers - first)[chunk.stand_ins]
    return is_core[rows], labels[rows]


def _cores(dtype: np.dtype[Any], rows: Any, found: tuple[Array, Array]) -> Array:
    return np.asarray(to_host(float_rows(rows))[found[0]], dtype)
