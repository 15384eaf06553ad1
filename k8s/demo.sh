#!/usr/bin/env bash
# Tries the manifests on kubectl's current context, in a namespace that it makes and deletes: demo.sh IMAGE
#
# It fits on the cluster while it deletes a busy worker, then fits with the Indexed Job, and compares both with a fit
# on this machine. Needs cofactor on PATH. ROWS sets the size of the first job, which must outlast the deletion.
# On one node whose storage cannot be shared, set ACCESS_MODE=ReadWriteOnce.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 IMAGE" >&2 && exit 2; }
image=$1 here=$(dirname "$0") work=$(mktemp -d) namespace=cofactor-demo-$RANDOM made=''

k() { kubectl --namespace "$namespace" "$@"; }
step() { printf '\n== %s\n' "$*"; }
fail() { echo "$0: $*" >&2 && exit 1; }

finish() {
  local status=$?
  set +e
  if [[ -n $made ]]; then
    ((status == 0)) || { k get pods,pvc; k get events --field-selector type=Warning; k logs -l app.kubernetes.io/name=cofactor --all-containers --prefix; } >&2
    kubectl delete namespace "$namespace" --wait=false
  fi
  rm -rf "$work"
  exit "$status"
}
trap finish EXIT

# await WHAT COMMAND... repeats a command until it succeeds.
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.1
  done
}

# deploy FOLDER applies one of the copied kustomizations, with the image and the access mode.
deploy() {
  kubectl kustomize "$work/$1" | sed "s|image: .*|image: $image|; s|ReadWriteMany|${ACCESS_MODE:-&}|" | k apply --warnings-as-errors -f -
}

# client runs a command against the coordinator. Each has a tunnel of its own, as kubectl may end one when a connection does.
client() (
  log=$(mktemp "$work/forward.XXXXXX")
  kubectl --namespace "$namespace" port-forward service/cofactor-coordinator :7070 >"$log" 2>&1 &
  trap 'kill $! 2>/dev/null || true' EXIT
  until address=$(grep -o -m1 '127\.0\.0\.1:[0-9]*' "$log"); do
    kill -0 $! 2>/dev/null || fail "$(cat "$log")"
    sleep 0.05
  done
  cofactor "$@" --coordinator "$address" --secret "$work/cluster/secret"
)

staffed() { (($(client workers --format csv | grep -c ,ready,) >= 2)); }
running() { client jobs --format csv | grep "^$id,running," >/dev/null; }
# busy finds a worker that has a task, once a tenth of a long pass is done.
busy() {
  local state progress seconds
  IFS=, read -r _ state progress _ seconds _ < <(client jobs --format csv | grep "^$id,")
  [[ $state == running || $state == waiting ]] || fail "the job is $state before a worker could be deleted; raise ROWS"
  ((${progress%\%} >= 10 && ${seconds%.*} >= 1)) || return
  victim=$(client workers --format csv | awk -F, 'NR > 1 && $6 > 0 { name = $1 } END { print name }')
  [[ -n $victim ]]
}

step "Making tables, and fitting them on this machine"
mkdir "$work/tables"
awk -v rows="${ROWS:-4000000}" -v sales="$work/tables/sales.csv" -v items="$work/tables/items.csv" 'BEGIN {
  print "item,price" >items
  for (i = 0; i < 1000; i++) print i "," (price[i] = 1 + int(20 * rand())) >items
  print "item,day,units" >sales
  for (n = 0; n < rows; n++) {
    i = int(1000 * rand()); day = int(1000 * rand())
    print i "," day "," int(50 - 2 * price[i] + day / 100 + 10 * rand()) >sales
  }
}'
formula='units ~ price' # Hundreds of steps make much work of few bytes.
for day in $(seq 2 3 998); do formula+=" + I(day > $day)"; done
job=("$formula" --data "$work/tables" --from 'sales JOIN items USING (item)')
cofactor fit "${job[@]}" --format csv >"$work/want.csv"

step "Deploying to $namespace on $(kubectl config current-context)"
cp -R "$here"/{cluster,example,batch} "$work"
rm -rf "$work/cluster/secret"
cofactor secret --out "$work/cluster/secret" >/dev/null
kubectl create namespace "$namespace"
made=yes
kubectl label namespace "$namespace" pod-security.kubernetes.io/{enforce,warn}=restricted
deploy cluster
k rollout status --timeout=5m statefulset/cofactor-coordinator
await "two workers" staffed
k rollout status --timeout=5m deployment/cofactor-worker

step "Deleting a worker in the middle of a job"
id=$(client fit "${job[@]}" --detach)
await "a busy worker" busy
client jobs | cut -c1-100
client workers
k delete pod "${victim%-*}" --now # A worker's name is its pod's, and a suffix. --now leaves it no time to drain.
client jobs | cut -c1-100
running || fail "the job did not outlast the worker; raise ROWS"
client jobs wait "$id" --format csv >"$work/got.csv"
k logs statefulset/cofactor-coordinator
"$here/../deploy/same_fit.sh" "$work/want.csv" "$work/got.csv"
k delete deployment/cofactor-worker # Makes room on a small cluster.

step "Running the Indexed Job"
deploy example
k wait --for=condition=Complete --timeout=5m job/cofactor-example
deploy batch
k wait --for=condition=Complete --timeout=5m job/cofactor-scan
k patch job/cofactor-fit --patch '{"spec": {"suspend": false}}'
k wait --for=condition=Complete --timeout=5m job/cofactor-fit
k get jobs
k logs job/cofactor-fit --container fit | tee "$work/got.csv"
cofactor example "$work/shop" >/dev/null
cofactor fit --job "$here/batch/job.yaml" --data "$work/shop" --format csv >"$work/want.csv"
"$here/../deploy/same_fit.sh" "$work/want.csv" "$work/got.csv"
