#!/usr/bin/env bash
# Tyr as a studio gets it. One clone is installed and packaged, and then deleted. The installation is moved, runs the
# demo, and follows the tutorial; the package runs the demo too, in a container that has none of Tyr's libraries.
set -euo pipefail
cd "$(dirname "$0")/.."
unset MAKEFLAGS MAKELEVEL BUILD SANITIZE

work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT

fail() {
    echo "tests/install.sh: $1" >&2
    exit 1
}

quietly() {
    local log
    log=$(mktemp -p "$work")
    "$@" >"$log" 2>&1 || { cat "$log" >&2 && fail "failed: $*"; }
}

# With the `tyr` on the PATH, in a folder that has no settings.
run_demo() (
    set -eu
    cd "$(mktemp -d -p "${1:-/tmp}")"
    tyr up --dir data --port 0 &
    until [[ -e data/cluster.json ]]; do kill -0 $! && sleep 0.05 || exit 1; done
    tyr call --dir data --enter shop.Buy '{"item": 2, "count": 3}' bag.List | grep '"997"' && played=0 || played=1
    kill $! && wait $! && exit "$played"
)

# The working tree as it is, committed or not.
build_from_a_clone() {
    local git=(git --git-dir "$work/origin.git" --work-tree . -c user.name=test -c user.email=test@example.com)
    git init --quiet --bare "$work/origin.git"
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --message tyr
    git clone --quiet "file://$work/origin.git" "$work/clone"
    quietly make -C "$work/clone" install CFLAGS=-O0 LTO= DESTDIR="$work/stage" PREFIX=/opt/tyr
    DEB_BUILD_OPTIONS=noautodbgsym quietly make -C "$work/clone" deb CFLAGS=-O0 LTO=
    mv "$work"/clone/build/deb/tyr_*.deb "$work/tyr.deb"
    mv "$work/stage/opt/tyr" "$work/moved"
    rm -rf "$work/clone" "$work/origin.git" "$work/stage"
}

# `make image` leaves tyr-redis: Debian with Redis, and nothing else that Tyr needs.
check_package() {
    if docker image inspect tyr-redis >/dev/null 2>&1; then
        quietly docker run --rm --interactive --user root --entrypoint bash tyr-redis -ec "
            cat >/tmp/tyr.deb
            apt-get -qq update
            DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends /tmp/tyr.deb
            $(declare -f run_demo)
            run_demo" <"$work/tyr.deb"
        echo "The package installs in a container, and runs the demo."
    else
        dpkg-deb --extract "$work/tyr.deb" "$work/unpacked"
        PATH=$work/unpacked/usr/bin:$PATH quietly run_demo "$work"
        echo "The package runs the demo. It was only unpacked: there is no image tyr-redis to install it in."
    fi
}

check_hardening() {
    local file
    for file; do
        [[ $(readelf --wide --file-header --segments --dynamic --dyn-syms "$file") == \
            *Type:*DYN*GNU_STACK*' RW '*GNU_RELRO*BIND_NOW*__stack_chk_fail* ]] || fail "$file is not hardened"
    done
}

