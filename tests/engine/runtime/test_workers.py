"""Running jobs on threads."""

from contextlib import closing
from unittest.mock import Mock

import pytest

from tieout.engine.runtime import workers


@pytest.mark.parametrize(("sizes", "releases"), [([500, 550, 600], 0), ([500, 550, 601], 1)])
def test_freed_memory_is_given_back_only_once_the_process_has_grown_too_much(monkeypatch, sizes, releases):
    pool = Mock()
    monkeypatch.setattr(workers, "resident_bytes", iter(sizes).__next__)
    monkeypatch.setattr(workers.pa, "default_memory_pool", lambda: pool)
    with closing(workers.Workers(1, growth=100)) as running:
        assert list(running.run([lambda: 1, lambda: 2])) == [1, 2]
    assert pool.release_unused.call_count == releases
