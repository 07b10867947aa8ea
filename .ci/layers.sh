#!/usr/bin/env bash
# Checks that includes point one way, as the table in docs/architecture.md has it. Modules need no rule here: they are
# compiled with only the public headers and each other's in reach.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0

# may FOLDER LAYER...: its files include only each other, and those layers.
may() {
    local folder=$1 allowed
    allowed=$(IFS='|' && echo "${folder##*/}|${*:2}")
    if grep -rnE --include='*.[ch]' --exclude-dir=modules '^#include "[^"]*/' "$folder" |
        grep -vE "#include \"(common/)?($allowed)/"; then
        echo "$folder may include only: ${*:2}" >&2
        status=1
    fi
}

may common/include
may common/base
may common/wire base
may common/space base
may common/table base wire
may common/net base wire
may common/cluster base wire net
may common/store base wire net cluster
may common/admin base wire net cluster
may common/settings base wire cluster store
may common/runtime base wire table net cluster store admin settings
for service in ./*-svc; do
    may "$service" base wire space table net cluster store admin settings runtime
done
may client base wire
may tools base wire net cluster store admin settings runtime
exit $status
