"""The ``fastcluster-nb`` command line."""

import gc

from fastcluster_nb.cli.commands import app


def main() -> None:
    """Run the command that ``sys.argv`` names."""
    # Imports make many lasting objects. Searching them for cycles, as they load and again at exit, is wasted time.
    gc.set_threshold(1_000_000)
    try:
        app(prog_name="fastcluster-nb")
    finally:
        gc.freeze()
