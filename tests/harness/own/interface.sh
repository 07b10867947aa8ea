#!/usr/bin/env bash
# interface.sh BUILD: each public header compiles alone, in the languages that tyr/api.h names, and each program and
# library exports the functions of its headers and no other.
set -euo pipefail
build=$1
headers=$build/include/tyr
export LC_ALL=C

compile() {
    echo "#include <tyr/$1>" | cc -xc "${@:2}" -I"$build/include" -Wall -Wextra -Wpedantic -Werror -fsyntax-only -
}
for header in "$headers"/*.h; do
    [[ $header == */api.h ]] || compile "${header##*/}" -std=c11
done
compile client.h -std=c99 -Wc++-compat

declared() {
    (cd "$headers" && sed -nE 's/^TY_API [^(]*\b(ty_\w+)\(.*/\1/p' "$@")
}
# Less what the C library and the linker put into every program.
exported() {
    nm --dynamic --defined-only --just-symbols "$build/$1" | grep -vE '^_|@|^data_start$'
}
status=0
expect() {
    diff --label declared --label "$1" -U0 <(declared "${@:2}" | sort) <(exported "$1" | sort) || status=1
}

everywhere=(status.h call.h context.h entity.h http.h name.h parcel.h schedule.h state.h table.h)
expect bin/tyr-login "${everywhere[@]}" login.h
expect bin/tyr-world "${everywhere[@]}" space.h world.h
expect lib/libtyr-test.so "${everywhere[@]}" login.h space.h world.h test.h
expect lib/libtyr-client.so status.h client.h
expect bin/tyr status.h client.h bot.h
[[ $status == 0 ]] && echo "The headers and the exports agree."
