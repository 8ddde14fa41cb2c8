"""What a run prints: the facts, then each cluster's size and column means."""

import numpy as np
import rich.box
import rich.table
from rich.console import Console

from fastcluster_nb.cli.features import Features
from fastcluster_nb.cli.messages import printable
from fastcluster_nb.cli.table import Array, Table

MAX_CLUSTERS = 16
MAX_COLUMNS = 20
NAME_WIDTH = 30


def show(title: str, table: Table, features: Features, labels: Array, facts: dict[str, str]) -> None:
    """Print the summary. `facts` are the algorithm's own lines."""
    console = Console(markup=False, emoji=False, highlight=False)
    names = [table.title(column) for column in features.used]
    sizes = np.bincount(labels)
    n_clusters = np.count_nonzero(sizes)

    lines = {
        "Rows": f"{table.n_rows:,}" + "".join(f" ({note})" for note in table.notes),
        "Columns": _listing(names),
        "Left out": _left_out(table, features),
        "Clusters": f"{n_clusters:,}",
    }
    grid = rich.table.Table.grid(rich.table.Column(style="dim"), rich.table.Column(overflow="fold"), padding=(0, 2))
    for name, text in (lines | facts).items():
        grid.add_row(name, printable(text))
    console.print(printable(title), style="bold")
    console.print(grid)

    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(n_clusters, MAX_CLUSTERS)])
    rows = [("Cluster", [str(cluster) for cluster in shown]), ("Size", [f"{n:,}" for n in sizes[shown]])]
    for name, values in zip(names[:MAX_COLUMNS], features.points.T, strict=False):
        means = np.bincount(labels, values)[shown] / sizes[shown]
        rows.append((printable(name), [number(mean) for mean in means]))
    _print_wrapped(console, rows)
    clusters = f"the {len(shown)} largest clusters" if n_clusters > len(shown) else "each cluster"
    columns = f"the first {MAX_COLUMNS} columns" if len(names) > MAX_COLUMNS else "each column"
    console.print(f"\nThe mean of {columns} in {clusters}.", style="dim")


def number(value: float) -> str:
    """Four significant digits, or every digit before the point."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:#.4g}"


def _listing(names: list[str]) -> str:
    more = f" and {len(names) - MAX_COLUMNS:,} more" if len(names) > MAX_COLUMNS else ""
    return ", ".join(names[:MAX_COLUMNS]) + more


def _left_out(table: Table, features: Features) -> str:
    groups: dict[str, list[str]] = {}
    for column, reason in sorted(features.left_out.items()):
        groups.setdefault(reason, []).append(table.title(column))
    return "; ".join(f"{_listing(names)} ({reason})" for reason, names in groups.items()) or "none"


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
