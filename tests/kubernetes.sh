#!/usr/bin/env bash
# Runs the commands of docs/kubernetes.md against an API server of its own, and then the pods that it describes, under
# bots that keep books. The server has no nodes: pods.sh stands in for one. $1 is the build's folder.
set -euo pipefail
cd "$(dirname "$0")/.."
source=$PWD
programs=$(realpath "$1")/kubernetes
PATH=$(realpath "$1")/bin:$programs/bin:$PATH

[[ -x $programs/bin/kube-apiserver ]] ||
    micromamba create --quiet --yes --prefix "$programs" --override-channels --channel conda-forge \
        kubernetes-server=1.34 kubernetes-client=1.34 etcd

# shellcheck source=tests/checks.sh
. tests/checks.sh
# shellcheck source=tests/pods.sh
. tests/pods.sh

work=$(mktemp -d)
servers=()

clean_up() {
    local status=$?
    set +e
    remove_node $status
    kill -KILL "${servers[@]}" 2>/dev/null
    wait 2>/dev/null
    rm -rf "$work"
    echo "kubernetes: $passed passed, $((status != 0)) failed"
}
trap clean_up EXIT
trap 'exit 130' INT TERM
cd "$work"
cp -R "$source/deploy/kubernetes" .
# Bots that never run out of gold, at a pace that leaves the machine some room.
printf '      - "%s"\n' 'TYR_MODULES__BAG__START=[{item: 1, count: 100000000}]' TYR_LIMITS__MESSAGES_PER_SECOND=20 \
    >>kubernetes/kustomization.yaml
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout privkey.pem -out fullchain.pem -subj /CN=tyr \
    -addext subjectAltName=DNS:gateway-1,DNS:gateway-2 2>/dev/null

address=127.77.0.1 # so that the usual ports are free
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2>/dev/null
etcd --listen-client-urls http://$address:2379 --advertise-client-urls http://$address:2379 \
    --listen-peer-urls http://$address:2380 >etcd.log 2>&1 &
servers+=($!)
kube-apiserver --etcd-servers http://$address:2379 --bind-address $address --advertise-address $address \
    --endpoint-reconciler-type none --cert-dir certificates --token-auth-file tokens.csv \
    --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer tyr --service-account-key-file accounts.key \
    --service-account-signing-key-file accounts.key >api.log 2>&1 &
servers+=($!)

kubectl() {
    command kubectl --kubeconfig /dev/null --cache-dir "$work/cache" --server https://$address:6443 \
        --insecure-skip-tls-verify --token "$token" --warnings-as-errors "$@"
}

until kubectl get namespace default >/dev/null 2>&1; do
    kill -0 "${servers[@]}" || { tail api.log etcd.log >&2 && exit 1; }
    sleep 0.2
done
kubectl label namespace default pod-security.kubernetes.io/{enforce,warn}=restricted

# shellcheck disable=SC2016 # those are a page's backticks
eval "$(sed -n '/^```sh/,/^```$/{/^```/d;p}' "$source/docs/kubernetes.md")"

# player DOCKER_OPTION... tyr WORD...
player() {
    docker run "${on_node[@]}" --volume "$work/fullchain.pem:/ca.pem:ro" "$@" --ca-file /ca.pem
}

# From the next lines that the bots print.
all_play() {
    local since=$EPOCHREALTIME
    sleep 1.5
    [[ $(docker logs --since "$since" "$crowd" 2>&1) == *' 10/10 playing  0 interrupted  '[1-9]* ]]
}

# Whether a player gets in through each port of the Service, at both addresses of the pod $1.
takes_players() {
    local family target
    for family in 4 6; do
        for target in "tls://$1:$(service_port gateway tls)" "wss://$1:$(service_port gateway web)"; do
            player --rm --add-host "$1:$(pod_address "$1" $family)" tyr tyr call --gateway "$target" --enter bag.List \
                >/dev/null || return
        done
    done
}

logs_json() {
    local pod
    for pod; do
        ! docker logs "$node-$pod" 2>&1 | grep -v '^{.*}$' || return
    done
}

chmod 644 fullchain.pem
create_node
for service in gateway login world redis; do
    start_pod $service $service-1 4
done
for service in redis login world gateway; do
    check --eventually "$service starts, and passes its probes" passes_probes $service $service-1
done
check "players get in, over IPv4 and IPv6" takes_players gateway-1
schedule_pod gateway gateway-2 # there is no balancer, so the bots must know it
crowd=$(player --detach tyr tyr bot --gateway tls://gateway-1:7001,tls://gateway-2:7001 --count 10 --scenario books)
check --eventually "all play" all_play

for service in login world gateway; do
    start_pod $service $service-2 6
    check --eventually "a $service that has an IPv6 address passes its probes" passes_probes $service $service-2
    check "the old $service drains" end_pod $service $service-1
    check --eventually "all play on" all_play
done

start_pod world world-3 4
check --eventually "a third world passes its probes" passes_probes world world-3
end_pod redis redis-1 &
ending=$!
sleep 3 # a crowded world takes that long to hand over
check "a world drains while Redis is evicted too" end_pod world world-2
check "Redis stops" wait $ending
start_pod redis redis-2 4
check --eventually "the world finds the new Redis" passes_probes world world-3
check --eventually "all play on" all_play

check "every line of the logs is JSON" logs_json gateway-1 gateway-2 login-1 login-2 world-1 world-2 world-3
docker stop --time 60 "$crowd" >/dev/null
check "the books are right, and nobody logged in again" exited_cleanly "$crowd"
check "the ledger is in order" docker exec "$node-world-3" tyr ledger verify
check "the operator's token works" docker exec --env "TYR_ADMIN_TOKEN=$(<operator.token)" "$node-world-3" \
    tyr status --at 127.0.0.1:7021
