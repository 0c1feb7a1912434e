#!/bin/bash
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/postgres/.installed" -nt "$0" ] && exit
unpack_debs "$TOOLS/postgres" postgresql-15 postgresql-client-15 libpq5 libicu72 libldap-2.5-0 libsasl2-2 libxml2 \
    libxslt1.1 libgssapi-krb5-2 libkrb5-3 libk5crypto3 libkrb5support0 libkeyutils1 libreadline8
# The server would compile long queries with LLVM, which is left out for its size.
rm -r "$TOOLS"/postgres/usr/lib/postgresql/15/lib/{bitcode,llvmjit*}
touch "$TOOLS/postgres/.installed"