check_files() {
    local prefix=$work/moved library symbol name
    for library in "$prefix"/lib/lib*.so; do
        readelf --dynamic "$library" | grep 'SONAME.*\.so\.[0-9]' >/dev/null || fail "$library has no soname"
        for symbol in $(nm --dynamic --defined-only --format=just-symbols "$library"); do
            grep -qrw "$symbol" "$prefix/include" || fail "$library exports $symbol, which no header declares"
        done
    done
    for name in tyr-gateway tyr-login tyr-world; do
        grep -q "^ExecStart=.*/opt/tyr/bin/$name" "$prefix/lib/systemd/system/$name.service" || fail "no unit for $name"
    done
    for name in tyr tyr-up tyr-new tyr-world; do
        grep -qi "^\.TH $name " "$prefix/share/man/man1/$name.1" || fail "no man page for $name"
    done
    check_hardening "$prefix"/bin/* "$prefix"/lib/lib*.so "$prefix/lib/tyr/shop.so"
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    # shellcheck disable=SC2046 # pkg-config prints several words
    printf '#include <tyr/client.h>\nint main(void) { ty_client_destroy(0); }\n' |
        cc -x c - $(pkg-config --cflags --libs tyr-client) -o "$work/client"
    LD_LIBRARY_PATH=$prefix/lib "$work/client"
    # shellcheck disable=SC2046
    printf '#include <tyr/tyr.h>\n' | cc -fsyntax-only -x c - $(pkg-config --cflags tyr)
}

# The bots' own count must be the server's, and a wrong reply must fail the command.
add_scenario() {
    mkdir bots
    cat >bots/counter.c <<'SCENARIO'
#include "top_news.pb-c.h"

#include <stdlib.h>
#include <tyr/bot.h>

static void act(ty_bot *bot, void *state)
{
    (void)state;
    ty_bot_send(bot, &((TopNews__Count)TOP_NEWS__COUNT__INIT).base, 0);
}

static void on_reply(ty_bot *bot, void *state, const ty_bot_request *request, const ty_client_event *reply)
{
    (void)request;
    uint64_t *count = state;
    const TopNews__Counted *counted = ty_bot_expect(bot, reply, &top_news__counted__descriptor);
    if (counted && counted->count != (*count += (uint64_t)atoi(getenv("STEP"))))
        ty_bot_wrong(bot, "miscounted");
}

TY_SCENARIO(.name = "counter", .state_bytes = sizeof(uint64_t), .act = act, .on_reply = on_reply);
SCENARIO
}

check_tools() (
    bots=(tyr bot --dir data --count 2 --duration 0.2 --scenario)
    tyr up --dir data --port 0 >up.log 2>&1 &
    trap 'kill $! && wait' EXIT
    until [[ -e data/cluster.json ]]; do kill -0 $! && sleep 0.05 || exit 1; done
    [[ $(tyr call --dir data --enter --listen 0.2 2>&1) == *'"push":"bag.State"'* ]] || fail "tyr call hides the role's state"
    STEP=1 quietly "${bots[@]}" build/bots/counter.so
    [[ $(STEP=2 "${bots[@]}" build/bots/counter.so 2>&1 || echo red) == *miscounted*red ]] || fail "a wrong reply passed"
    [[ $("${bots[@]}" build/bots/none.so 2>&1) == *'cannot load the scenario'* ]] || fail "a missing scenario passed"
)

# The tutorial's game, and then what the tutorial leaves out.
check_game() (
    export CFLAGS='-O0 -Werror'
    tutorial=$PWD/tests/tutorial.sh
    mkdir "$work/my games"
    cd "$work/my games"
    quietly "$tutorial"
    cd quest
    rm tests/cluster_test.c # it has run
    echo 'services: [{name: press, modules: []}]' >>tyr.yaml
    quietly tyr new module top_news --service press
    quietly tyr new module news --service login
    quietly tyr new module shop --service world --copy
    sed -i 's/is not for sale/is sold out/' modules/shop/shop.c
    cat >tests/sold_test.c <<'TEST'
#include "shop.pb-c.h"
#include <string.h>
#include <tyr/test.h>
START_TEST(the_copy_answers)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");
    TY_TEST_SEND(ann, shop__buy, .item = 1, .count = 1);
    ck_assert_ptr_nonnull(strstr(ty_test_refusal(ann), "is sold out"));
}
END_TEST
TY_TESTS(&the_copy_answers);
TEST
    add_scenario
    quietly make test
    check_tools
    quietly tyr protocol export client
    grep -q '"top_news.Count": 4160' client/opcodes.json || fail "the export lacks the game's opcode"
    quietly protoc-c -Iclient --c_out=client client/news.proto client/top_news.proto client/shop.proto

    echo 'int left_over;' >modules/news/extra.c
    quietly make
    rm modules/news/extra.c
    quietly make
    [[ $(nm build/modules/news.so) != *left_over* ]] || fail "a deleted source is still in its module"

    rm -r modules/shop
    make test >again.log 2>&1 && fail "the game's shop still runs after its folder was deleted"
    [[ $(grep ':[EF]:' again.log) == tests/sold_test.c:*:F:the_copy_answers:* ]] || fail "$(cat again.log)"

    cp -R "$(tyr --prefix)"/share/tyr/modules/* modules # any stock module can be a game's own
    quietly make
    check_hardening build/modules/shop.so
)

build_from_a_clone
check_package &
package=$!
export PATH=$work/moved/bin:$PATH
quietly run_demo "$work"
check_files
check_game
echo "The installation runs the demo and the tutorial after being moved."
wait $package
