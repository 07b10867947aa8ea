#!/usr/bin/env bash
# postgres.sh DIR PORT [OPTION]...
# Becomes a PostgreSQL for tests, at postgres://tyr@127.0.0.1:PORT/postgres, with no password and its data in DIR. It
# ends with the process that started it. As PostgreSQL refuses root, for root it runs as nobody, who must be able to
# reach DIR. initdb takes seconds, so its result is kept in the folder $POSTGRES_CACHE, if that is set.
set -euo pipefail
dir=$1 port=$2
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
export LC_ALL=C

owner=(setpriv --pdeathsig QUIT)
((EUID != 0)) || owner+=(--reuid nobody --regid "$(id -g nobody)" --clear-groups)

if [[ ! -e $dir/PG_VERSION ]]; then
    mkdir -p "$dir"
    chmod 700 "$dir"
    ((EUID != 0)) || chown nobody "$dir"
    cache=${POSTGRES_CACHE:+$POSTGRES_CACHE/postgres-$(postgres --version | cut -d' ' -f3).tar}
    if [[ -e $cache ]]; then
        "${owner[@]}" tar -xC "$dir" <"$cache"
    else
        (cd "$dir" && "${owner[@]}" initdb --username tyr --auth trust --encoding UTF8 --wal-segsize 1 --no-sync . >/dev/null)
        [[ -z $cache ]] || { tar -cf "$cache.$$" -C "$dir" . && mv "$cache.$$" "$cache"; }
    fi
fi
cd "$dir"
exec "${owner[@]}" postgres -D . -h 127.0.0.1 -p "$port" -k '' -c dynamic_shared_memory_type=mmap \
    -c shared_buffers=32MB -c max_wal_size=256MB "${@:3}"
