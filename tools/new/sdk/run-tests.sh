#!/usr/bin/env bash
# Starts the game in the current folder on free ports and with no data, and runs each argument as a bash script against
# it. A script fails at its first failing command. It finds the cluster's folder in $TYR_DIR, and has two functions.
set -euo pipefail

# call ARGUMENT...: `tyr call` on that cluster, as one guest throughout the script.
call() {
    tyr call --dir "$TYR_DIR" --guest "$@"
}

# expect TEXT COMMAND...: fails unless the command succeeds and prints TEXT somewhere.
# shellcheck disable=SC2317 # the scripts call it
expect() {
    local output
    output=$("${@:2}") && [[ $output == *"$1"* ]] && return
    printf '%s: expected %s from: %s\n%s\n' "$0" "$1" "${*:2}" "$output" >&2
    return 1
}

export -f call expect
export TYR_DIR=build/test
rm -rf $TYR_DIR
mkdir -p $TYR_DIR
tyr up --dir $TYR_DIR --port 0 --unlimited >$TYR_DIR/up.log 2>&1 &
up=$!
trap 'kill $up 2>/dev/null && wait $up' EXIT
until [[ -e $TYR_DIR/cluster.json ]]; do
    kill -0 $up 2>/dev/null || { cat $TYR_DIR/up.log >&2 && exit 1; }
    sleep 0.05
done

failed=0
for script; do
    key=$(call session.Ping 2>&1 | sed -n 's/.*TYR_GUEST_KEY=//p') || true # a game may have no guests
    if TYR_GUEST_KEY=$key bash -euo pipefail "$script"; then
        echo "ok      $script"
    else
        echo "FAILED  $script; the servers' log is $TYR_DIR/up.log"
        failed=1
    fi
done
exit $failed
