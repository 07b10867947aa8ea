#!/usr/bin/env bash
# Prints the Debian packages that own the libraries with which these programs and modules were linked.
# Daily timers read tzdata, which no library brings along.
set -euo pipefail

# dpkg may know /lib/X as /usr/lib/X. One search for all takes a fraction of the time of a pattern for each.
ldd "$@" | awk '
    NR == FNR { owner[$NF] = substr($1, 1, index($1, ":") - 1); next }
    $2 != "=>" { next }
    $3 in owner { print owner[$3]; next }
    ("/usr" $3) in owner { print owner["/usr" $3]; next }
    { print "No Debian package owns " $1 ", so the image cannot get it." >"/dev/stderr"; exit 1 }
' <(dpkg-query --search '*.so*' | grep -v '^diversion') - | sort -u
echo tzdata
