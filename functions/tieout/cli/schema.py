"""`tieout schema`: prints the JSON Schema of a pipeline file."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of a pipeline file, for an editor.

    Save it with `tieout schema > tieout.schema.json`, and start each pipeline file with the line
    `#:schema ./tieout.schema.json`.
    """
    from tieout.pipeline.spec.schema import pipeline_schema

    typer.echo(json.dumps(pipeline_schema(), indent=2))
