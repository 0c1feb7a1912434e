#!/usr/bin/env bash
# Times tieout beside its peers. `run.sh --help` tells how to choose rows.
set -euo pipefail
cd "$(dirname "$0")/.."

peers=.tools/bench/peers
if ! [ $peers/.installed -nt benchmarks/requirements.txt ]; then
    .tools/uv/bin/uv venv --quiet --allow-existing --python python3 $peers
    .tools/uv/bin/uv pip install --quiet --compile-bytecode --python $peers -r benchmarks/requirements.txt
    touch $peers/.installed
fi
for tool in minio:minio-server=2025.01.20.14.49.07 qsv:qsv=14.0.0; do
    name=${tool%%:*}
    if ! [ -x ".tools/bench/$name/bin/$name" ] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/.tools/bench/$name" -c conda-forge "${tool#*:}"
    fi
done
.venv/bin/python -m compileall -q functions  # As installing the wheel does.
exec .venv/bin/python -m benchmarks.main "$@"
