# shellcheck shell=bash
# Settings and helpers that the lab's scripts share.

lab_dir=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# Outside the checkout, so that a fresh clone builds nothing again.
export LAB_CACHE=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gnmic-fleet}
# Another value names another, independent cluster.
export LAB_STATE=${LAB_STATE:-${TMPDIR:-/tmp}/gnmic-fleet-demo}
tools=$LAB_CACHE/kubernetes
export PATH=$LAB_CACHE/bin:$tools/conda/bin:$tools/deb/usr/bin:$tools/deb/usr/sbin:$PATH:/usr/sbin:/sbin
# LAB_KUBERNETES=1.29 chooses the oldest version that is supported.
if [[ ${LAB_KUBERNETES:-} == 1.29 ]]; then
  PATH=$tools/conda-1.29/bin:$PATH
  export LAB_API_FLAGS="--feature-gates=ValidatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true"
fi
export LAB_DIR=$lab_dir
# The last release, against which upgrades and compatibility are tested.
release_commit=29ba45c
export LAB_RELEASE=$LAB_CACHE/release-$release_commit
# With LAB_IPV6=1, nodes, pods and Services have only IPv6 addresses.
if [[ -z ${LAB_IPV6:-} ]]; then
  export node_ip=10.88.0.1 pod_network=10.88.0.0/16 first_pod=10.88.1.1 service_network=10.96.0.0/16
else
  export node_ip=fd00:88::1 pod_network=fd00:88::/112 first_pod=fd00:88::101 service_network=fd00:96::/112
fi

busybox_file() { find "$tools/deb" -type f -name busybox -perm -u+x | head -1; }

say() { printf '==> %s\n' "$*"; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# await WHAT COMMAND...: waits until COMMAND succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for $what; the logs are in $LAB_STATE/logs"
    sleep 0.3
  done
}
