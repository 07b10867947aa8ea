#!/usr/bin/env bash
# Plays against the compose stack through its public ports while it is scaled up and down. `make test-compose` builds
# the images first. COMPOSE names the Compose command to use. STORE=postgres adds PostgreSQL, as the store.
set -euo pipefail
# shellcheck source=tests/stack.sh
. "$(dirname "$0")/stack.sh"

# Prints a gauge of each gateway, one number a line.
gauge() {
    local gateway
    for gateway in $(containers gateway); do
        metrics "$gateway" | awk -v name="$1" '$1 == name { print $2 }'
    done
}

scale_gateways() {
    compose up --detach --no-build --scale "gateway=$1"
    mapfile -t stack < <(containers)
    check --eventually "the stack is healthy with $1 gateways" is_healthy "$1"
}

# Whether each of $1 gateways has circuits, and together they have one crowd.
have_circuits() {
    gauge tyr_gateway_circuits | add_up_to "$1" $BOTS
}

# Whether each of $1 gateways has players, and together they have every bot.
are_spread_over() {
    gauge tyr_gateway_sessions | add_up_to "$1" $((BOTS * ${#crowds[@]}))
}

add_up_to() {
    awk -v gateways="$1" -v bots="$2" '$1 > 0 { busy++; sum += $1 } END { exit !(busy == gateways && sum == bots) }'
}

publishes_only_the_proxy() {
    local container port
    [[ $(for container in "${stack[@]}"; do docker port "$container"; done | sort) == \
        "$(for port in 7000 7001 7002; do echo "$port/tcp -> $(compose port proxy $port)"; done)" ]]
}

# plays_over SCHEME PORT
plays_over() {
    docker run --rm --network host --volume "${COMPOSE_PROJECT_NAME}_secret:/var/lib/tyr:ro" tyr \
        tyr call --gateway "$1://$(compose port proxy "$2")" --ca-file /var/lib/tyr/development.crt \
        --enter echo.Echo '{"text": "through"}' | grep '"text":"through"' >/dev/null
}

serves_the_page() (
    address=$(compose port proxy 7002)
    exec 3<>"/dev/tcp/${address%:*}/${address##*:}"
    printf 'GET / HTTP/1.0\r\n\r\n' >&3
    grep -i '<!doctype html>' <&3 >/dev/null
)

runs_without_root() {
    local container user
    for container in "${stack[@]}"; do
        user=$(docker exec "$container" stat -c %u /proc/1) && ((user != 0)) || return 1
    done
}

secret_is_made_at_start() {
    [[ -z $(docker run --rm tyr ls -A /var/lib/tyr) &&
        $(docker exec "$(containers world)" stat -c %a /var/lib/tyr/tyr.secret) == 600 ]]
}

has_ledger_rows() {
    (($(compose exec -T postgres psql -At tyr -c 'SELECT count(*) FROM tyr.ledger') > 0))
}

# Whether Prometheus answers the query $1 with the one value $2.
prometheus_says() {
    docker exec "$(containers prometheus)" admin-get 9090 "/api/v1/query?query=$1" | grep -q ",\"$2\"]}]"
}

status_shows() {
    local world token
    world=$(containers world)
    token=$(docker exec "$world" tyr admin new-token /var/lib/tyr/admin.tokens tester read) &&
        [[ $(docker exec --env "TYR_ADMIN_TOKEN=$token" "$world" tyr status --at 127.0.0.1:7021 | grep -c ' ready ') == "$1" ]]
}

scale_gateways 3
check "only the proxy's ports are published" publishes_only_the_proxy
check "nothing runs as root" runs_without_root
check "the secret is not in the image, and is private" secret_is_made_at_start
check "a player gets through over TLS" plays_over tls 7001
check "a player gets through over WebSocket" plays_over ws 7002
check "a player gets through over WebSocket in TLS" plays_over wss 7002
check "the page is served" serves_the_page
add_bots udp 7001
check --eventually "each of three gateways has players" are_spread_over 3
check --eventually "they reach each of them directly, over UDP" have_circuits 3

before=("${stack[@]}")
scale_gateways 4
add_bots tcp 7000
check --eventually "a gateway that was added while running gets players" are_spread_over 4
check "adding it restarted nothing" ran_undisturbed "${before[@]}"

check "a world's admin port shows all six processes" status_shows 6
compose --profile monitoring up --detach --no-build --no-deps prometheus
check --eventually "Prometheus finds every process" prometheus_says 'sum(tyr_ready)' 6
check --eventually "and every player" prometheus_says 'sum(tyr_gateway_sessions)' $((2 * BOTS))
docker rm --force "$(containers prometheus)" >/dev/null

scale_gateways 2
check --eventually "the players of removed gateways play on through the others" are_spread_over 2
check --eventually "those on UDP are on it again" have_circuits 2
docker stop "${crowds[@]}" >/dev/null
check "the bots met no error" exited_cleanly "${crowds[@]}"
check "the ledger is in order" compose exec -T world tyr ledger verify
[[ -z ${STORE:-} ]] || check "it is in PostgreSQL" has_ledger_rows

check "no service was restarted" ran_undisturbed "${stack[@]}"
compose stop
check "every service stops cleanly" exited_cleanly "${stack[@]}"
