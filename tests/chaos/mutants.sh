#!/usr/bin/env bash
# Shows that `make chaos` can fail: removes one safeguard at a time from a copy of the sources, and expects the books or
# the ledger to disagree. SEED, FAULTS and MUTANTS come from the environment.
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

# expect_red FILE; then puts FILE back.
expect_red() {
    make -s -C "$copy" BUILD=build WERROR= all
    if make -s -C "$copy" BUILD=build WERROR= chaos FAULTS="${FAULTS:-200}" 2>&1 | tee "$copy/output"; then
        fail "chaos passed with the mutant $mutant"
    fi
    grep -Eq 'but the books say|entities are not in order' "$copy/output" ||
        fail "chaos failed with the mutant $mutant, but not because the books or the ledger disagree"
    cp "$1" "$copy/$1"
}

# A commit that is sent twice is still recognised, so only a former owner's can do harm.
epochs() {
    remove common/store/commit.lua 'and REPEATED or STALE' 'and REPEATED or DONE'
    remove common/store/commit.lua 'then return GUARD_STALE end' 'then return DONE end'
    expect_red common/store/commit.lua
}

duplicates() {
    remove common/wire/outcomes.c $'if (number <= outcomes->highest)\n        return false;' \
        $'if (number <= outcomes->highest)\n        return true;'
    expect_red common/wire/outcomes.c
}

# Taking parcels empties the inbox, with any that came after it was read.
lost_parcel() {
    remove common/store/commit.lua "call('LTRIM', inboxes .. key, argv[at + TAKEN], -1)" "call('DEL', inboxes .. key)"
    expect_red common/store/commit.lua
}

# A write that is refused or repeated posts its parcels all the same.
doubled_parcel() {
    remove common/store/commit.lua '    if its > result then result = its end' "
    if its > result then result = its end
    for to = at + argv[at + POST] + POSTINGS, its == DONE and 0 or after - 1, 2 do
      call('RPUSH', inboxes .. argv[to], argv[to + 1])
    end"
    expect_red common/store/commit.lua
}

# The other side of a trade is saved in its own time.
split_trade() {
    remove common/runtime/step.c '        join_visited(ctx);' '        (void)join_visited;'
    expect_red common/runtime/step.c
}

read -ra mutants <<<"${MUTANTS:-epochs duplicates lost_parcel doubled_parcel split_trade}"
for mutant in "${mutants[@]}"; do
    echo "=== $mutant"
    "$mutant"
done
echo "chaos-mutants: passed: chaos caught ${mutants[*]}"
