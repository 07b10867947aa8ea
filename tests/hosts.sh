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

# value CONTAINER PORT METRIC, which must be there.
value() {
    docker exec "$1" admin-get "$2" /metrics | awk -v name="$3" '$1 == name { print $2; found = 1 } END { exit !found }'
}

# sum SERVICE PORT METRIC [LEFT_OUT]
sum() {
    local container one total=0
    for container in $(containers "$1"); do
        [[ $container != "${4:-}" ]] || continue
        one=$(value "$container" "$2" "$3") || return
        total=$((total + one))
    done
    echo $total
}

# Whether every bot is in a world other than $1, and those worlds are saving.
all_play() {
    local before sessions roles after bots=$((BOTS * ${#crowds[@]}))
    before=$(sum world 7021 tyr_commits_total "${1:-}") && sessions=$(sum gateway 7004 tyr_gateway_sessions) &&
        roles=$(sum world 7021 tyr_world_roles "${1:-}") && after=$(sum world 7021 tyr_commits_total "${1:-}") &&
        ((sessions == bots && roles >= bots && after > before))
}

settle() {
    mapfile -t stack < <(containers)
    check --eventually "the stack is healthy $1" is_healthy "$gateways"
    ((${#crowds[@]} == 0)) || check --eventually "all play $1" all_play
}

# busiest SERVICE PORT METRIC
busiest() {
    local container
    for container in $(containers "$1"); do
        echo "$(value "$container" "$2" "$3") $container"
    done | sort -rn | awk 'NR == 1 { print $2 }'
}

busiest_world() {
    busiest world 7021 tyr_world_roles
}

# each_has SERVICE PORT METRIC
each_has() {
    local container
    for container in $(containers "$1"); do
        (($(value "$container" "$2" "$3"))) || return
    done
}

# Whether the worlds other than $1 have all players, and there have been more than $2 interruptions.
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

# kill_and_restart SERVICE CONTAINER. Docker does not restart what it was told to kill.
kill_and_restart() {
    docker kill "$2" >/dev/null
    [[ $1 == redis ]] || check --eventually "all play without the killed $1" all_play
    docker start "$2" >/dev/null
    settle "after a $1 was killed"
}

runs_only() {
    mapfile -t services < <(containers login && containers world && containers gateway)
    [[ $(inspect_all '{{.Config.Image}}' "${services[@]}") == "$1" ]]
}

# Whether the four that were killed are all that ended badly: none crashed, and each that was stopped drained.
only_the_killed_failed() {
    [[ $(grep -v ' 0$' "$ends" | sort | tee /dev/stderr | xargs) == "gateway 137 login 137 redis 137 world 137" ]]
}

ends=$(mktemp)
docker events --filter "label=com.docker.compose.project=$COMPOSE_PROJECT_NAME" --filter event=die \
    --format '{{index .Actor.Attributes "com.docker.compose.service"}} {{.Actor.Attributes.exitCode}}' >"$ends" &
watcher=$!
trap 'status=$?; kill $watcher; rm "$ends"; clean_up $status' EXIT

scale 1 1
add_bots tcp 7000 books
add_bots wss 7002 play
settle "at the start"
scale 4 3
check --eventually "the new worlds take zones" each_has world 7021 tyr_world_zones
kill_and_restart world "$(busiest_world)"
kill_and_restart gateway "$(busiest gateway 7004 tyr_gateway_sessions)"
kill_and_restart login "$(containers login)"
kill_and_restart redis "$(containers redis)"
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
check "no container failed by itself, and none failed to drain" only_the_killed_failed

docker stop --time 60 "${crowds[@]}" >/dev/null
check "the books are right" exited_cleanly "${crowds[@]}"
for crowd in "${crowds[@]}"; do
    docker logs --tail 12 "$crowd"
    check "nobody logged in again" grep -q ', 0 logouts$' <(docker logs "$crowd")
done
check "the ledger is in order" docker exec "$(busiest_world)" tyr ledger verify
