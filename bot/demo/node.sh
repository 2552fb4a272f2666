#!/usr/bin/env bash
# A real one-node Kubernetes cluster without Docker or a container registry. cluster.py drives it.
#
#   node.sh run DIR PORT   run until standard input closes, then remove every trace, DIR included
#   node.sh exec DIR CMD   run CMD on the node, in DIR (kube-apiserver restarts when killed)
#
# Everything runs in private network, mount, PID and cgroup namespaces, with no route out.
# The images are registry.test/app:v1, :v2 and :v3, all busybox. Any other registry.test image is
# "not found", and any other registry is unreachable. There is no kube-proxy, DNS or metrics server.
set -euo pipefail
NODE_IP=10.77.0.1
API_IP=10.96.0.1

wait_for() {
  for _ in $(seq 240); do "$@" >/dev/null 2>&1 && return; sleep 0.25; done
  echo "gave up waiting for: $*" >&2
  return 1
}

write_credentials() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
  openssl req -x509 "${key[@]}" -subj /CN=lab-ca -keyout ca.key -out ca.crt \
    -addext keyUsage=critical,keyCertSign
  openssl req -x509 "${key[@]}" -subj /O=system:masters/CN=admin -CA ca.crt -CAkey ca.key \
    -keyout tls.key -out tls.crt -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:$API_IP"
  openssl genrsa -out sa.key 2048
}

write_kubeconfig() {
  cat >"$1" <<YAML
apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:$2", certificate-authority: $DIR/ca.crt}}]
users: [{name: admin, user: {client-certificate: $DIR/tls.crt, client-key: $DIR/tls.key}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
YAML
}

write_image() {
  mkdir -p image/root/{bin,etc,tmp} && cp "$(command -v busybox)" image/root/bin/
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "image/root/bin/$applet"; done
  chmod 1777 image/root/tmp
  tar -C image/root -cf image/layer.tar .
  cat >image/config.json <<JSON
{"architecture": "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <image/layer.tar | cut -d' ' -f1)"]}}
JSON
  cat >image/manifest.json <<JSON
[{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags":
  ["registry.test/pause:v1", "registry.test/app:v1", "registry.test/app:v2", "registry.test/app:v3"]}]
JSON
  tar -C image -cf image.tar manifest.json config.json layer.tar
}

write_node_config() {
  mkdir -p cni empty-registry registries/registry.test
  printf 'server = "%s"\n[host."%s"]\n' http://127.0.0.1:5000{,} >registries/registry.test/hosts.toml
  cat >cni/10-lab.conflist <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.77.0.0/16", "dataDir": "/run/cni",
           "routes": [{"dst": "$API_IP/32"}]}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$DIR/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "$DIR/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.test/pause:v1"
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = {bin_dir = "$(dirname "$(command -v host-local)")", conf_dir = "$DIR/cni"}
  registry = {config_path = "$DIR/registries"}
TOML
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $DIR/ca.crt}}
tlsCertFile: $DIR/tls.crt
tlsPrivateKeyFile: $DIR/tls.key
volumePluginDir: $DIR/volume-plugins
cgroupDriver: cgroupfs
maxPods: 250
containerLogMaxSize: 200Mi # rotation would take away the large logs that tests read
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
clusterDNS: [10.96.0.10]
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
  cat >audit.yaml <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts:firstfive"]}]
YAML
}

controllers() { cut -d: -f2 /proc/self/cgroup | grep .; }

# Moves this process into new cgroups, and lists those in DIR/cgroups.
enter_cgroups() {
  enter() { echo "$1" >>cgroups && echo "$BASHPID" >"$1/cgroup.procs"; }
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    # In cgroup v2 a group that holds processes cannot hand controllers down, so start from the root.
    mkdir "/sys/fs/cgroup/firstfive-$$" && enter "/sys/fs/cgroup/firstfive-$$"
    return
  fi
  for controller in $(controllers); do
    local parent=/sys/fs/cgroup/${controller#name=}$(grep ":$controller:" /proc/self/cgroup | cut -d: -f3)
    mkdir "$parent/firstfive-$$"
    if [[ $controller == cpuset ]]; then cp "$parent"/cpuset.{cpus,mems} "$parent/firstfive-$$"; fi
    enter "$parent/firstfive-$$"
  done
}

mount_cgroups() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    umount /sys/fs/cgroup && mount -t cgroup2 cgroup2 /sys/fs/cgroup
    return
  fi
  umount --recursive /sys/fs/cgroup && mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $(controllers); do
    mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
}

remove_cgroups() {
  for child in $(<"$DIR/cgroups"); do [[ ! -d $child ]] || find "$child" -depth -type d -delete || return 1; done
}

