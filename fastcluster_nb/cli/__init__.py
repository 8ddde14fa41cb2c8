"""The ``fastcluster-nb`` command line."""

from fastcluster_nb.cli.commands import app


def main() -> None:
    """Run the command that ``sys.argv`` names."""
    app(prog_name="fastcluster-nb")
