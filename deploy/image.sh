#!/usr/bin/env bash
# Builds the images tyr, tyr-redis, tyr-postgres, tyr-prometheus and tyr-proxy on the base image $1, by default Debian's.
set -euo pipefail
cd "$(dirname "$0")/.."

default_base=debian:bookworm-slim
own_base=tyr-base:bookworm

die() {
    echo "$1" >&2
    exit 1
}

have() {
    docker image inspect "$1" >/dev/null 2>&1
}

# Like Debian's slim image: no documentation but the licences, and apt keeps no downloads.
make_own_base() {
    deploy/packages.sh install image
    # Not an --aptopt: mmdebstrap runs the host's apt with those, and this would empty the host's cache.
    local clean_up='DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };'
    # Through a file, so that a failure half-way leaves no image behind.
    tarball=$(mktemp --suffix .tar)
    trap 'rm -f "$tarball"' EXIT
    # shellcheck disable=SC2016 # mmdebstrap sets $1 for its hooks
    mmdebstrap --quiet --variant=apt --include=passwd \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        --dpkgopt='path-exclude=/usr/share/info/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt=force-unsafe-io \
        --aptopt='Acquire::Languages "none"' --aptopt='Dir::Cache::pkgcache ""' --aptopt='Dir::Cache::srcpkgcache ""' \
        --customize-hook="echo '$clean_up' >\"\$1/etc/apt/apt.conf.d/no-downloads\"" \
        --customize-hook='rm -f "$1/etc/resolv.conf" "$1/etc/hostname"' \
        bookworm "$tarball"
    docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' "$tarball" $own_base
}

docker info >/dev/null || die "Docker does not answer. It must be installed and running, and you allowed to use it."

base=${1:-$default_base}
if ! have "$base" && ! docker pull "$base"; then
    [[ $base == "$default_base" ]] || die "The base image $base is not here, and cannot be pulled."
    echo "$base cannot be pulled, so the base is $own_base, made with mmdebstrap."
    base=$own_base
    have $own_base || make_own_base
fi

for target in redis postgres prometheus proxy; do
    docker build --force-rm --file deploy/Dockerfile --build-arg "BASE=$base" --target $target --tag tyr-$target .
done
# An argument without a value comes from the environment, if it is set there.
docker build --force-rm --file deploy/Dockerfile --build-arg "BASE=$base" --build-arg CFLAGS --build-arg LTO --tag tyr .
