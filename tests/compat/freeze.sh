#!/usr/bin/env bash
# freeze.sh RELEASE: has this build write the generated files of tests/compat/RELEASE. docs/compatibility.md says when.
set -euo pipefail
cd "$(dirname "$0")/../.."
release=$PWD/tests/compat/${1:?name the release, as in: freeze.sh 1.1}
[[ ! $(git tag --list "v$1.*") ]] || { echo "$1 has been released, and its folder never changes" >&2 && exit 1; }

# A key counts only in its own section. The fields of a list's entries may stand anywhere.
awk 'NR == FNR {
         if (/^[a-z]/) section = $1
         for (count = split($0, words, /[ [{]/); count; count--) has[section words[count]] = has[words[count]] = 1
         next
     }
     /^### / { section = gsub(/`/, "", $2) ? $2 ":" : ""; is_reference = 1 }
     is_reference && /^\| `/ && gsub(/`/, "", $2) && !has[section $2 ":"] { print "settings.yaml lacks " section $2; failed = 1 }
     END { exit failed }' "$release/settings.yaml" docs/configuration.md

tests/compat/built.sh >"$release/built.h"
make compat-parts

work=$(mktemp -d)
chmod 711 "$work" # PostgreSQL may run as another user
trap '(($? == 0)) || tail "$work/log"; jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
dir=$work/cluster
export PATH=$PWD/build/bin:$PATH PAYMENT_SECRET=test-only-payment-secret TYR_TABLES__FOLDER=$release/tables
export TYR_PROCESS__MODULE_PATH="[\"$PWD/build/tests/compat/$1\"]"
export TYR_MODULES__ACCOUNT__HASH_KIB=8 TYR_MODULES__ACCOUNT__HASH_PASSES=1

# await COMMAND...: until that succeeds, or the latest server has ended.
await() {
    until "$@" >/dev/null 2>&1; do
        kill -0 $!
        sleep 0.05
    done
}
stop() {
    kill "$1"
    wait "$1"
}
up() {
    tyr up --dir "$dir" --port 0 --config "$release/tyr.yaml" "$@" >>"$work/log" 2>&1 &
    await test -e "$dir/cluster.json"
}
afresh() {
    rm -rf "$dir"
    cp -R "$release/dir" "$dir"
}
write() {
    afresh
    mkdir -p "$1"
    TYR_LIMITS__PARCELS=1 TYR_WORLD__LEDGER_ENTRIES=6 TYR_MODULES__MAIL__RETURN_MS=3000 up "${@:2}"
    "$release/story.sh" write "$dir" "$1"
    stop $!
}
answer() {
    up "${@:2}"
    "$release/story.sh" read "$dir" "$1" >"$1/answers.jsonl"
    tests/compat/names.sh "$PWD/build" "$dir" "$release/settings.yaml" >"$release/names.txt"
    stop $!
}

# The sessions, and every key that does not expire, each as the commands that make it.
dump_redis() {
    local redis=(redis-cli -s "$work/redis") key
    redis-server --port 0 --unixsocket "$work/redis" --dir "$dir" --appendonly yes --save '' >/dev/null &
    await "${redis[@]}" -e DBSIZE
    values() { "${redis[@]}" --no-raw "$@" | sed -E 's/^ *[0-9]+\) //'; }
    "${redis[@]}" --scan | sort | while read -r key; do
        [[ $key == tyr:session:* || $("${redis[@]}" TTL "$key") == -1 ]] || continue
        case $("${redis[@]}" TYPE "$key") in
        string) echo "SET $key $(values GET "$key")" ;;
        hash) values HGETALL "$key" | paste -d' ' - - | sed "s|^|HSET $key |" ;;
        list) values LRANGE "$key" 0 -1 | sed "s|^|RPUSH $key |" ;;
        zset) values ZRANGE "$key" 0 -1 WITHSCORES | paste -d' ' - - | sed -E "s|(.*) (.*)|ZADD $key \2 \1|" ;;
        *) echo "cannot dump $key" >&2 && exit 1 ;;
        esac
    done
    stop $!
}

write "$release/redis"
dump_redis >"$release/redis/dump.txt"
answer "$release/redis"

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
store=postgres://tyr@127.0.0.1:$port/postgres
tests/postgres.sh "$work/postgres" "$port" -c log_min_messages=fatal &
await pg_isready --dbname "$store"
write "$release/postgres" --store "$store"
pg_dump --dbname "$store" --schema tyr --no-owner | sed -E '/^(--( .*)?|\\(un)?restrict .*)$/d' | cat -s \
    >"$release/postgres/dump.sql"
rm "$release/postgres/test-only.token" # its session is in Redis
afresh
answer "$release/postgres" --store "$store"
