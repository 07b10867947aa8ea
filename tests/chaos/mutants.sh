#!/usr/bin/env bash
# Shows that `make chaos` can fail: removes one safeguard at a time from a copy of the sources, and expects the books or
# the ledger to disagree. SEED and FAULTS come from the environment.
set -euo pipefail
cd "$(dirname "$0")/../.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R Makefile client common deploy proto tests tools ./*-svc "$copy"

fail() {
    echo "chaos-mutants: $*" >&2
    exit 1
}

# remove FILE OLD NEW
remove() {
    local text
    text=$(<"$copy/$1")
    [[ $text == *"$2"* ]] || fail "$1 no longer has: $2"
    printf '%s\n' "${text/"$2"/"$3"}" >"$copy/$1"
}

# expect_red SAFEGUARD FILE; then puts FILE back.
expect_red() {
    echo "=== without the $1"
    make -s -C "$copy" BUILD=build WERROR= all
    if make -s -C "$copy" BUILD=build WERROR= chaos FAULTS="${FAULTS:-200}" 2>&1 | tee "$copy/output"; then
        fail "chaos passed without the $1"
    fi
    grep -Eq 'but the books say|entities are not in order' "$copy/output" ||
        fail "chaos failed without the $1, but not because the books or the ledger disagree"
    cp "$2" "$copy/$2"
}

# A commit that is sent twice is still recognised, so only a former owner's can do harm.
remove common/store/commit.lua 'and REPEATED or STALE end' 'and REPEATED or DONE end'
remove common/store/commit.lua 'then return GUARD_STALE end' 'then return DONE end'
expect_red 'epoch check' common/store/commit.lua

remove common/wire/outcomes.c $'if (number <= outcomes->highest)\n        return false;' \
    $'if (number <= outcomes->highest)\n        return true;'
expect_red 'duplicate check' common/wire/outcomes.c

echo 'chaos-mutants: passed: chaos caught both'
