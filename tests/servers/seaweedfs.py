"""SeaweedFS on loopback: an S3 server that checks signatures, and an Iceberg REST catalog."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.servers.programs import free_ports, installed, running

KEYS = {"access_key_id": "tieout", "secret_access_key": "hush-hush"}
BUCKET = "lake"


@contextmanager
def seaweedfs(folder):
    """Gives the URLs of the catalog and of S3."""
    weed = installed("seaweedfs") / "bin/weed"
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip([*names, "s3.port.iceberg"], free_ports(9), strict=True))
    login = {"accessKey": KEYS["access_key_id"], "secretKey": KEYS["secret_access_key"]}
    identities = [{"name": "tieout", "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    settings = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": ".", "s3": "true", "s3.config": "s3.json", **ports}
    settings |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 8, "volume.max": 30}
    settings |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock", "volume.minFreeSpace": 0}
    command = [weed, "server", *(f"-{name}={value}" for name, value in settings.items())]
    master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
    create = f"s3tables.bucket -create -name {BUCKET} -account 000000000000"
    # It would take the tests' dummy keys for another login.
    options = {"cwd": folder, "env": {name: value for name, value in os.environ.items() if "AWS" not in name}}
    try:
        with running(command, ports["s3.port.iceberg"], folder / "log", **options):
            subprocess.run([weed, "shell", master], input=create, text=True, timeout=60, check=True, **options)
            yield tuple(f"http://127.0.0.1:{ports[name]}" for name in ("s3.port.iceberg", "s3.port"))
    finally:
        for part in ("master", "volume", "filer", "s3"):  # No setting moves these.
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)
