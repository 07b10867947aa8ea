#!/usr/bin/env bash
# Writes a man page into the folder $2 for each program in the folder $1, and for each command of `tyr`, from its help.
set -euo pipefail
bin=$1 pages=$2
version=$("$bin/tyr" --version)

# page NAME SUMMARY SEE-ALSO, with the help on standard input.
page() {
    awk -v name="$1" -v summary="$2" -v see_also="$3" -v version="$version" -f "$(dirname "$0")/manual.awk" >"$pages/$1.1"
}

mkdir -p "$pages"
others=
while read -r command summary; do
    "$bin/tyr" "$command" --help | page "tyr-$command" "$summary" tyr
    others+=" tyr-$command"
done < <("$bin/tyr" --help | sed -n '/^  help /d; /^  [a-z]/p')
for program in "$bin"/tyr-*; do
    name=${program##*/}
    "$program" --help | page "$name" "the ${name#tyr-} service of a Tyr cluster" tyr
    others+=" $name"
done
"$bin/tyr" --help | page tyr "make, run and inspect a game server cluster" "$others"
