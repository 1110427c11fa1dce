"""Three copies of tasktally on the real Kubernetes cluster, each with its own way in."""
import shutil
from contextlib import closing

from .daemon import Daemon
from .kubernetes import PATIENCE
from .receivers import Collector
from .support import ROOT, wait_for


def install_manifests(cluster):
    """The pod and the Service are the first release's, which must go on working."""
    folder = cluster.folder / "manifests"
    shutil.copytree(ROOT / "contrib/kubernetes", folder)
    shutil.copytree(ROOT / "tests/data/kubernetes-0.1.0", folder, dirs_exist_ok=True)
    cluster.add_volume("state-0", cluster.nodes[0])
    cluster.kubectl("apply", "-k", folder)


def upgrade_manifests(cluster, agent):
    """By the changelog's steps, each until its new copy has reached the Datadog Agent."""
    cluster.add_volume("state-1", cluster.nodes[1])
    manifests = cluster.kubectl("kustomize", ROOT / "contrib/kubernetes")
    for number, text in enumerate([manifests.replace("replicas: 2", "replicas: 1"), manifests]):
        cluster.kubectl("apply", "-f", "-", stdin=text)
        wait_for(lambda: agent.lines.last("self.connected", copy=f"tasktally-{number}"), 1,
                 PATIENCE)


def ask_service(cluster, path):
    """Through the API server, which finds the Service's pod as kube-proxy would."""
    return cluster.kubectl(
        "get", "--raw", f"/api/v1/namespaces/tasktally/services/tasktally:http/proxy{path}")


def grant_shipped_role(cluster):
    cluster.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=tasktally",
                    "--user=reader")
    return ["--kubeconfig", cluster.kubeconfig("reader")]


def grant_pods_only(cluster):
    cluster.kubectl("create", "serviceaccount", "pods")
    cluster.kubectl("create", "clusterrole", "pods", "--verb=list,watch", "--resource=pods")
    cluster.kubectl("create", "clusterrolebinding", "pods", "--clusterrole=pods",
                    "--serviceaccount=default:pods")
    token = cluster.folder / "pods.token"
    token.write_text(cluster.kubectl("create", "token", "pods"))
    return ["--kubernetes", cluster.url, "--kubernetes-token-file", token,
            "--kubernetes-ca-cert", cluster.ca]


class Copies:
    """The three copies of tasktally, and what each has sent."""

    def __init__(self, cluster, stack):
        self.cluster, self.stack, self.daemons, self.settled = cluster, stack, {}, {}
        self.sent = {"shipped": Collector(host=cluster.nodes[0].address, port=8125),
                     "kubeconfig": Collector(), "pods only": Collector()}
        for collector in self.sent.values():
            stack.callback(collector.close)
        install_manifests(cluster)
        self.access = {"kubeconfig": grant_shipped_role(cluster),
                       "pods only": grant_pods_only(cluster)}
        for name in self.access:
            self.start(name)
        self.wait_until_in_sync()

    def start(self, name):
        state = self.cluster.folder / "state.db" if name == "kubeconfig" else "none"
        self.daemons[name] = self.stack.enter_context(closing(Daemon(
            self.cluster.folder, *self.access[name], "--statsd", self.sent[name].url,
            "--state", state, "--gauge-interval", "2s")))

    def wait_until_in_sync(self):
        wait_for(lambda: ask_service(self.cluster, "/readyz"), timeout=PATIENCE)
        for daemon in self.daemons.values():
            wait_for(lambda: daemon.get("/readyz")[0], 200, PATIENCE)

    def counts(self, workload):
        return {name: workload.counts(lines) for name, lines in self.sent.items()}

    def expect(self, workload, totals):
        """The last totals of each workload are checked again when all tests are over."""
        wait_for(lambda: self.counts(workload), dict.fromkeys(self.sent, totals), PATIENCE)
        self.settled[workload] = totals

    def confirm(self):
        for daemon in self.daemons.values():
            daemon.stop()
        self.cluster.kubectl("delete", "statefulset/tasktally", "-n", "tasktally",
                             "--cascade=foreground")
        for collector in self.sent.values():
            collector.drain()
        for workload, totals in self.settled.items():
            assert self.counts(workload) == dict.fromkeys(self.sent, totals), workload.namespace
