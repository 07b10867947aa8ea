#!/usr/bin/env bash
# Faults between the containers of a compose stack, under bots that keep books and fail if they must log in again.
# `make test-hosts` builds the images first. Cutting routes takes root.
set -euo pipefail
# shellcheck source=tests/stack.sh
. "$(dirname "$0")/stack.sh"

export COMPOSE_FILE=docker-compose.yml:../tests/hosts.yml
gateways=1
worlds=1

scale() {
    gateways=$1
    worlds=$2
    compose up --detach --no-build --no-recreate --scale "gateway=$gateways" --scale "world=$worlds"
    settle "with $gateways gateways and $worlds worlds"
}

# value CONTAINER PORT METRIC
value() {
    docker exec "$1" admin-get "$2" /metrics | awk -v name="$3" '$1 == name { sum += $2 } END { print sum + 0 }'
}

# sum SERVICE PORT METRIC [LEFT_OUT]
sum() {
    local container total=0
    for container in $(containers "$1"); do
        [[ $container == "${4:-}" ]] || total=$((total + $(value "$container" "$2" "$3")))
    done
    echo $total
}

# Whether every bot is in a world other than $1, and those worlds are saving.
all_play() {
    local before
    before=$(sum world 7021 tyr_commits_total "${1:-}")
    (($(sum gateway 7004 tyr_gateway_sessions) == BOTS * ${#crowds[@]} &&
        $(sum world 7021 tyr_world_roles "${1:-}") >= BOTS * ${#crowds[@]} &&
        $(sum world 7021 tyr_commits_total "${1:-}") > before))
}

settle() {
    mapfile -t stack < <(containers)
    check --eventually "the stack is healthy $1" is_healthy "$gateways"
    ((${#crowds[@]} == 0)) || check --eventually "all play $1" all_play
}

busiest_world() {
    local container
    for container in $(containers world); do
        echo "$(value "$container" 7021 tyr_world_roles) $container"
    done | sort -rn | awk 'NR == 1 { print $2 }'
}

# Whether the world $1 has been left with no player, and the others have them all.
has_lost_its_players() {
    all_play "$1" && (($(sum gateway 7004 tyr_gateway_interruptions_total) > $2))
}

address_of() {
    docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$1"
}

# route add|del WORLD SERVICE: what that world sends to the service's containers vanishes, or no longer does.
route() {
    local other
    for other in $(containers "$3"); do
        nsenter --net --target "$(docker inspect --format '{{.State.Pid}}' "$2")" \
            ip route "$1" blackhole "$(address_of "$other")"
    done
}

cut_off_from() {
    local world interruptions
    world=$(busiest_world)
    interruptions=$(sum gateway 7004 tyr_gateway_interruptions_total)
    route add "$world" "$1"
    check --eventually "others take over a world that is cut off from $1" has_lost_its_players "$world" "$interruptions"
    route del "$world" "$1"
    settle "after that is healed"
}

kill_and_restart() {
    docker kill "$2" >/dev/null
    docker start "$2" >/dev/null
    settle "after a $1 was killed"
}

runs_only() {
    mapfile -t services < <(containers login && containers world && containers gateway)
    [[ $(inspect_all '{{.Config.Image}}' "${services[@]}") == "$1" ]]
}

scale 1 1
add_bots tcp 7000 books
add_bots wss 7002 play
settle "at the start"
scale 4 3
kill_and_restart world "$(busiest_world)"
for service in gateway login redis; do
    kill_and_restart $service "$(containers $service | tail -1)"
done
cut_off_from redis
cut_off_from gateway

next=tyr:next-$$
printf 'FROM tyr\nLABEL edition=next\n' | docker build --quiet --tag $next - >/dev/null
images+=("$next")
export IMAGE=$next
COMPOSE=$COMPOSE ./roll.sh login world gateway
settle "after a new image was rolled out"
check "every service runs the new image" runs_only $next
scale 1 3

docker stop --time 60 "${crowds[@]}" >/dev/null
check "the books are right" exited_cleanly "${crowds[@]}"
for crowd in "${crowds[@]}"; do
    docker logs --tail 12 "$crowd"
    check "nobody logged in again" grep -q ', 0 logouts$' <(docker logs "$crowd")
done
check "the ledger is in order" docker exec "$(busiest_world)" tyr ledger verify
