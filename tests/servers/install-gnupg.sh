#!/bin/bash
# Debian's GnuPG 2.2 and Info-ZIP, and conda-forge's GnuPG 2.4, which encrypts in another mode (OCB) by default.
set -euo pipefail
source "$(dirname "$0")/unpack-debs.sh"
[ "$TOOLS/gnupg/.installed" -nt "$0" ] && exit

rm -rf "$TOOLS/gnupg"
unpack_debs "$TOOLS/gnupg" gpg gpg-agent gpgconf libassuan0 libnpth0 libreadline8 libsqlite3-0 zip
micromamba create --quiet --yes --prefix "$TOOLS/gnupg/2.4" --override-channels --channel conda-forge gnupg=2.4
touch "$TOOLS/gnupg/.installed"
