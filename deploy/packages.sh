#!/usr/bin/env bash
# Finds which packages of packages.txt are missing, and installs them on Debian and its relatives.
set -euo pipefail

list=$(dirname "$0")/packages.txt
PATH=$PATH:/usr/sbin:/sbin
missing=() wanted=() services=()

die() {
    printf '%s\n' "$@" >&2
    exit 1
}

is_present() {
    local package=$1 provides=$2
    if [[ $provides == *.py ]]; then
        /usr/bin/python3 -c "import ${provides%.py}" 2>/dev/null
    elif [[ $provides != *.h ]]; then
        command -v "$provides" >/dev/null
    elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        # shellcheck disable=SC2086 # as in make, both may hold several words
        echo "#include <$provides>" | ${CC:-cc} ${CPPFLAGS:-} -E -x c - >/dev/null 2>&1
    fi
}

find_missing() {
    local group rows package provides service
    for group; do
        rows=$(grep -E "^([a-z]+,)?${group}[, ]" "$list") || die "$list has no group '$group'."
        while read -r _ package provides service; do
            is_present "$package" "$provides" && continue
            missing+=("$package")
            wanted+=("$(printf '  %-20s for %s' "$package" "$provides")")
            [[ -z $service ]] || services+=("$service")
        done <<<"$rows"
    done
}

# Fails, with the reason why nothing was installed.
explain() {
    command -v apt-get >/dev/null ||
        die "These are Debian's names. Install your system's packages for the same commands and headers."
    die "$1 To install them yourself:" "  sudo apt-get install --no-install-recommends ${missing[*]}"
}

install_missing() {
    local as_root=() service
    if ((EUID != 0)); then
        command -v sudo >/dev/null || explain "Installing needs root, and there is no sudo."
        as_root=(sudo)
    fi
    echo "Installing them${as_root:+ with sudo}. AUTO_INSTALL=0 turns this off." >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 -o Dpkg::Use-Pty=0)
    # One broken source of another vendor fails the update, although Debian's own lists arrived.
    "${apt[@]}" update || echo "Not every package list could be updated; trying with those at hand." >&2
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null || explain "The installation failed."
    for service in "${services[@]}"; do
        echo "Turning off the system service $service, which its package enabled." >&2
        "${as_root[@]}" service "$service" stop >/dev/null
        "${as_root[@]}" update-rc.d "$service" disable
    done
}

[[ $# -ge 2 && $1 =~ ^(check|install)$ ]] || die "Usage: $0 check|install GROUP..."
find_missing "${@:2}"
((${#missing[@]})) || exit 0
printf '%s\n' "These packages are missing:" "${wanted[@]}" >&2
if [[ $1 == check ]]; then
    explain "'make run' and 'make test' install what they need."
elif [[ ${AUTO_INSTALL:-1} == 0 ]] || ! command -v apt-get >/dev/null; then
    explain "AUTO_INSTALL is 0."
fi
install_missing
