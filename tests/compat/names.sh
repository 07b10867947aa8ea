#!/usr/bin/env bash
# names.sh BUILD DIR SETTINGS [FILE]
# Prints the names that this build promises, as lines of "SUBJECT: NAME NAME…". With FILE, which a release printed, it
# fails and names what is gone. A cluster runs in DIR, and the YAML file SETTINGS lists every stock module. All paths are absolute.
set -euo pipefail
shopt -s inherit_errexit
build=$1 dir=$2 settings=$3
cd "$(dirname "$0")/../.."
export LC_ALL=C

# The messages that stock modules share with others in memory, through an interface.
shared='bag.Unique bag.Weapon'

# Each of these prints "SUBJECT: NAME" for every name.

interface() {
    local file
    printf 'headers: %s\n' "$build"/include/tyr/*.h | sed 's|/.*/||'
    sed -nE 's/^#define ((TY|ty)_\w+).*/macros: \1/p' "$build"/include/tyr/*.h
    for file in "$build"/bin/tyr{,-login,-world} "$build"/lib/libtyr-*.so.*; do
        nm --dynamic --defined-only --just-symbols "$file" | sed -n "s/^ty_/exports of ${file##*/}: &/p"
    done
    sed -nE 's/^([a-z]+):.* ## .*/game.mk: \1/p; s/^([A-Z_]+) \?=.*/game.mk: \1=/p' "$build/share/tyr/game.mk"
}

# The functions of the stock modules' interfaces, as PLACE:RESULT(*NAME)(TYPES).
offers() {
    cat "$build"/share/tyr/modules/*/*.h | awk '
        /^#define [A-Z_]+_INTERFACE / { subject = "interface " substr($3, 2, length($3) - 2); place = 0 }
        subject && /^}/ { subject = "" }
        subject && /^    [^ \/]/ || declared {
            declared = declared $0
            if (!sub(/[a-z_0-9]+\);$/, ")", declared))
                next
            gsub(/[a-z_0-9]+,/, ",", declared)
            gsub(/ /, "", declared)
            print subject ": " ++place ":" declared
            declared = ""
        }'
}

# The subcommands and flags in a help text. A flag that takes a value ends with "=".
options() {
    "$build/bin/$1" "${@:2}" --help | sed -nE -e "s/^([Uu]sage:)? +$* ([a-z][a-z-]+|--[a-z]+$).*/\2/p" \
        -e 's/^  (--[a-z-]+) [A-Z].*/\1=/p' -e 's/^  (--[a-z-]+|[a-z]+)  .*/\1/p' | sed "s/^/$*: /"
}

commands() {
    local name
    for name in tyr tyr-gateway tyr-login tyr-world; do
        options "$name"
    done
    for name in $(options tyr | sed -n 's/^tyr: \([a-z]\)/\1/p' | grep -vx help); do
        options tyr "$name"
    done
}

admin() {
    local port path
    "$build/bin/tyr" admin --dir "$dir" --json | tr -d '"' | sed 's/{name:/\n/g' | tail -n +2 | awk -F, '{
        subject = "admin /api/" $1 ": "
        print subject (/changes:true/ ? "full" : "read")
        if (match($0, /fields:\[[^]]+/))
            for (count = split(substr($0, RSTART + 8, RLENGTH - 8), fields); count; count--)
                print subject fields[count] "="
    }'
    for port in $(tr -d ' \n' <"$dir/cluster.json" | grep -o '"admin":[0-9]*' | cut -d: -f2); do
        for path in / /healthz /readyz /metrics; do
            if bash "$build/share/tyr/admin-get.sh" "$port" "$path" | sed -nE 's/^# TYPE tyr_(\w+) /metrics: \1:/p'; then
                echo "admin routes: $path"
            fi
        done
    done
}

opcodes() {
    local service
    for service in login world; do
        "$build/bin/tyr-$service" --config "$settings" --opcodes | sed -E 's/ *([0-9]+) +(\w+)\.(.*)/opcodes of \2: \3=\1/'
    done
}

# Fields as NAME=NUMBER:TYPE, and values as NAME=NUMBER. A shared message is one name too, since it may not grow.
messages() {
    cat "$build"/share/tyr/{proto,modules/*}/*.proto proto/storage.proto | sed -E 's|//.*||; s/ *\[.*\]//; s/, /,/; s/;//' |
        awk -v shared=" $shared " '
        $1 == "package" { scope[0] = $2 }
        /\{/ { depth++; scope[depth] = scope[depth - 1] ($1 == "oneof" ? "" : "." $2) }
        $1 == "message" { print scope[depth - 1] ": " $2 }
        depth && /=/ {
            print scope[depth] ": " $(NF - 2) "=" $NF (NF > 3 ? ":" $(NF - 3) : "") (NF > 4 ? ":" $1 : "")
            fields[scope[depth]] = fields[scope[depth]] $(NF - 2) ";"
        }
        /\}/ {
            if (index(shared, " " scope[depth] " "))
                print "in memory: " scope[depth] "{" fields[scope[depth]] "}"
            depth--
        }'
}

defaults() {
    cat proto/settings.proto "$build"/share/tyr/modules/*/*.proto | awk '
        $1 == "package" { package = substr($2, 1, length($2) - 1) }
        $1 == "message" { subject = "defaults of " package "." $2 }
        match($0, /\[default = .*\]/) {
            value = substr($0, RSTART + 11, RLENGTH - 12)
            gsub(/ /, "_", value)
            print subject ": " $3 "=" value
        }'
}

names=$(interface; offers; commands; admin; opcodes; messages; defaults)
if (($# == 3)); then
    sort -t: -k1,1 -s <<<"$names" | awk -F': ' '
        seen[$0]++ { next }
        $1 != subject || length(line $2) > 118 { if (line) print line; subject = $1; line = $1 ":" }
        { line = line " " $2 }
        END { print line }'
else
    awk -F': ' '
        NR == FNR { has[$0]; next }
        {
            for (count = split($2, names, " "); count; count--)
                if (!(($1 ": " names[count]) in has)) {
                    print "gone or changed: " $1 ": " names[count]
                    failed = 1
                }
        }
        END { exit failed }' - "$4" <<<"$names"
fi
