"""Reads a pipeline file, and the Compare Datasets node's JSON that its `parameters` key may name."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tieout.engine.arguments import merged_with_node
from tieout.errors import BadInput
from tieout.pipeline.spec.model import PipelineSpec


def load_pipeline(path: Path) -> PipelineSpec:
    settings = _read(path)
    if "name" in settings:
        raise BadInput(f"{path}: a pipeline's name is its file's name. Remove the \"name\" key.")
    return PipelineSpec.parse(with_node_parameters(settings, path.parent) | {"name": path.stem}, str(path))


def with_node_parameters(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with `compare.parameters` replaced by the options of that node. The table's own keys win."""
    if not isinstance(settings.get("compare"), Mapping):
        return dict(settings)
    table = dict(settings["compare"])
    node = table.pop("parameters", None)
    return {**settings, "compare": merged_with_node(table, folder / node if isinstance(node, str | Path) else node)}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise BadInput(f"{path}: cannot be parsed: {error}. Fix the syntax there.") from None
