#!/usr/bin/env bash
# Prints the Debian packages that own the libraries with which these programs and modules were linked.
# Daily timers read tzdata, which no library brings along.
set -euo pipefail
ldd "$@" | awk '$2 == "=>" { print "*" $3 }' | sort -u | xargs dpkg-query --search | cut -d: -f1 | sort -u
echo tzdata
