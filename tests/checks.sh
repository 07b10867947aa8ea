# shellcheck shell=bash
# Checks for the tests that are scripts. The first that fails ends its script.
passed=0

# check [--eventually] WHAT COMMAND...
check() {
    local deadline=0
    if [[ $1 == --eventually ]]; then
        deadline=$((SECONDS + 60))
        shift
    fi
    until "${@:2}"; do
        if ((SECONDS >= deadline)); then
            echo "FAILED: $1" >&2
            exit 1
        fi
        sleep 0.2
    done
    echo "ok: $1"
    passed=$((passed + 1))
}

# inspect_all FORMAT CONTAINER...: prints each different answer once.
inspect_all() {
    docker inspect --format "$1" "${@:2}" | sort -u
}

exited_cleanly() {
    [[ $(inspect_all '{{.State.Status}} {{.State.ExitCode}}' "$@") == "exited 0" ]]
}
