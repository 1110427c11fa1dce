# shellcheck shell=bash
# Installs the programs of the tests' Kubernetes cluster. Source it after setup.sh.

# tests/harness/kubernetes.py reads the same variable, and has the same default.
KUBERNETES_VERSION=${TEST_KUBERNETES_VERSION:-1.34.3}

# tests/harness/helm.py does likewise.
HELM_VERSION=${TEST_HELM_VERSION:-4.2.0}

install_helm() { install_from_conda kubernetes-helm "$HELM_VERSION" helm >/dev/null; }

install_kubernetes() {
    local home=$TASKTALLY_CACHE/kubernetes-$KUBERNETES_VERSION
    unpack_servers docker.io containerd runc busybox-static containernetworking-plugins
    [ ! -x "$home/bin/kubelet" ] || return 0
    command -v micromamba >/dev/null || return 1
    say "Installing Kubernetes $KUBERNETES_VERSION and etcd from conda-forge into $home"
    micromamba create -y -q -p "$home" -c conda-forge "kubernetes-server=$KUBERNETES_VERSION" \
        "kubernetes-client=$KUBERNETES_VERSION" etcd=3.4.16 >&2
}
