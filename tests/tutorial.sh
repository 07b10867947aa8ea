#!/usr/bin/env bash
# Follows docs/tutorial.md in the current folder, with the `tyr` on the PATH. A block of the page is
#   sh        commands, which must succeed
#   console   a command, repeated until it prints the lines below it, in which … is any text
#   other     the file that the paragraph before it ends with, as in "Write `PATH`:"
set -euo pipefail
page=$(dirname "$0")/../docs/tutorial.md

export COMPOSE_PROJECT_NAME=tyr-tutorial-$$ IMAGE=tyr-tutorial-$$ PUBLISH=127.0.0.1: PUBLISH_WEB=127.0.0.1:
composing=false

clean_up() {
    local job
    for job in $(jobs -pr); do kill "$job"; done
    wait
    if $composing; then
        docker-compose down --volumes --timeout 0
        docker image rm "$IMAGE"
    fi
}
trap 'clean_up || true' EXIT

await_output() {
    local command=${1%%$'\n'*} expected=${1#*$'\n'} output deadline=$((SECONDS + 90)) pattern
    # shellcheck disable=SC2016 # the characters that a regular expression gives a meaning
    pattern=$(sed -e 's/[][\.*^$+?(){}|]/\\&/g' -e 's/…/.*/g' <<<"$expected")
    until output=$(eval "${command#'$ '}" 2>&1) || true; [[ $output =~ $pattern ]]; do
        ((SECONDS < deadline)) || { printf 'It printed:\n%s\n' "$output" >&2 && exit 1; }
        sleep 0.1
    done
}

follow() {
    local kind=$1 text=$2 paragraph=$3 names_a_file=$'Write `([^`]+)`:$'
    if [[ $kind == sh || $kind == console ]]; then
        printf '[%d s] %s' $SECONDS "$text"
    fi
    case $kind in
    sh) eval "$text" ;;
    console) await_output "$text" ;;
    *)
        [[ $paragraph =~ $names_a_file ]] || { echo "No file is named in: $paragraph" >&2 && exit 1; }
        printf %s "$text" >"${BASH_REMATCH[1]}"
        ;;
    esac
}

mapfile -t lines <"$page"
kind='' text='' before=''
for line in "${lines[@]}"; do
    if [[ $kind && $line == '```' ]]; then
        follow "$kind" "$text" "$before"
        kind='' text=''
    elif [[ $kind ]]; then
        text+=$line$'\n'
    elif [[ $line == '```'* ]]; then
        kind=${line#'```'}
    elif [[ $line == '## Under Compose' ]]; then
        docker info >/dev/null 2>&1 || { echo "The tutorial works. Compose was left out: Docker does not answer." && exit; }
        composing=true
        # deploy/image.sh makes this one where Debian's cannot be pulled.
        if docker image inspect tyr-base:bookworm >/dev/null 2>&1; then export BASE=tyr-base:bookworm; fi
    elif [[ $line ]]; then
        before=$line
    fi
done
echo "The tutorial works, up to Compose, in $SECONDS s."
