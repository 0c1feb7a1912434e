#!/bin/bash
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/sqlite/.installed" -nt "$0" ] && exit
unpack_debs "$TOOLS/sqlite" sqlite3 libsqlite3-0 libreadline8
touch "$TOOLS/sqlite/.installed"
