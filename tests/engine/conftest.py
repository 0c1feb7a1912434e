from pathlib import Path

import pytest

from tests.support.files import write as write
from tieout.comparison.options import CompareOptions
from tieout.engine.read.pinning import pin
from tieout.engine.task import Side, Task
from tieout.formats.options import ReadOptions


@pytest.fixture
def make_task(tmp_path):
    """Sides are paths, tables or lists. `memory` may be far smaller than a user can ask for."""

    def make(a, b, *, memory=None, output_format="jsonl", seconds_left=None, progress=None, **options):
        sides = (Side("rows", table=it) if not isinstance(it, Path) else pin(str(it), ReadOptions()) for it in (a, b))
        parsed = CompareOptions.parse({"key": "k"} | options).model_copy(update={"memory": memory})
        return Task(*sides, parsed, str(tmp_path / "out"), output_format, progress, seconds_left)

    return make
