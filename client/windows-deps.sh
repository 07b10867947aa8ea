#!/usr/bin/env bash
# Gets what the Windows client links into a folder. OpenSSL and libsodium come built, from conda-forge. The small
# libraries are compiled by $CC into small.a, from the Debian sources of the versions that the servers use.
set -euo pipefail

die() {
    echo "$1" >&2
    exit 1
}

[[ $# == 1 && -n ${CC:-} ]] || die "Usage: CC=COMPILER $0 FOLDER"
command -v micromamba >/dev/null || die "The Windows client needs micromamba, to get OpenSSL and libsodium for Windows."
mkdir -p "$1"
cd "$1"
rm -rf apt conda include obj src small.a
mkdir -p apt/{lists/partial,sources} include/{isa-l,protobuf-c,sys} obj src

CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$PWD/conda" --platform win-64 \
    --override-channels --channel conda-forge openssl=3 libsodium

# The system's mirrors, with lists of our own, so that nothing of the system changes and root is not needed.
# shellcheck disable=SC2016 # these are apt's variables
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >apt/sources.list
[[ -s apt/sources.list ]] || die "apt knows no Debian mirror. On Debian, run 'apt-get update' first."
apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o "Dir::Etc::SourceParts=$PWD/apt/sources"
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
packages=(jansson libisal lz4 protobuf-c utf8proc)
(cd apt && "${apt[@]}" source --download-only "${packages[@]}" >/dev/null)
for package in "${packages[@]}"; do
    dpkg-source -q --no-check -x apt/"$package"_*.dsc "src/$package" # apt has checked it against the signed lists
done

cp src/jansson/src/jansson.h src/lz4/lib/lz4.h src/utf8proc/utf8proc.h include
cp src/libisal/include/crc.h include/isa-l
cp src/protobuf-c/protobuf-c/protobuf-c.h include/protobuf-c
cp /usr/include/"$(gcc -print-multiarch)"/sys/queue.h include/sys # only macros, which mingw-w64 lacks
sed -e 's/@json_inline@/inline/' -e 's/@json_have_[a-z_]*@/1/' src/jansson/src/jansson_config.h.in >include/jansson_config.h
printf '#define %s 1\n' HAVE_{STDINT_H,UNISTD_H,ATOMIC_BUILTINS} USE_WINDOWS_CRYPTOAPI >include/jansson_private_config.h

# isa-l's own crc32_iscsi picks among versions in assembly; the one in C takes its name.
cd obj
printf '%s\n' ../src/{utf8proc/utf8proc.c,lz4/lib/lz4.c,protobuf-c/protobuf-c/protobuf-c.c,libisal/crc/crc_base.c} \
    ../src/jansson/src/*.c |
    xargs -n 1 -P "$(nproc)" "$CC" -c -w -Os -fstack-protector-strong -I../include -I../include/isa-l -DUTF8PROC_STATIC \
        -Dcrc32_iscsi_base=crc32_iscsi -DHAVE_CONFIG_H
"$("$CC" -print-prog-name=ar)" rcs ../small.a ./*.o