# PID 1 of the namespaces: when it ends, every server and container ends with it.
run_inside() {
  start() { "$@" >>"log/$1.log" 2>&1 & }
  keep() { while :; do start "$@"; echo $! >"$1.pid"; wait $! || sleep 1; done & }
  mount --make-rshared /
  for folder in /run /var/log /var/lib; do mount -t tmpfs tmpfs "$folder"; done
  # The kubelet overwrites these machine-wide settings; it gets private copies instead.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$setting" >"/run/${setting##*/}" && mount --bind "/run/${setting##*/}" "/proc/sys/$setting"
  done
  mount_cgroups
  # Under systemd-resolved the file is a link into /run, which is now empty.
  [[ ! -e /etc/resolv.conf ]] || { echo nameserver 127.0.0.1 >resolv.conf && mount --bind resolv.conf /etc/resolv.conf; }
  ip() { busybox ip "$@"; }
  ip link set lo up && ip addr add "$API_IP/32" dev lo
  # A bridge with no address of its own borrows a pod's, and the other pods lose the node when that one ends.
  ip link add cni0 type bridge && ip link set cni0 address 02:00:0a:4d:00:01
  ip addr add "$NODE_IP/16" dev cni0 && ip link set cni0 up

  start etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
  start containerd --config containerd.toml
  start busybox httpd -f -p 127.0.0.1:5000 -h empty-registry
  start socat UNIX-LISTEN:api.sock,fork,backlog=512 TCP:127.0.0.1:6443,nodelay
  start socat "TCP-LISTEN:443,bind=$API_IP,fork,nodelay,backlog=512" TCP:127.0.0.1:6443,nodelay
  keep kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
    --allow-privileged --authorization-mode RBAC --client-ca-file ca.crt --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file tls.crt --tls-private-key-file tls.key --service-account-issuer https://lab.test \
    --service-account-key-file sa.key --service-account-signing-key-file sa.key \
    --kubelet-client-certificate tls.crt --kubelet-client-key tls.key \
    --kubelet-preferred-address-types InternalIP --audit-policy-file audit.yaml --audit-log-path log/audit.log
  wait_for ctr -n k8s.io images import image.tar
  wait_for kubectl --kubeconfig inner.kubeconfig get --raw /readyz
  start kube-controller-manager --kubeconfig inner.kubeconfig --leader-elect=false --secure-port 0 \
    --service-account-private-key-file sa.key --root-ca-file ca.crt --kube-api-qps 200 --kube-api-burst 400
  start kube-scheduler --kubeconfig inner.kubeconfig --leader-elect=false --secure-port 0
  start kubelet --config kubelet.yaml --kubeconfig inner.kubeconfig --root-dir "$DIR/kubelet" \
    --cert-dir "$DIR/kubelet/pki" --hostname-override node-1 --node-ip "$NODE_IP"
  wait
}

clean_up() {
  trap '' INT TERM PIPE
  kill -KILL $(jobs -p) 2>/dev/null || true
  cd / && wait_for remove_cgroups && wait_for rm -rf --one-file-system "$DIR"
}

run() {
  cd "$DIR" && mkdir log && touch cgroups
  trap clean_up EXIT
  export KUBECACHEDIR=$DIR/cache KUBECONFIG=$DIR/kubeconfig
  write_credentials 2>log/openssl.log
  write_kubeconfig kubeconfig "$1"
  write_kubeconfig inner.kubeconfig 6443
  write_image
  write_node_config
  # Entered first, so that the cgroup namespace is rooted at the new group.
  (enter_cgroups && exec unshare --cgroup "$BASH" "$SELF" isolate "$DIR") </dev/null >log/cluster.log 2>&1 &
  local node=$!
  echo $node >node.pid
  socat "TCP-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=512" UNIX-CONNECT:api.sock \
    </dev/null >log/port.log 2>&1 &
  ready() { kubectl wait --for=condition=Ready node/node-1 --timeout=1s && kubectl get serviceaccount default; }
  settled() { ! kill -0 $node || ready; }
  wait_for settled && ready >/dev/null 2>&1 || { tail -qn 1 log/{cluster,containerd,kubelet}.log >&2; return 1; }
  echo ready
  cat >/dev/null
}

isolate() {
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
    # cgroup v2 hands controllers only to the children of an empty group.
    mkdir "$(<cgroups)/node" && echo $$ >"$(<cgroups)/node/cgroup.procs"
    sed -E 's/[a-z_]+/+&/g' "$(<cgroups)/cgroup.controllers" >"$(<cgroups)/cgroup.subtree_control"
  fi
  exec unshare --net --mount --pid --mount-proc --fork --kill-child "$BASH" "$SELF" inside "$DIR"
}

SELF=$(realpath "$0")
DIR=$(realpath "$2")
case $1 in
  run) run "$3" ;;
  isolate) isolate ;;
  inside) run_inside ;;
  exec) exec nsenter --target "$(pgrep -P "$(<"$DIR/node.pid")")" --all --wd "${@:3}" ;;
esac
