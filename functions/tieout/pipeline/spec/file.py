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
    """The settings with each comparison's `parameters` replaced by the options of that node. Its own keys win."""

    def with_node(given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [with_node(table) for table in given]
        if not isinstance(given, Mapping):
            return given
        table = dict(given)
        node = table.pop("parameters", None)
        return merged_with_node(table, folder / node if isinstance(node, str | Path) else node)

    return {key: with_node(it) if key in ("compare", "compare_defaults") else it for key, it in settings.items()}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise BadInput(f"{path}: cannot be parsed: {error}. Fix the syntax there.") from None
