#!/usr/bin/env bash
# Replaces the containers of each named service of the running compose stack with ones of the image that compose now
# names, while players play on. The new ones are ready before the old ones drain. COMPOSE names the Compose command.
set -euo pipefail
cd "$(dirname "$0")"

(($#)) || { echo "Usage: [IMAGE=NAME] $0 SERVICE...   such as: login world gateway" >&2 && exit 2; }
if [[ -z ${COMPOSE:-} ]]; then
    docker compose version >/dev/null 2>&1 && COMPOSE="docker compose" || COMPOSE=docker-compose
fi

for service; do
    mapfile -t old < <($COMPOSE ps --quiet "$service")
    ((${#old[@]})) || { echo "The stack runs no $service." >&2 && exit 1; }
    $COMPOSE up --detach --no-build --no-deps --no-recreate --scale "$service=$((2 * ${#old[@]}))" "$service"
    mapfile -t new < <($COMPOSE ps --quiet "$service" | grep -vxFf <(printf '%s\n' "${old[@]}"))
    deadline=$((SECONDS + 120))
    until [[ $(docker inspect --format '{{.State.Health.Status}}' "${new[@]}" | sort -u) == healthy ]]; do
        if ((SECONDS > deadline)); then
            docker logs --tail 20 "${new[0]}" >&2
            docker stop "${new[@]}" | xargs docker rm >/dev/null
            echo "The new $service did not become ready, so the old one runs on." >&2
            exit 1
        fi
        sleep 0.5
    done
    for container in "${old[@]}"; do
        docker stop "$container" >/dev/null
        if [[ $(docker inspect --format '{{.State.ExitCode}}' "$container") != 0 ]]; then
            docker logs --tail 20 "$container" >&2
            echo "An old $service did not drain. Its players resume as after a crash." >&2
        fi
        docker rm "$container" >/dev/null
    done
done
