#!/bin/bash
# Delta tables that Spark and Databricks wrote, in .tools/delta-tables/tables. deltalake's source release has them.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=$PWD/.tools/delta-tables
release="deltalake==1.7.0 --hash=sha256:d599ed3b835ccd79a56a30eac7bdef6a2308724ed7ef3457ccafe328512fb29a"

wanted=$(cksum < "$0")
[ "$wanted" = "$(cat "$home/installed" 2>/dev/null)" ] && exit

rm -rf "$home"
mkdir -p "$home/work"
echo "$release" > "$home/work/release.txt"
# pip checks and unpacks the release, and then fails for want of Rust's build tools. Only the unpacked files are needed.
TMPDIR=$home/work .tools/uv/bin/python -m pip download --no-deps --no-binary :all: --no-build-isolation --no-clean \
    --dest "$home/work" -r "$home/work/release.txt" > "$home/work/pip.log" 2>&1 || true
mv "$home"/work/pip-*/deltalake_*/crates/test/tests/data "$home/tables" || { cat "$home/work/pip.log"; exit 1; }
rm -rf "$home/work"
echo "$wanted" > "$home/installed"
