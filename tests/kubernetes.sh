#!/usr/bin/env bash
# Runs the commands of docs/kubernetes.md against an API server of its own, which has no nodes. $1 is the build's folder.
set -euo pipefail
cd "$(dirname "$0")/.."
source=$PWD
programs=$(realpath "$1")/kubernetes
PATH=$(realpath "$1")/bin:$programs/bin:$PATH

[[ -x $programs/bin/kube-apiserver ]] ||
    micromamba create --quiet --yes --prefix "$programs" --override-channels --channel conda-forge \
        kubernetes-server=1.34 kubernetes-client=1.34 etcd

work=$(mktemp -d)
servers=()
trap 'kill -KILL "${servers[@]}" 2>/dev/null; wait 2>/dev/null; rm -rf "$work"' EXIT
cd "$work"
cp -R "$source/deploy/kubernetes" .
tyr certificate --dir . >/dev/null
mv development.crt fullchain.pem
mv development.key privkey.pem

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

mkdir tls
cp fullchain.pem tls/tls.crt
cp privkey.pem tls/tls.key
# shellcheck disable=SC2016 # a template's variables
shared=$(kubectl get configmaps --output go-template='{{range .items}}{{range $k, $v := .data}}{{$k}}={{$v}} {{end}}{{end}}')
for service in gateway login world; do
    own=$(kubectl get deployment $service --output \
        go-template='{{range (index .spec.template.spec.containers 0).env}}{{if .value}}{{.name}}={{.value}} {{end}}{{end}}')
    read -ra settings <<<"${shared//\/etc\/tyr/$work} ${own//\/etc\/tyr/$work}"
    env "${settings[@]}" tyr-$service --check
done
