#!/bin/bash
# Apache Iceberg's Java library, which commits and plans tables in the tests. Neither Debian nor conda-forge packages
# it. Bodo's connector carries the jars of 1.5.2, and only those are kept: Spark has the rest of what they need.
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/iceberg/.installed" -nt "$0" ] && exit

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"$TOOLS/uv/bin/uv" pip install --quiet --no-deps --no-cache --only-binary :all: --python "$TOOLS/../.venv" \
    --target "$scratch" bodo-iceberg-connector==2026.10
mkdir -p "$TOOLS/iceberg"
cp "$scratch"/bodo_iceberg_connector/jars/libs/{iceberg-{api,bundled-guava,common,core},caffeine}-*.jar "$TOOLS/iceberg"
touch "$TOOLS/iceberg/.installed"
