#!/usr/bin/env bash
# The entry point of the image tyr-postgres: makes the user and the database `tyr` on an empty volume, and runs the
# server with the given options. Like the stack's Redis it asks for no password, as only the stack's network reaches it.
set -euo pipefail
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin):$PATH

if [[ ! -e $PGDATA ]]; then
    # Under another name, so that a start that is cut short leaves nothing that passes for a database.
    rm -rf "$PGDATA.new"
    initdb --auth trust --encoding UTF8 --locale C.UTF-8 --data-checksums "$PGDATA.new"
    echo 'host tyr tyr samenet trust' >>"$PGDATA.new/pg_hba.conf"
    printf '%s\n' 'CREATE USER tyr' 'CREATE DATABASE tyr OWNER tyr' |
        postgres --single -D "$PGDATA.new" -c exit_on_error=on postgres
    mv "$PGDATA.new" "$PGDATA"
fi
exec postgres -h '*' -k '' "$@"
