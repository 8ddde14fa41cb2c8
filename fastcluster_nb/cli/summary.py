"""What a run prints: the facts, then each cluster's size and column means."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import rich.box
import rich.table
from rich.console import Console

from fastcluster_nb.cli.messages import printable

Report = dict[str, Any]

MAX_CLUSTERS = 16
MAX_COLUMNS = 20
NAME_WIDTH = 30
NAMES = {  # Any other key is its own name, with a capital and spaces.
    "n_clusters": "Clusters",
    "log_likelihood": "Log-likelihood",
    "davies_bouldin": "Davies-Bouldin",
    "calinski_harabasz": "Calinski-Harabasz",
    "sse": "SSE",
    "bic": "BIC",
    "elbow": "SSE",
    "adjusted_rand": "Adjusted Rand",
    "fowlkes_mallows": "Fowlkes-Mallows",
    "pair_jaccard": "Pair Jaccard",
    "normalized_mutual_info": "Normalized MI",
    "adjusted_mutual_info": "Adjusted MI",
    "fastcluster_nb_seconds": "fastcluster-nb",
    "scikit_learn_seconds": "scikit-learn",
    "speed_up": "Speed-up",
}
SAID_ELSEWHERE = {"algorithm", "notes", "n_features", "standardized", "clusters", "cluster_column", "remarks"}


def show(title: str, report: Report, as_json: bool) -> None:
    """Print a report. Its `remarks` hold words to put after some of its values."""
    report = _plain(report)
    if as_json:
        print(json.dumps(report, indent=2))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    grid = rich.table.Table.grid(rich.table.Column(style="dim"), rich.table.Column(overflow="fold"), padding=(0, 2))
    for name, text in _lines(report):
        grid.add_row(name, printable(text))
    console.print(printable(title), style="bold")
    console.print(grid)
    if selection := report.get("selection"):
        k_values, scores = zip(*((str(each["k"]), _text(each["score"])) for each in selection["scores"]), strict=True)
        _print_wrapped(console, [("k", list(k_values)), (_name(selection["method"]), list(scores))])
    if report.get("clusters"):
        _print_clusters(console, report)


def number(value: float) -> str:
    """Four significant digits, or every digit before the point."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:#.4g}"


def _plain(value: Any) -> Any:
    """Python's own types throughout. JSON has no infinity, so that becomes a word."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _name(key: str) -> str:
    return NAMES.get(key, key.replace("_", " ").capitalize())


def _text(value: Any) -> str:
    return number(value) if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)


def _lines(report: Report) -> Iterator[tuple[str, str]]:
    for key, value in report.items():
        match key:
            case _ if key in SAID_ELSEWHERE or (key in ("skipped", "noise") and not value):
                continue
            case "rows":
                text = f"{value:,}" + "".join(f" ({note})" for note in report["notes"])
            case "skipped":
                text = f"{value:,} with a missing value"
            case "columns":
                remarks = [f"{report['n_features']:,} features"] * (report["n_features"] != len(value))
                remarks += ["standardized"] * report["standardized"]
                text = _listing(value) + "".join(f" ({remark})" for remark in remarks)
            case "left_out":
                reasons = {why: [name for name in value if value[name] == why] for why in dict.fromkeys(value.values())}
                text = "; ".join(f"{_listing(names)} ({why})" for why, names in reasons.items()) or "none"
            case "selection":
                sample = f", on a sample of {value['sample_size']:,} rows" if value["sample_size"] else ""
                key, text = "chosen_k", f"{value['best_k']}, by {value['method']}{sample}"
            case "output":
                text = f"{value}, with the column {report['cluster_column']!r}"
            case _:
                words = [] if value is None else [_text(value) + " s" * key.endswith("_seconds")]
                remark = report.get("remarks", {}).get(key)
                text = "  ".join(words + ([f"({remark})" if words else remark] if remark else []))
        yield _name(key), text


def _listing(names: list[str]) -> str:
    more = f" and {len(names) - MAX_COLUMNS:,} more" if len(names) > MAX_COLUMNS else ""
    return ", ".join(names[:MAX_COLUMNS]) + more


def _print_clusters(console: Console, report: Report) -> None:
    clusters, has_noise = report["clusters"], bool(report["noise"])
    labels = [_cell(str(each["cluster"])) for each in clusters]
    rows = [("Cluster", [*labels[:-1], "noise"] if has_noise else labels)]
    rows.append(("Size", [_text(each["size"]) for each in clusters]))
    for name in clusters[0]["means"]:
        rows.append((printable(name), [_cell(_text(each["means"][name])) for each in clusters]))
    _print_wrapped(console, rows)

    has_text = any(isinstance(value, str) for value in clusters[0]["means"].values())
    what = "mean or commonest value" if has_text else "mean"
    columns = f"the first {MAX_COLUMNS} columns" if report["n_features"] > MAX_COLUMNS else "each column"
    which = f"the {MAX_CLUSTERS} largest clusters" if report["n_clusters"] > MAX_CLUSTERS else "each cluster"
    console.print(f"\nThe {what} of {columns} in {which}.", style="dim")


def _cell(text: str) -> str:
    text = printable(text)
    return text if len(text) <= NAME_WIDTH else text[: NAME_WIDTH - 3] + "..."


def _print_wrapped(console: Console, rows: list[tuple[str, list[str]]]) -> None:
    """Clusters go across, in as many blocks as it takes for no number to be cut short."""
    name_width = min(max(len(name) for name, _ in rows), NAME_WIDTH)
    cell_width = max(len(cell) for _, cells in rows for cell in cells) + 2
    across = max(1, (console.width - name_width) // cell_width)
    (corner, clusters), *body = rows
    for start in range(0, len(clusters), across):
        block = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        block.add_column(corner, max_width=name_width, overflow="fold")
        for cluster in clusters[start : start + across]:
            block.add_column(cluster, justify="right", no_wrap=True)
        for name, cells in body:
            block.add_row(name, *cells[start : start + across], style="cyan" if block.row_count == 0 else None)
        console.print()
        console.print(block)
