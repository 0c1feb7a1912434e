"""Runs a released commit, and writes what later versions are held to into releases/<commit>/.

    git worktree add ../released <commit>
    .venv/bin/python tests/compatibility/record.py ../released

The product and the emulator are imported from that checkout. Nothing in a release's folder is ever edited.
"""

import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(checkout):
    if _git(checkout, "status", "--porcelain", "--", "functions", "infra", "examples", "docs", "README.md"):
        sys.exit(f"{checkout} has changes that are not committed, so it is not a release.")
    folder = HERE / "releases" / _git(checkout, "rev-parse", "--short=7", "HEAD")
    if folder.exists():
        sys.exit(f"{folder} is already recorded.")
    sys.path[:1] = map(str, (checkout / "functions", checkout / "infra", checkout, HERE.parents[1]))
    recordings = dict(_record(checkout))
    folder.mkdir(parents=True)
    for name, value in recordings.items():
        (folder / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


def _record(checkout):
    from emulator.environment import isolate

    isolate()

    import tieout
    from emulator.cloud import Cloud
    from emulator.server import moto_server
    from tests.compatibility import stacks, stories, surface
    from tests.compatibility.home import Home

    assert Path(tieout.__file__).is_relative_to(checkout), f"tieout was imported from {tieout.__file__}"
    for name, describe in surface.SURFACES.items():
        yield name, describe()
    yield "pipeline-files", dict(_pipeline_files(checkout))
    machines = {name: stacks.machine_properties(stacks.template(name)) for name in ("pipeline", "own machine")}
    yield "definitions", {name: machine["DefinitionString"] for name, machine in machines.items()}

    logging.getLogger("werkzeug").disabled = True  # It would print each request to moto.
    with moto_server() as url:
        os.environ["AWS_ENDPOINT_URL"] = url

        def play(story):
            with Cloud(url) as cloud:
                return story(cloud, Home(cloud))

        yield "state", {story.__name__: play(story) for story in stories.LOCAL}
        yield "executions", {name: moment for story in stories.DEPLOYED for name, moment in play(story).items()}


def _pipeline_files(checkout):
    """The release's own pipeline files, and each whole one that its manual shows."""
    from tests.compatibility.command import tieout

    for path in sorted([*checkout.glob("examples/*/*.toml"), *checkout.glob("infra/pipelines/*.toml")]):
        yield str(path.relative_to(checkout)), path.read_text()
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.toml")
        for page in [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]:
            for number, text in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL), 1):
                sample.write_text(text)
                if tieout("validate", sample).status == 0:
                    yield f"{page.relative_to(checkout)} #{number}", text


def _git(checkout, *arguments):
    return subprocess.check_output(["git", "-C", checkout, *arguments], text=True).strip()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
