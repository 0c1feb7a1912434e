"""Synthesizes the pipeline that the demo runs and the diagram shows."""

from pathlib import Path

from emulator.template import new_stack, synthesize

PIPELINE_FILE = Path(__file__).with_name("prices.toml")


def demo_template():
    from tieout_cdk import Pipeline

    stack = new_stack("demo")
    Pipeline.from_file(stack, "prices", PIPELINE_FILE)
    return synthesize(stack)
