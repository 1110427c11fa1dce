"""A real Kubernetes cluster of two nodes, on a bridge in the sandbox that leads nowhere."""
import base64
import json
import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

import yaml

from . import sandbox
from .kubelet_logind import Logind
from .support import CACHE, ROOT, Process, fetch, free_port, program, skip, wait_for

VERSION = os.environ.get("TEST_KUBERNETES_VERSION") or "1.34.3"
MINOR_VERSION = int(VERSION.split(".")[1])
PROGRAMS = CACHE / f"kubernetes-{VERSION}/bin"
BRIDGE, GATEWAY = "cluster0", "192.0.2.1"
# There is no kube-proxy, so the API server itself listens where pods look for it.
SERVICES, API_ADDRESS = "198.51.100.0/24", "198.51.100.1"
PAUSE_IMAGE = "localhost/pause:1"
# Each node sees the folder `Kubernetes.shared` here.
SHARED = "/var/lib/cluster"
PATIENCE = 120

CONTAINERD = """version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
    "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.devmapper",
    "io.containerd.snapshotter.v1.zfs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
cni.conf_dir = "/var/lib/networks"
cni.bin_dir = "{plugins}"
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    # With this the kubelet stops, rather than change a setting of the kernel.
    "protectKernelDefaults": True,
    "oomScoreAdj": 0, "maxOpenFiles": 4096, "makeIPTablesUtilChains": False, "failSwapOn": False,
    "cgroupDriver": "cgroupfs", "resolvConf": "", "volumePluginDir": "/run/volume-plugins",
    # Only datadog_agent.py answers there.
    "clusterDNS": [GATEWAY], "clusterDomain": "cluster.local",
    # For `kubectl logs`. It admits only holders of the cluster's certificates.
    "authentication": {"x509": {"clientCAFile": f"{SHARED}/ca.crt"}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "healthzPort": 0, "readOnlyPort": 0, "nodeLeaseDurationSeconds": 12,
    # A machine that is short of room must not evict the tests' pods or remove their images.
    "evictionHard": {"memory.available": "10Mi"}, "imageGCHighThresholdPercent": 100,
    "localStorageCapacityIsolation": False,
}

KUBELET_SYSCTLS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic",
                   "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"]


def read_sysctls():
    return {name: Path("/proc/sys", name).read_text() for name in KUBELET_SYSCTLS}


def ip(arguments):
    subprocess.run([program("ip"), *arguments.split()], check=True)


class Node:
    """`kubelet` adds to its settings. It can measure its files only if they are `on_disk`."""

    def __init__(self, cluster, number, kubelet=None, on_disk=False, networked=True):
        self.cluster, self.number, self.name = cluster, number, f"node-{number}"
        self.address, self.process = f"192.0.2.{10 + number}", None
        self.pod_addresses = [f"192.0.2.{40 + 30 * number + each}" for each in range(30)]
        ip(f"address add {self.address} dev {BRIDGE}")
        self.disk = Path(tempfile.mkdtemp(prefix=f"tasktally-{self.name}-",
                                          dir="/var/tmp" if on_disk else None))
        (cluster.folder / self.name).symlink_to(self.disk)
        files = self.disk / "lib"
        for folder in (files / "cluster", files / "networks", files.with_name("log")):
            folder.mkdir(parents=True)
        plugins = Path(program("host-local", CACHE / "debian/usr/lib/cni", "/usr/lib/cni")).parent
        (files / "containerd.toml").write_text(
            CONTAINERD.format(pause=PAUSE_IMAGE, plugins=plugins))
        (files / "kubelet.json").write_text(
            json.dumps(KUBELET | {"address": self.address} | (kubelet or {})))
        self.logind = Logind(files / "bus")
        if networked:
            self.install_network()

    def install_network(self):
        """Until then the node is not ready."""
        addresses = {"subnet": "192.0.2.0/24", "gateway": GATEWAY,
                     "rangeStart": self.pod_addresses[0], "rangeEnd": self.pod_addresses[-1]}
        (self.disk / "lib/networks/pods.conflist").write_text(json.dumps({
            "cniVersion": "0.4.0", "name": "pods", "plugins": [{
                "type": "bridge", "bridge": BRIDGE,
                "ipam": {"type": "host-local", "ranges": [[addresses]],
                         "routes": [{"dst": SERVICES, "gw": GATEWAY}]}}]}))

    def power_on(self):
        places = [str(Path(program(name, PROGRAMS)).parent)
                  for name in ("kubelet", "containerd", "runc")]
        self.process = self.cluster.spawn(
            self.name, ROOT / "tests/harness/kubernetes_node.sh", self.cluster.folder, self.name,
            self.address, env={"PATH": os.pathsep.join([*places, os.environ["PATH"]]),
                               "TASKTALLY_SANDBOX": "1"})

    def power_off(self):
        self.process.kill()

    def readiness(self):
        """The status of its condition Ready: True, False or Unknown."""
        conditions = self.cluster.read(f"nodes/{self.name}")["status"]["conditions"]
        return next(each["status"] for each in conditions if each["type"] == "Ready")

    def is_ready(self):
        assert self.process.process.poll() is None, self.process.log[-4000:]
        return not self.cluster.read(f"nodes/{self.name}")["spec"].get("taints")

    def close(self):
        if self.process:
            self.power_off()
        self.logind.close()
        # Its processes may still be dying, and writing.
        wait_for(lambda: shutil.rmtree(self.disk) or True)


class Kubernetes:
    """The constructor starts the API server; `start_nodes` adds all that runs pods."""

    def __init__(self):
        assert sandbox.is_inside(), "mark the test as sandboxed"
        if not (PROGRAMS / "kubelet").exists():
            skip("Kubernetes is not installed; scripts/test installs it")
        self.folder = Path(tempfile.mkdtemp(prefix="kubernetes-"))
        self.shared, self.url = self.folder / "shared", f"https://{API_ADDRESS}"
        self.shared.mkdir()
        self.ca, self.processes = self.shared / "ca.crt", []
        # Without an address of its own, a bridge changes it as pods come and go.
        ip(f"link add name {BRIDGE} address 02:00:00:00:00:01 up type bridge")
        for address in (f"{GATEWAY}/24", API_ADDRESS):
            ip(f"address add {address} dev {BRIDGE}")
        self.nodes = [Node(self, number) for number in range(2)]
        self._certify("ca", "/CN=ca")
        self._certify("accounts", "/CN=accounts")
        self._certify("server", "/CN=server", f"subjectAltName=IP:{API_ADDRESS}")
        self.admin = self.kubeconfig("admin", "/O=system:masters")
        self.tls = ssl.create_default_context(cafile=self.ca)
        self.tls.load_cert_chain(self.shared / "admin.crt", self.shared / "admin.key")
        self.etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.spawn("etcd", PROGRAMS / "etcd", f"--data-dir={self.folder}/etcd",
                   f"--listen-client-urls={self.etcd}", f"--advertise-client-urls={self.etcd}",
                   f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                   f"--initial-cluster=default={peer}")
        self.start_api_server()

    def spawn(self, name, *command, env=None):
        self.processes.append(Process(self.folder / f"{name}.log", command, env))
        return self.processes[-1]

    def _certify(self, name, subject, extension=None):
        signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE",
                  "-addext", extension] if extension else []
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", subject, *signed,
                        "-keyout", f"{name}.key", "-out", f"{name}.crt"],
                       cwd=self.shared, check=True, capture_output=True)

    def kubeconfig(self, user, groups=""):
        """Writes a kubeconfig as kubeadm does, with the user's client certificate inside."""
        def data(name):
            return base64.b64encode((self.shared / name).read_bytes()).decode()

        self._certify(user, f"{groups}/CN={user}", "extendedKeyUsage=clientAuth")
        path = self.shared / f"{user}.kubeconfig"
        path.write_text(yaml.safe_dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "clusters": [{"name": "test", "cluster": {
                "server": self.url, "certificate-authority-data": data("ca.crt")}}],
            "users": [{"name": user, "user": {"client-certificate-data": data(f"{user}.crt"),
                                              "client-key-data": data(f"{user}.key")}}]}))
        return path

    def start_api_server(self):
        keys = self.shared
        self.api_server = self.spawn(
            "api-server", PROGRAMS / "kube-apiserver", f"--etcd-servers={self.etcd}",
            f"--bind-address={API_ADDRESS}", "--secure-port=443", f"--advertise-address={GATEWAY}",
            f"--service-cluster-ip-range={SERVICES}", "--authorization-mode=RBAC",
            f"--tls-cert-file={keys}/server.crt", f"--tls-private-key-file={keys}/server.key",
            f"--client-ca-file={self.ca}", f"--service-account-issuer={self.url}",
            f"--kubelet-client-certificate={keys}/admin.crt",
            f"--kubelet-client-key={keys}/admin.key",
            "--kubelet-preferred-address-types=InternalIP",
            f"--service-account-key-file={keys}/accounts.crt",
            f"--service-account-signing-key-file={keys}/accounts.key")

    def wait_for_api_server(self):
        def answer():
            assert self.api_server.process.poll() is None, self.api_server.log[-4000:]
            return self.kubectl("get", "--raw", "/readyz")
        wait_for(answer, "ok", PATIENCE)

    def start_nodes(self, images):
        """`images` is an archive from `docker save`, with PAUSE_IMAGE among them."""
        shutil.move(images, self.shared / "images.tar")
        self.wait_for_api_server()
        common = [f"--kubeconfig={self.admin}", "--leader-elect=false", "--secure-port=0"]
        self.spawn("controller-manager", PROGRAMS / "kube-controller-manager", *common,
                   f"--root-ca-file={self.ca}", f"--flex-volume-plugin-dir={self.folder}/flex",
                   f"--service-account-private-key-file={self.shared}/accounts.key",
                   "--node-monitor-grace-period=20s", "--node-monitor-period=2s")
        self.spawn("scheduler", PROGRAMS / "kube-scheduler", *common)
        for node in self.nodes:
            node.power_on()
        for node in self.nodes:
            wait_for(node.is_ready, timeout=PATIENCE)

    def kubectl(self, *args, stdin=""):
        """Gives the output. A failure is an OSError, so that `wait_for` tries again."""
        done = subprocess.run(
            [PROGRAMS / "kubectl", f"--kubeconfig={self.admin}", f"--cache-dir={self.folder}/cache",
             *map(str, args)], input=stdin, text=True, capture_output=True, timeout=PATIENCE)
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout

    def create(self, *objects):
        self.kubectl("create", "--validate=false", "-f", "-", stdin=yaml.safe_dump_all(objects))

    def get(self, kind, namespace="default"):
        return json.loads(self.kubectl("get", kind, "-n", namespace, "-o", "json"))["items"]

    def read(self, path):
        """Gives an object of the core API. It is much cheaper to poll than kubectl is."""
        status, body = fetch(f"{self.url}/api/v1/{path}", context=self.tls)
        if status != 200:
            raise OSError(body.decode())
        return json.loads(body)

    def write(self, method, path, body=None):
        """The same for a change."""
        status, answer = fetch(f"{self.url}/api/v1/{path}", json.dumps(body or {}).encode(), method,
                               {"Content-Type": "application/json"}, self.tls)
        assert status < 300, answer
        return json.loads(answer)

    def add_volume(self, name, node):
        """A real cluster's storage class would make it."""
        (self.shared / name).mkdir()
        self.write("POST", "persistentvolumes", {"metadata": {"name": name}, "spec": {
            "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
            "local": {"path": f"{SHARED}/{name}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [
                {"key": "kubernetes.io/hostname", "operator": "In", "values": [node.name]}]}]}}}})

    def close(self):
        for process in reversed(self.processes):
            process.kill()
        for node in self.nodes:
            node.close()
        ip(f"link delete {BRIDGE}")
