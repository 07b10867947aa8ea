#!/usr/bin/env bash
# run.sh PROGRAM [TARGETS] [SECONDS]: what `make fuzz` runs. It stops at the first finding.
set -euo pipefail

program=$1 build=$(dirname "$1") seconds=${3:-}
read -ra targets <<<"${2:-}"
fixed_inputs=500

sown=$(mktemp -d)
trap 'rm -rf "$sown"' EXIT
mkdir -p "$build/findings"
"$program" --sow="$sown"
((${#targets[@]})) || mapfile -t targets < <(ls "$sown")

for target in "${targets[@]}"; do
    seeds=("$sown/$target"/seed-*)
    if [[ $seconds ]]; then
        mkdir -p "$build/corpus/$target"
        how=(-max_total_time="$seconds" -timeout=60 "$build/corpus/$target")
    else
        how=(--learn=${#seeds[@]} -runs="$fixed_inputs" -seed=1 -use_cmp=0 -entropic=0 -len_control=0 -reduce_inputs=0)
    fi
    log=$build/$target.log
    if ! "$program" --target="$target" "${how[@]}" -max_len=4096 -dict="$sown/$target/words" \
        -seed_inputs="$(IFS=,; echo "${seeds[*]}")" -artifact_prefix="$build/findings/$target-" >"$log" 2>&1; then
        grep -v '^#[0-9]*\s' "$log"
        echo "To repeat it: $program --target=$target FILE" >&2
        exit 1
    fi
    printf '  %-12s %s\n' "$target" "$(grep '^Done' "$log")"
done
