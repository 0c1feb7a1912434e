"""A script: probes the checks of the given pipeline files as if no extra were installed, and prints the answers."""

import json
import os
import re
import sys
from datetime import UTC, datetime
from importlib.metadata import packages_distributions, requires
from pathlib import Path


def refuse_the_network(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        raise SystemExit(f"A source went to the network before it imported its client: {arguments}")


def hide_the_extras():
    optional = {re.match(r"[\w-]+", line)[0] for line in requires("tieout") if "extra ==" in line}
    for module, distributions in packages_distributions().items():
        if any(name.lower().replace("_", "-") in optional for name in distributions):
            sys.modules[module] = None


def main():
    sys.addaudithook(refuse_the_network)
    hide_the_extras()
    from tieout.checks.poll import probe_once
    from tieout.pipeline.spec.file import load_pipeline

    keys = ("user", "password", "token", "access_key_id", "access_key_secret", "secret_access_key")
    os.environ["LOGIN"] = json.dumps(dict.fromkeys(keys, "example"))
    now = datetime.now(UTC)
    for pipeline in map(load_pipeline, map(Path, sys.argv[1:])):
        for check in pipeline.check:
            source = pipeline.source_of(check).model_copy(update={"secret": "env:LOGIN"})
            if source.extra:
                answer = probe_once(check, source, scheduled_time=now, now=now, last_released=None)
                print(json.dumps([source.extra, answer.kind, answer.note]))


if __name__ == "__main__":
    main()
