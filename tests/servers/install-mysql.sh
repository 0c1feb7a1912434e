#!/bin/bash
# Debian has only MariaDB, so Oracle's MySQL comes from conda-forge.
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/mysql/.installed" -nt "$0" ] && exit
rm -rf "$TOOLS/mysql"
micromamba create --yes --quiet --prefix "$TOOLS/mysql" --override-channels --channel conda-forge \
    'mysql-server=9' 'mysql-client=9'
touch "$TOOLS/mysql/.installed"
