"""The README's chart: each headline workload's ratio to its fastest peer."""

from pathlib import Path

from benchmarks.registry import WORKLOADS
from benchmarks.report import Report
from benchmarks.workload import OURS

HEADLINES = {
    "defaults-fashion50-k100": "KMeans, all defaults, 70k × 50",
    "kmeans-pixels-k64": "k-means iterations, 2M × 3",
    "kmeans-blobs-k100": "k-means iterations, 1M × 32",
    "kmeans-uniform-k256": "k-means iterations, uniform 300k × 64",
    "kmeans-glosses-k1024": "k-means iterations, 100k × 384",
    "mixture-full-blobs8-k16": "GaussianMixture, 300k × 8",
    "kmedoids-fasterpam-fashion50-20k-k50": "KMedoids, 20k × 50",
    "kmodes-fit-flights-50k-k20": "KModes, 50k × 8",
    "lvq-lvq1-fashion50-k200": "LVQ, 70k × 50",
    "dbscan-cities": "DBSCAN, 235k × 2",
    "dbscan-fashion50": "DBSCAN, 70k × 50",
    "hdbscan-cities": "HDBSCAN, 235k × 2",
    "hdbscan-fashion50-20k": "HDBSCAN, 20k × 50",
    "optics-cities-10k": "OPTICS, 10k × 2",
    "meanshift-pixels-204k": "MeanShift, 204k × 3",
    "linkage-ward-blobs4-40k": "Ward linkage, 40k × 4",
    "linkage-single-walks-1M": "Single linkage, 1M × 3",
    "diana-blobs8-2k": "DIANA, 2k × 8",
    "birch-blobs8-300k": "Birch, 300k × 8",
    "spectral-neighbours-fashion50-30k-k10": "SpectralClustering, 30k × 50",
    "silhouette-fashion50-40k-k16": "Silhouette, 40k × 50",
}


def draw(report: Report, path: Path) -> bool:
    """Draws nothing, and returns False, unless the run has timed every headline."""
    workloads, bars = {workload.name: workload for workload in WORKLOADS}, []
    for name, title in HEADLINES.items():
        ours, peers = report.times[name].get(OURS), report.peer_times(workloads[name])
        if not (ours and peers):
            return False
        peer = min(peers, key=peers.__getitem__)
        bars.append((title, peers[peer] / ours, peer.removesuffix(" (approximate)")))

    from matplotlib import rc_context
    from matplotlib.figure import Figure

    titles, ratios, _ = zip(*bars, strict=True)
    ax = Figure(figsize=(8.5, 0.9 + 0.26 * len(bars)), layout="constrained").subplots()
    drawn = ax.barh(titles, [ratio - 1 for ratio in ratios], left=1, color="#2a6fb0")
    ax.bar_label(drawn, [f"{ratio:.{int(ratio < 10)}f}×  {peer}" for _, ratio, peer in bars], padding=4, fontsize=9)
    ax.axvline(2, color="0.6", linestyle=":", zorder=0)
    ax.set(xscale="log", xlim=(min(1, *ratios), 6 * max(ratios)), ylim=(len(bars) - 0.4, -0.6))
    ax.set_xlabel("The fastest peer's time over ours")
    ticks = [1, 2, 5, 10, 30, 100, 300]
    ax.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        ax.figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True
