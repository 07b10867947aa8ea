#!/usr/bin/env bash
# Waves of bots come and go on every transport. Between two waves nobody plays, and each process's memory and
# descriptors, and Redis's keys, must be back at the level that they had after the first quarter of the time.
# The store is a second Redis, since accounts and ledgers are meant to grow.
set -euo pipefail
[[ $# == 2 ]] || { echo "Usage: $0 BUILD MINUTES" >&2 && exit 2; }
# shellcheck source=tests/checks.sh
. "$(dirname "$0")/checks.sh"
tyr=$1/bin/tyr settings=$1/chaos/tyr.yaml seconds=$(($2 * 60))
transports=(tcp tls ws wss udp) bots=6 wave_s=15
spare_kib=1024 spare_percent=5 # a thread's cache of buffers keeps the size of the largest burst

dir=$(mktemp -d)
clean_up() {
    local status=$? job
    ((status == 0)) || (cd "$dir" && tail -n 8 ./*.log >&2)
    for job in $(jobs -pr | tac); do kill "$job" && wait "$job"; done
    rm -rf "$dir"
}
trap 'clean_up || true' EXIT

# Prints "NAME PID" for each service, or with an argument that port of Redis.
listed() {
    python3 - "$dir/cluster.json" "$@" <<'PYTHON'
import json, sys
for process in json.load(open(sys.argv[1]))["processes"]:
    if (process["kind"] == "redis") == (len(sys.argv) > 2):
        print(*([process["ports"][sys.argv[2]]] if sys.argv[2:] else [process["name"], process["pid"]]))
PYTHON
}

# The keys, and the members of those that are collections.
count_entries() {
    redis-cli -p "$redis_port" eval "local count, sizes = 0, {hash = 'HLEN', zset = 'ZCARD', list = 'LLEN', set = 'SCARD'}
        for _, key in ipairs(redis.call('KEYS', '*')) do
            local size = sizes[redis.call('TYPE', key).ok]
            count = count + 1 + (size and redis.call(size, key) or 0)
        end
        return count" 0
}

# Prints "WHAT VALUE" for all that must stay flat. A thread opens its one io_uring when it first has many sockets in a
# turn, which may be at any time.
measure() {
    local name pid
    while read -r name pid; do
        echo "$name/descriptors $(find "/proc/$pid/fd" -type l ! -lname '*io_uring*' | wc -l)"
        awk -v name="$name" '/^RssAnon/ { print name "/KiB", $2 }' "/proc/$pid/status"
    done <<<"$services"
    echo "redis/entries $(count_entries)"
}

has_no_sessions() {
    [[ -z $(redis-cli -p "$redis_port" keys '*:session:*') ]]
}

is_level() {
    join <(sort "$dir/level") <(measure | sort) | awk -v kib=$spare_kib -v percent=$spare_percent '
        $3 > $2 + ($1 ~ /KiB/ ? kib + $2 * percent / 100 : 0) { print $1, "grew from", $2, "to", $3; grew = 1 }
        END { exit grew }' >"$dir/grown.log"
}

play_a_wave() {
    local transport job players=()
    for transport in "${transports[@]}"; do
        "$tyr" bot --dir "$dir" --transport "$transport" --scenario rush --count $bots --duration $wave_s \
            --seed $((waves + 1)) --quiet >"$dir/$transport.log" 2>&1 &
        players+=($!)
    done
    for job in "${players[@]}"; do
        check "the bots met no error" wait "$job"
    done
    waves=$((waves + 1))
    check --eventually "sessions end with their players" has_no_sessions
    check "no process has been started again" test "$(listed)" = "$services"
} >/dev/null

store_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
redis-server --bind 127.0.0.1 --port "$store_port" --dir "$dir" --save '' >/dev/null &
TYR_CLUSTER__TOKEN_TTL_S=8 TYR_LIMITS__RESUME_MS=2000 "$tyr" up --dir "$dir" --config "$settings" --port 0 \
    --gateways 2 --worlds 2 --threads 2 --store "redis://127.0.0.1:$store_port" >"$dir/up.log" 2>&1 &
check --eventually "the cluster starts" test -e "$dir/cluster.json"
services=$(listed) redis_port=$(listed redis) waves=0

while ((SECONDS < seconds / 4 || waves == 0)); do
    play_a_wave
done
measure >"$dir/level"
while ((SECONDS < seconds)); do
    play_a_wave
    echo "$SECONDS s, $waves waves: $(measure | awk '{ printf "%s ", $2 }')"
done
check --eventually "all is back at its level" is_level
join <(sort "$dir/level") <(measure | sort)
"$tyr" ledger verify --dir "$dir"
echo "soak: passed with $waves waves of $((bots * ${#transports[@]})) bots in $SECONDS s"
