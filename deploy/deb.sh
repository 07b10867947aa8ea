#!/usr/bin/env bash
# Packages the build in the folder $1 as version $2, into $1/deb. Debian's tools want debian/ at the top of a tree, so
# they get a tree of their own, whose rules install from this one.
set -euo pipefail
cd "$(dirname "$0")/.."
tree=$1/deb/tyr

rm -rf "$1/deb"
mkdir -p "$tree"
cp -R deploy/debian "$tree"
cp LICENSE "$tree/debian/copyright"
changed=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
printf 'tyr (%s) unstable; urgency=medium\n\n  * Tyr %s.\n\n -- %s  %s\n' "$2" "$2" \
    "$(sed -n 's/^Maintainer: //p' deploy/debian/control)" "$(date -R -u -d "@$changed")" >"$tree/debian/changelog"

export TYR_SOURCE=$PWD TYR_BUILD=$1
(cd "$tree" && MAKEFLAGS='' dpkg-buildpackage --build=binary --no-sign --no-pre-clean)
rm -rf "$tree"
ls "$1"/deb/*.deb
