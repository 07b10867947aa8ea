#!/usr/bin/env bash
# story.sh write|read DIR DATA
# "write" fills the empty cluster in DIR, and "read" prints, as JSON lines, what a cluster makes of that later. DATA is
# the folder of the store's dump. What "read" prints does not depend on the date, or on the order in which entities wake.
set -euo pipefail
shopt -s inherit_errexit
dir=$2 key_file=$3/test-only-guest.key token_file=$3/test-only.token
export TYR_PASSWORD=test-only-password

# Prints only the replies, and without what differs from run to run.
call() {
    tyr call --dir "$dir" "$@" | sed -nE '/^\{"reply"/{s/"sender":[0-9]+,//; s/,"token":"[^"]*"//; p}'
}
ann() { call --name Ann --enter "$@"; }
bob() { call --name Bob --enter "$@"; }
cat_() { TYR_GUEST_KEY=$(<"$key_file") call --enter "$@"; }
admin() { tyr admin --dir "$dir" --json "$@"; }
refusal() { { "$@" 2>/dev/null || true; } | sed -E 's/.*("code":"[A-Z_]+").*/{\1}/'; }

# first FIELD: its first number in the JSON that comes in.
first() { tr -d ' \n' | grep -oE "\"$1\":\"?[0-9]+" | sed -n '1s/.*[":]//p'; }
id() { admin player role_name="$2" | first "$1"; }

# await TEXT COMMAND...: until it prints that.
await() {
    until [[ $("${@:2}") == *"$1"* ]]; do
        ((SECONDS < 60)) || { echo "never came: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# http METHOD PATH [BODY]: to the world, signed as a payment is.
http() {
    local body=${3-} mac
    mac=$(printf %s "$body" | openssl dgst -sha256 -hmac test-only-payment-secret -r | cut -d' ' -f1)
    exec 3<>"/dev/tcp/127.0.0.1/$(first http <"$dir/cluster.json")"
    printf '%s %s HTTP/1.0\r\nX-Signature: %s\r\nContent-Length: %d\r\n\r\n%s' "$1" "$2" "$mac" ${#body} "$body" >&3
    sed '1,/^\r$/d' <&3 && echo
}
pay() { http POST /payments "{\"order\": \"A-1\", \"role\": \"$1\", \"items\": [{\"item\": 2, \"count\": 9}]}"; }

# The cluster has limits.parcels 1, world.ledger_entries 6 and modules.mail.return_ms 3000.
write() {
    call --name Ann --register --role Ann
    call --name Ann --role Anna
    TYR_GUEST_KEY='' call --role Bob account.Claim "{\"name\": \"Bob\", \"password\": \"$TYR_PASSWORD\"}" 2>&1
    TYR_GUEST_KEY='' call --role Cat 2>&1 | sed -n 's/.*TYR_GUEST_KEY=//p' >"$key_file"
    tyr call --dir "$dir" elder.Login '{"name": "Dan"}' role.Create '{"name": "Dan"}' |
        sed -nE 's/.*"token":"([^"]*)".*/\1/p' >"$token_file"
    call --name Troll --register --role Troll
    local ann bob cat
    ann=$(id role Ann) bob=$(id role Bob) cat=$(id role Cat)

    admin ban user="$(id user Troll)" reason=Cheating
    admin permit user="$(id user Ann)" staff=true
    admin mute role="$bob" reason=Spam
    admin grant role="$ann" item=1 count=500 id=ticket-1
    admin move-zone zone=2 to=world-1
    pay "$cat"

    ann shop.Buy '{"item": 2, "count": 2}' shop.Buy '{"item": 101, "count": 2}' \
        heirloom.Forge '{"recipe": 1, "engraving": "Für Ann"}' heirloom.Hoard '{"gold": 70}' \
        heirloom.Wind '{"atMs": 7258118400000}' guild.Create '{"name": "Keepers"}' \
        guild.Deposit '{"item": 1, "count": 25}' zone.Travel '{"zone": 2}' heirloom.Carve '{"text": "Ann was here"}'
    bob guild.Join '{"name": "Keepers"}' shop.Buy '{"item": 2, "count": 3}' quests.Claim '{"quest": 1}'

    # One letter is opened. Two come back, and so never expire: Ann holds one, and the other waits in her inbox.
    ann mail.Send "{\"to\": \"$bob\", \"item\": 1, \"count\": 11, \"text\": \"opened\"}"
    await '"letters":1' bob mail.Collect
    ann mail.Send "{\"to\": \"$bob\", \"item\": 1, \"count\": 12, \"text\": \"held\"}" \
        mail.Send "{\"to\": \"$bob\", \"uniques\": [\"$(ann bag.List | first id)\"], \"text\": \"in the inbox\"}"
    await 'in the inbox' bob mail.List
    await '"body":{}' bob mail.List

    # These timers come due while no cluster runs.
    bob mail.Send "{\"to\": \"$cat\", \"item\": 1, \"count\": 13, \"text\": \"overdue\"}"
    await overdue cat_ mail.List
    cat_ heirloom.Wind '{"afterMs": 3000, "daily": true}'
    admin close-door text='Closed for the night'
}

read_() {
    local ann bob cat
    ann=$(id role Ann) bob=$(id role Bob) cat=$(id role Cat)
    admin audit
    admin door
    admin player account_name=Troll
    admin role role="$ann"
    echo "{\"ledger\": [$(tyr ledger show --dir "$dir" --json --role "$ann" | paste -sd,)]}"

    # The index wakes Cat, whose timers fire. Ann passes the door as staff.
    await '"alarms":1' admin role role="$cat"
    await '"parcels":{}' admin role role="$cat"
    await 'in the inbox' ann mail.List
    ann role.List bag.List heirloom.Tell quests.List guild.Info mail.List mail.Collect bag.List
    admin open-door
    await overdue bob mail.List
    bob mail.Collect bag.List quests.List
    cat_ bag.List heirloom.Tell
    [[ ! -e $token_file ]] || call account.Renew "{\"token\": \"$(<"$token_file")\"}" role.List
    call elder.Login '{"name": "DAN"}' elder.Ask '{"name": "Dan"}' role.List

    # The mute, the ban, the order and the pin hold.
    refusal bob chat.Say '{"text": "hello"}'
    refusal call account.Login "{\"name\": \"Troll\", \"password\": \"$TYR_PASSWORD\"}"
    pay "$cat"
    admin zones | grep -o '"zone":2[^}]*' | sed -E 's/.*("pinned":true).*/{\1}/'

    # The game goes on.
    ann shop.Buy '{"item": 2, "count": 1}' heirloom.Forge '{"recipe": 1, "engraving": "Later"}' heirloom.Tell
    tyr ledger total --dir "$dir" --json
    http GET /settings
}

case $1 in
write) write >/dev/null ;;
read) read_ ;;
esac
