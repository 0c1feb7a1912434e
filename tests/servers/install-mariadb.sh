#!/bin/bash
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/mariadb/.installed" -nt "$0" ] && exit
unpack_debs "$TOOLS/mariadb" mariadb-server-core mariadb-client-core libmariadb3 libaio1 libnuma1 liburing2 libedit2 \
    libbsd0 libncurses6
touch "$TOOLS/mariadb/.installed"
