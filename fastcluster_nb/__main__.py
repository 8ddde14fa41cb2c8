"""``python -m fastcluster_nb`` is the ``fastcluster-nb`` command."""

from fastcluster_nb.cli import main

if __name__ == "__main__":
    main()
