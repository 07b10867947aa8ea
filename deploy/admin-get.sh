#!/usr/bin/env bash
# Prints a page of this container's admin port, and fails unless the status is 200. It spares the images a curl.
set -euo pipefail

if (($# != 2)); then
    echo "Usage: admin-get PORT PATH" >&2
    exit 2
fi
exec 3<>"/dev/tcp/127.0.0.1/$1"
printf 'GET %s HTTP/1.0\r\n\r\n' "$2" >&3
read -r _ status _ <&3
sed '1,/^\r$/d' <&3
if [[ $status != 200 ]]; then
    echo "$2 answered $status" >&2
    exit 1
fi
