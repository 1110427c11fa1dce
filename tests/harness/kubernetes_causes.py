"""Incidents on the real Kubernetes cluster, each with one cause and many jobs that suffer."""
import time

from .kubernetes import PATIENCE, Node
from .support import wait_for
from .workloads import Workload

HOSTNAME = "kubernetes.io/hostname"


def among(*names):
    return {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": names}]}


class Incident:
    def __init__(self, cluster, workloads):
        self.cluster, self.workloads = cluster, workloads
        self.namespaces = {workload.namespace for workload in workloads}

    def create(self):
        self.cluster.create(*(manifest for each in self.workloads for manifest in each.manifests))

    def close(self):
        self.cluster.kubectl("delete", "namespace", *self.namespaces, "--ignore-not-found",
                             "--wait=false")


class DeadDependency(Incident):
    """Six services of one copy, all on one node, that cannot live without their database."""

    def __init__(self, cluster):
        super().__init__(cluster, [
            Workload(cluster, f"client-{number}", "Deployment", "await crash; finish 1")
            for number in range(6)])

    def create(self):
        super().create()
        self.created_at = time.monotonic()

    def begin(self):
        # A version that crashes in its first minute is taken to be broken by itself.
        time.sleep(max(0, self.created_at + 60 - time.monotonic()))
        for workload in self.workloads:
            workload.wait_for_ledger({"start": 1})
        for workload in self.workloads:
            workload.cue("crash")


class NoAddresses(Incident):
    """A node that is Ready, but has leaked all its pod addresses, and services that span it."""

    def __init__(self, cluster):
        self.node = Node(cluster, 6)
        leases = self.node.disk / "lib/cni/networks/pods"
        leases.mkdir(parents=True)
        for address in self.node.pod_addresses:
            (leases / address).write_text("a sandbox that is long gone")
        self.node.power_on()
        one_on_each = {"affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [among("node-0", self.node.name)]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
                {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "work"}}}]}}}
        super().__init__(cluster, [
            Workload(cluster, f"spread-{number}", "Deployment", "serve", spec={"replicas": 2},
                     pod=one_on_each) for number in range(4)])

    def begin(self):
        wait_for(self.node.is_ready, timeout=PATIENCE)
        self.create()

    def close(self):
        super().close()
        self.node.close()
        self.cluster.kubectl("delete", "node", self.node.name, "--ignore-not-found")
