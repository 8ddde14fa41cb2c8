import pytest

from fastcluster_kernels.hierarchies import Survivors
from fastcluster_nb.hierarchical import matrices


@pytest.fixture(params=["small", "large"])
def path(request, monkeypatch):
    """Runs a test twice: as it is, and with small input taking the paths that large input does."""
    if request.param == "large":
        monkeypatch.setattr(Survivors, "worth_a_pass", lambda self, n_searches: n_searches > 12)
        monkeypatch.setattr(Survivors, "suit_a_matrix", lambda self: len(self) < 5)
        monkeypatch.setattr(matrices, "_WORTH_LISTING", 18)
        monkeypatch.setattr(matrices, "_WORTH_SHRINKING", 18)
        monkeypatch.setattr(matrices, "_WORTH_FINDING_TWINS", 2)
