import pytest

from tests.support.files import write as write
from tieout.comparison import options


@pytest.fixture
def tiny_budgets(monkeypatch):
    """Values of `memory` with which a batch has from one row to a few dozen, and most batches spill."""
    monkeypatch.setattr(options, "_LEAST_MEMORY", 1)
    return (1, 20_000, 100_000)
