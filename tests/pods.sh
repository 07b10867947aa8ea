# shellcheck shell=bash disable=SC2016 # the dollars in single quotes are a template's
# A stand-in for a node of Kubernetes. Docker runs a pod as the API server describes it: its command, variables, user, memory,
# read-only root, volumes, probes, preStop and time to end. It takes root to give the volumes their owners.
node=tyr-node-$$
on_node=(--label "$node" --network "$node" --dns 127.0.0.1) # a name that Docker does not know is asked of nobody

# spec SERVICE TEMPLATE, in which $pod and $main, its one container, are set. Answers are kept, as kubectl is slow to start.
spec() {
    local kept
    kept=spec-$(cksum <<<"$*")
    [[ -e $kept ]] || kubectl get deployments,statefulsets --field-selector "metadata.name=$1" --output \
        "go-template={{range .items}}{{\$pod := .spec.template.spec}}{{\$main := index \$pod.containers 0}}$2{{end}}" >"$kept"
    cat "$kept"
}

create_node() {
    docker network create --internal --ipv6 --subnet "fd54:7972:$(printf %x $(($$ % 65536)))::/64" "$node" >/dev/null
}

# remove_node STATUS
remove_node() {
    local container all
    mapfile -t all < <(docker ps --all --quiet --filter "label=$node")
    for container in "${all[@]}"; do
        (($1 == 0)) || docker logs --tail 8 "$container"
    done
    ((${#all[@]} == 0)) || docker rm --force "${all[@]}" >/dev/null
    docker network rm "$node" >/dev/null 2>&1
}

# pod_address POD 4|6
pod_address() {
    local field=IPAddress
    (($2 == 4)) || field=GlobalIPv6Address
    docker inspect --format "{{range .NetworkSettings.Networks}}{{.$field}}{{end}}" "$node-$1-pause"
}

# container_port SERVICE NAME
container_port() {
    spec "$1" "{{range \$main.ports}}{{if eq .name \"$2\"}}{{.containerPort}}{{end}}{{end}}"
}

# service_port SERVICE NAME: where that port of the Service leads.
service_port() {
    container_port "$1" "$(kubectl get service "$1" --output "jsonpath={.spec.ports[?(@.name==\"$2\")].targetPort}")"
}

# Makes the folder of each volume of the service $1, and prints the options that mount them.
mount_volumes() {
    local name path secret mode key value group
    group=$(spec "$1" '{{or $pod.securityContext.fsGroup 0}}')
    while read -r name path secret mode; do
        install -d -m 2775 -g "$group" "$1-$name"
        [[ -z $secret ]] || while read -r key value; do
            base64 -d <<<"$value" | install -m "$mode" -g "$group" /dev/stdin "$1-$name/$key"
        done < <(kubectl get secret "$secret" --output 'go-template={{range $k, $v := .data}}{{println $k $v}}{{end}}')
        echo "--volume=$PWD/$1-$name:$path${secret:+:ro}"
    done < <(spec "$1" '{{range $mount := $main.volumeMounts}}{{.name}} {{.mountPath}} {{range $pod.volumes}}
        {{- if eq .name $mount.name}}{{.secret.secretName}} {{printf "%o" .secret.defaultMode}}{{end}}{{end}}{{println}}{{end}}')
}

# schedule_pod SERVICE POD: gives it its addresses and names.
schedule_pod() {
    docker run --detach --init --name "$node-$2-pause" "${on_node[@]}" --network-alias "$2" \
        --network-alias "$1.default.svc.cluster.local" --dns-option ndots:5 \
        --dns-search={default.svc.,svc.,}cluster.local tyr sleep infinity >/dev/null
}

# start_pod SERVICE POD 4|6: the last says which of its addresses is status.podIP.
start_pod() {
    local map words
    docker inspect "$node-$2-pause" >/dev/null 2>&1 || schedule_pod "$1" "$2"
    mapfile -t words < <(
        mount_volumes "$1"
        for map in $(spec "$1" '{{range $main.envFrom}}{{println .configMapRef.name}}{{end}}'); do
            kubectl get configmap "$map" --output 'go-template={{range $k, $v := .data}}--env={{$k}}={{println $v}}{{end}}'
        done
        spec "$1" '{{range $main.env}}--env={{.name}}={{with .valueFrom}}{{.fieldRef.fieldPath}}{{else}}{{.value}}{{end}}
{{end}}{{with $pod.securityContext}}{{with .fsGroup}}--group-add={{println .}}{{end}}
            {{- with .runAsUser}}--user={{.}}:{{println $pod.securityContext.runAsGroup}}{{end}}{{end}}
            {{- if $pod.shareProcessNamespace}}--pid=container:PAUSE{{println}}{{end}}
            {{- with $main.securityContext}}--read-only={{println .readOnlyRootFilesystem}}
            {{- range .capabilities.drop}}--cap-drop={{println .}}{{end}}{{end -}}
            --memory={{println $main.resources.limits.memory}}
            {{- with $main.command}}--entrypoint={{index . 0 | println}}{{end}}{{println $main.image}}
            {{- range $main.args}}{{println .}}{{end}}' |
            sed "s/=metadata.name$/=$2/; s/=status.podIP$/=$(pod_address "$2" "$3")/; s/:PAUSE$/:$node-$2-pause/; /^--memory/s/i$//"
    )
    docker run --detach --name "$node-$2" --label "$node" --label "podIP=$(pod_address "$2" "$3")" \
        --network "container:$node-$2-pause" "${words[@]}" >/dev/null
}

# run_in SERVICE POD FIELD: the command at that field of its container, if there is one.
run_in() {
    local words
    mapfile -t words < <(spec "$1" "{{range \$main.$3.exec.command}}{{println .}}{{end}}")
    ((${#words[@]} == 0)) || docker exec "$node-$2" "${words[@]}"
}

# passes_probes SERVICE POD
passes_probes() (
    address=$(docker inspect --format '{{.Config.Labels.podIP}}' "$node-$2")
    run_in "$1" "$2" readinessProbe || exit
    while read -r port path; do
        exec 3<>"/dev/tcp/$address/$(container_port "$1" "$port")" || exit
        printf 'GET %s HTTP/1.0\r\n\r\n' "$path" >&3
        read -r _ status _ <&3 && ((status == 200)) || exit
    done < <(spec "$1" '{{with $main.readinessProbe.httpGet}}{{println .port .path}}{{end}}
        {{- with $main.livenessProbe.httpGet}}{{println .port .path}}{{end}}')
) 2>/dev/null

# end_pod SERVICE POD: whether it ends well, and in time.
end_pod() {
    local deadline=$((SECONDS + $(spec "$1" '{{$pod.terminationGracePeriodSeconds}}')))
    run_in "$1" "$2" lifecycle.preStop && ((SECONDS < deadline)) &&
        docker stop --time $((deadline - SECONDS)) "$node-$2" >/dev/null && exited_cleanly "$node-$2" &&
        docker rm --force "$node-$2-pause" >/dev/null
}
