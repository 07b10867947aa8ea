# shellcheck shell=bash
# For the tests that run a compose stack of their own, which is removed when they end.
# shellcheck source=tests/checks.sh
. "$(dirname "$0")/checks.sh"
cd "$(dirname "$0")/../deploy" || exit

export COMPOSE_PROJECT_NAME=tyr-test-$$
# Free ports, which only this machine can reach.
export PUBLISH=127.0.0.1: PUBLISH_TLS=127.0.0.1: PUBLISH_WEB=127.0.0.1: PUBLISH_PROMETHEUS=127.0.0.1:
if [[ ${STORE:-} == postgres ]]; then
    export COMPOSE_PROFILES=postgres STORE=postgres://tyr@postgres/tyr
else
    unset STORE
fi
BOTS=30
crowds=()
stack=()
images=()

if [[ -z ${COMPOSE:-} ]] && docker compose version >/dev/null 2>&1; then
    COMPOSE="docker compose"
elif [[ -z ${COMPOSE:-} ]]; then
    ./packages.sh install compose
    COMPOSE=docker-compose
fi

compose() {
    $COMPOSE "$@"
}

# clean_up STATUS
clean_up() {
    local status=$1 crowd
    set +e
    ((status == 0)) || compose logs --no-color --tail 40
    for crowd in "${crowds[@]}"; do
        ((status == 0)) || docker logs --tail 20 "$crowd"
        docker rm --force "$crowd" >/dev/null
    done
    compose --profile monitoring down --volumes --timeout 1 2>/dev/null
    ((${#images[@]} == 0)) || docker rmi "${images[@]}" >/dev/null
    echo "compose: $passed passed, $((status != 0)) failed"
    exit "$status"
}

# The running containers of one service, or of all.
containers() {
    docker ps --quiet --filter "label=com.docker.compose.project=$COMPOSE_PROJECT_NAME" \
        ${1:+--filter "label=com.docker.compose.service=$1"}
}

metrics() {
    docker exec "$1" admin-get 7004 /metrics
}

is_healthy() {
    [[ $(inspect_all '{{.State.Health.Status}}' "${stack[@]}") == healthy ]] &&
        metrics "$(containers proxy)" | grep -x "haproxy_backend_active_servers{proxy=\"gateways\"} $1" >/dev/null
}

# add_bots SCHEME PORT [SCENARIO]
add_bots() {
    crowds+=("$(docker run --detach --network host --volume "${COMPOSE_PROJECT_NAME}_secret:/var/lib/tyr:ro" tyr \
        tyr bot --gateway "$1://$(compose port proxy "$2")" --ca-file /var/lib/tyr/development.crt \
        --count $BOTS --duration 900 --scenario "${3:-play}" --quiet)")
}

ran_undisturbed() {
    [[ $(inspect_all '{{.State.Running}} {{.RestartCount}}' "$@") == "true 0" ]]
}

trap 'clean_up $?' EXIT
trap 'exit 130' INT TERM
