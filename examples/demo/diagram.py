"""`python -m examples.demo.diagram` draws the demo's synthesized state machine. It needs Graphviz."""

import json
import subprocess
from pathlib import Path

from emulator.environment import isolate
from emulator.template import Deployment
from examples.demo.stack import demo_template

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "state-machine.svg"
_LOOKS = {
    "Task": 'fillcolor="#dbeafe"',
    "Choice": 'fillcolor="#fef3c7"',
    "Wait": 'fillcolor="#ede9fe"',
    "Succeed": 'fillcolor="#dcfce7"',
    "Fail": 'fillcolor="#fee2e2"',
}
_PREAMBLE = """
graph [bgcolor=white, pad=0.2, nodesep=0.55, ranksep=0.22, fontname=Helvetica, fontsize=11, newrank=true]
node [shape=box, style="rounded,filled", color="#94a3b8", height=0.32, margin="0.15,0.03"]
node [fontname=Helvetica, fontsize=12]
edge [color="#64748b", fontcolor="#475569", fontname=Helvetica, fontsize=10, arrowsize=0.6]
"""


def demo_definition():
    return Deployment(demo_template()).one("AWS::StepFunctions::StateMachine").definition


def transitions(definition):
    """Yield each transition as (from, to, label). A Parallel state is replaced by the states of its branches."""
    states = definition["States"]
    for name, state in states.items():
        branches = state.get("Branches", [])
        for branch in branches:
            yield from transitions(branch)
        ends = [end for branch in branches for end, it in branch["States"].items() if it["Type"] == "Succeed"]
        ways = [(state.get("Next") or state.get("Default"), "")]
        ways += [(rule["Next"], _condition(rule)) for rule in state.get("Choices", [])]
        ways += {catch["Next"]: _failure(catch) for catch in state.get("Catch", [])}.items()
        for target, label in ways:
            if target:
                starts = [branch["StartAt"] for branch in states[target].get("Branches", [])]
                yield from ((source, to, label) for source in ends or [name] for to in starts or [target])


def _condition(rule):
    return rule.get("StringEquals") or rule["Variable"].rpartition(".")[2]


def _failure(catch):
    return "fails" if catch["ErrorEquals"] == ["States.ALL"] else "out of time\nor memory"


def _nodes(definition):
    for name, state in definition["States"].items():
        if state["Type"] == "Parallel":
            yield f'subgraph {json.dumps(f"cluster {name}")} {{ label="For each check, in parallel"; labeljust=r'
            yield 'style="rounded,dashed"; color="#94a3b8"; fontcolor="#475569"'
            for branch in state["Branches"]:
                yield from _nodes(branch)
            yield "}"
        else:
            yield f"{json.dumps(name)} [{_LOOKS[state['Type']]}]"


def _edges(definition):
    """Yield Graphviz edges that draw the path to a release straight down, and every other state to the side of it."""
    ways = list(transitions(definition))
    aside = {target for _, target, label in ways if label}
    placed = set()
    for source, target, label in ways:
        pair = f"{json.dumps(source)} -> {json.dumps(target)}"
        if label and target not in placed:
            placed.add(target)
            yield f"{{ rank=same; {pair} [label={json.dumps(label)}] }}"
        elif label:  # An ending with two ways in is drawn twice, so that no lines cross.
            again, kind = json.dumps(f"{target} "), definition["States"][target]["Type"]
            yield f"{again} [{_LOOKS[kind]}]; {json.dumps(source)} -> {again} [label={json.dumps(label)}]"
        elif source in aside:
            yield f"{pair} [constraint=false]"
        else:
            yield f"{json.dumps(source)} [group=main]; {json.dumps(target)} [group=main]; {pair} [weight=100]"


def main():
    isolate()
    definition = demo_definition()
    graph = "\n".join(['digraph "State machine" {', _PREAMBLE, *_nodes(definition), *_edges(definition), "}"])
    svg = subprocess.check_output(["dot", "-Tsvg"], input=graph, encoding="utf-8")
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    PICTURE.write_text(svg[svg.index("<svg") :])


if __name__ == "__main__":
    main()
