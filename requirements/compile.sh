#!/usr/bin/env bash
# Regenerates every pin. Arguments go to the first resolution: `--upgrade`, or `--upgrade-package NAME`.
set -euo pipefail
cd "$(dirname "$0")/.."

pins=infra/tieout_cdk/pins
compile() { .tools/uv/bin/uv pip compile --quiet --universal --no-header --no-annotate "$@"; }

compile --python-version 3.11 --extra all pyproject.toml requirements/dev.in --output-file requirements/dev.txt "$@"

compile --python-version 3.13 requirements/ministack.in > requirements/ministack.txt

# The functions get the versions that the tests ran on. 3.12 is the oldest Lambda runtime that they support.
bundle() { compile --python-version 3.12 --constraints requirements/dev.txt - "${@:2}" > "$pins/$1.txt"; }

rm -rf "$pins"
mkdir -p "$pins"
printf '%s\n' aws-croniter aws-lambda-powertools boto3 pydantic tzdata urllib3 | bundle base
printf '%s\n' jinja2 numpy orjson pyarrow python-calamine | bundle compare
echo holidays | bundle calendar
echo jinja2 | bundle report

python3 - <<'PYTHON' |
import tomllib

with open("pyproject.toml", "rb") as file:
    extras = tomllib.load(file)["project"]["optional-dependencies"]
for name in sorted(extras.keys() - {"all", "cdk", "spark"}):
    print(name, *extras[name], sep="\t")
PYTHON
while IFS=$'\t' read -r -a extra; do
    # pyodps asks for pyarrow, but only to read rows, which no check does.
    printf '%s\n' "${extra[@]:1}" | bundle "${extra[0]}" --no-emit-package pyarrow
done

# The Glue job brings only what Glue lacks, in versions that fit what Glue has.
for_glue() { .tools/uv/bin/uv pip compile --quiet --no-header --no-annotate --python-version 3.11 "$@"; }
for_glue requirements/glue.in > requirements/glue.txt
mkdir -p "$pins/spark"
printf '%s\n' aws-croniter aws-lambda-powertools jinja2 pydantic python-calamine |
    for_glue --constraints requirements/glue.txt - | grep -vxFf requirements/glue.txt > "$pins/spark/job.txt"
{ cat "$pins/spark/job.txt"; printf '%s\n' rich typer; } |
    for_glue --constraints requirements/glue.txt - | grep -vxFf requirements/glue.txt > requirements/glue-cli.txt
