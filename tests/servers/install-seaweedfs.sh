#!/bin/bash
# SeaweedFS from conda-forge, for its Iceberg REST catalog and the S3 server behind it.
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/seaweedfs/.installed" -nt "$0" ] && exit

rm -rf "$TOOLS/seaweedfs"
micromamba create --quiet --yes --prefix "$TOOLS/seaweedfs" --override-channels --channel conda-forge seaweedfs=4.18
touch "$TOOLS/seaweedfs/.installed"
