"""Real Helm installs the chart on the real cluster, and its copies are held to the ledger.

Three receivers must each agree with it: a stand-in for Datadog's Agent, and a real Prometheus each
as the Operator and as the Prometheus chart set it up. TEST_RESTARTS=20 asks for more rolling
restarts, and TEST_VOLUMES=none for copies without a volume.
"""
import json
import os
import re
import time
from contextlib import ExitStack, closing

import pytest

from harness.alerting import HOLD
from harness.datadog_agent import DatadogAgent
from harness.helm import CHART, IMAGE, by_name, helm, template
from harness.kubernetes import PATIENCE
from harness.kubernetes_load import Load
from harness.kubernetes_prometheus import (Monitoring, chart_job, install_operator_kinds,
                                           operator_job)
from harness.support import wait_for

pytestmark = pytest.mark.sandboxed

RESTARTS = int(os.environ.get("TEST_RESTARTS") or 1)
HAS_VOLUMES = os.environ.get("TEST_VOLUMES") != "none"
NAMESPACE, NAME = "watch", "main-tasktally"
VALUES = IMAGE | {
    "clusterName": "east", "extraArgs": ["--label-tag=run", "--gauge-interval=2s"],
    "datadog": {"enabled": True}, "prometheus": {"enabled": True, "intervalSeconds": 2},
    "persistence": {"enabled": HAS_VOLUMES},
    # A dead node's pod is given up after five minutes by default.
    "tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists",
                     "effect": "NoExecute", "tolerationSeconds": 5}]}


class Release:
    def __init__(self, cluster, name="main"):
        self.cluster, self.name = cluster, name

    def helm(self, verb, *args, values=None):
        return helm(verb, self.name, *args, f"--namespace={NAMESPACE}", values=values,
                    kubeconfig=self.cluster.admin)

    def kubectl(self, *args):
        return self.cluster.kubectl(*args, f"--namespace={NAMESPACE}")

    def copies(self):
        pods = self.cluster.read(f"namespaces/{NAMESPACE}/pods")["items"]
        return {pod["metadata"]["name"]: pod for pod in pods
                if pod["metadata"]["labels"]["app.kubernetes.io/name"] == "tasktally"}

    def leader(self):
        holder = self.kubectl("get", f"lease/{NAME}-leader", "-o=jsonpath={.spec.holderIdentity}")
        return holder.partition(" ")[0]

    def await_rollout(self):
        try:
            self.kubectl("rollout", "status", f"statefulset/{NAME}", "--timeout=100s")
        except OSError as error:
            raise AssertionError(self.kubectl("get", "pods,events")) from error

    def close(self):
        self.helm("uninstall", "--ignore-not-found")


@pytest.fixture(scope="module")
def cluster(real_kubernetes):
    real_kubernetes.write("POST", "namespaces", {"metadata": {
        "name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
    yield real_kubernetes
    real_kubernetes.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.fixture(scope="module")
def agent(cluster):
    with closing(DatadogAgent(cluster)) as started:
        yield started


@pytest.fixture(scope="module")
def release(cluster, agent):
    install_operator_kinds(cluster)
    for node in cluster.nodes:
        cluster.add_volume(f"chart-{node.name}", node)
    with closing(Release(cluster)) as installed:
        installed.notes = installed.helm("install", CHART, values=VALUES)
        yield installed
    cluster.kubectl("delete", "persistentvolumes", "--all", "--wait=false")


@pytest.fixture(scope="module")
def monitors(cluster, release, tmp_path_factory):
    monitor, rule = json.loads(release.kubectl(
        "get", "servicemonitors,prometheusrules", "-l", "release=stack", "-o", "json"))["items"]
    jobs = {"operator": operator_job(monitor), "chart": chart_job("2s")}
    with ExitStack() as stack:
        started = {name: stack.enter_context(closing(Monitoring(
            tmp_path_factory.mktemp("prometheus") / name, cluster, job, rule)))
            for name, job in jobs.items()}
        release.await_rollout()
        for each in started.values():
            wait_for(lambda: sorted(each.prometheus.query("tasktally_self_leader")), [0, 1])
        yield started


def differences(load, ledger, agent, monitors):
    """For each receiver, what it lacks and what it has too much of."""
    counted = {name: load.scraped(each.prometheus) for name, each in monitors.items()}
    return {name: (dict(ledger - counts), dict(counts - ledger))
            for name, counts in (counted | {"datadog": load.sent(agent.lines)}).items()}


def pages(monitor, load):
    return [page for page in monitor.pager.sent("firing")
            if page.labels.get("namespace") != load]


def render(cluster, **values):
    return Release(cluster, "other").helm("template", CHART, "--dry-run=server",
                                          values=IMAGE | values)


def test_no_upgrade_restarts_a_last_copy_that_has_no_volume(cluster):
    cluster.write("POST", "nodes", {"metadata": {"name": "dead"}})
    pod = by_name(template())["Pod/tasktally-check"]["spec"] | {
        "nodeName": "dead", "serviceAccountName": "default"}
    wait_for(lambda: cluster.read(f"namespaces/{NAMESPACE}/serviceaccounts/default"))
    cluster.write("POST", f"namespaces/{NAMESPACE}/pods",
                  {"metadata": {"name": "other-tasktally-0"}, "spec": pod})
    try:
        render(cluster, persistence={"storageClass": "disks"})
        with pytest.raises(OSError, match="The node dead is not ready"):
            render(cluster, persistence={"enabled": False})
    finally:
        Release(cluster).kubectl("delete", "--force", "pod/other-tasktally-0", "node/dead")


def test_a_cluster_that_can_give_no_volume_is_told_so(cluster):
    with pytest.raises(OSError, match="no default storage class"):
        Release(cluster).helm("install", CHART, values=IMAGE)


def test_an_install_finds_its_receivers_and_passes_its_test(cluster, agent, release, monitors):
    assert "udp://datadog-agent.datadog.svc:8125" in release.notes
    (policy,) = cluster.get("networkpolicies", NAMESPACE)
    assert policy["spec"]["ingress"][0]["from"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}]
    assert {pod["spec"]["nodeName"] for pod in release.copies().values()} == {"node-0", "node-1"}
    wait_for(lambda: agent.lines.by("self.up", "copy", cluster="east").keys(),
             release.copies().keys())
    report = release.helm("test", "--logs")
    assert re.search(rf"(?m)^ok +lock +the Lease {NAMESPACE}/{NAME}-leader", report), report
    assert re.findall(r"(?m)^warn +(\w+)", report) == ["tags"], "no pod has the label run yet"


def test_the_chart_finds_the_prometheus_charts_server_and_guesses_at_no_agent(cluster, agent):
    cluster.write("POST", "namespaces/default/services", {"metadata": {"name": "both"}, "spec": {
        "selector": {"app.kubernetes.io/name": "prometheus"},
        "ports": [{"name": "dogstatsdport", "protocol": "UDP", "port": 8125}]}})
    try:
        assert "kubernetes.io/metadata.name: default" in render(
            cluster, prometheus={"enabled": True, "operator": False})
        with pytest.raises(OSError, match="several Datadog Agents.*both.default.svc"):
            render(cluster, datadog={"enabled": True})
    finally:
        cluster.write("DELETE", "namespaces/default/services/both")


def test_a_release_for_one_namespace_has_all_its_rights_there_and_none_elsewhere(cluster, own):
    narrow = own(Release(cluster, "narrow"))
    narrow.helm("install", CHART, values=IMAGE | {
        "namespaces": ["default"], "replicas": 0, "persistence": {"enabled": False}})
    report = narrow.helm("test", "--logs")
    assert re.search(r"(?m)^ok +pods ", report) and not re.search(r"(?m)^warn ", report), report
    with pytest.raises(OSError, match="Forbidden"):
        narrow.kubectl("get", "pods", f"--as=system:serviceaccount:{NAMESPACE}:narrow-tasktally")


def test_upgrades_under_load_lose_and_double_nothing(cluster, agent, release, monitors, own):
    load = own(Load(cluster, "rolling", cluster.nodes[0]))
    seen = {pod["metadata"]["uid"] for pod in release.copies().values()}
    for number in range(RESTARTS):
        release.helm("upgrade", CHART, values=VALUES | {"podAnnotations": {"turn": str(number)}})
        release.await_rollout()
        seen |= {pod["metadata"]["uid"] for pod in release.copies().values()}
    assert len(seen) == 2 + 2 * RESTARTS
    ledger = load.finish()
    print(f"{RESTARTS} rolling restarts: {dict(ledger.totals())}")
    wait_for(lambda: differences(load, ledger, agent, monitors),
             dict.fromkeys([*monitors, "datadog"], ({}, {})))
    assert agent.lines.total("self.dropped") == 0
    for each in monitors.values():
        assert pages(each, "rolling") == []
        each.pager.notifications.clear()


def test_a_power_cut_under_the_leader_doubles_nothing_and_pages_once_as_its_node(
        cluster, agent, release, monitors, own):
    leader = release.leader()
    dead, living = sorted(
        cluster.nodes, key=lambda node: node.name != release.copies()[leader]["spec"]["nodeName"])
    load = own(Load(cluster, "power-cut", living, exit_codes=[0]))
    load.wait_for_more(5)
    dead.power_off()
    cut_at, runs_before = time.monotonic(), set(load.runs.values())
    try:
        wait_for(lambda: release.leader() != leader)
        print(f"the standby led after {time.monotonic() - cut_at:.0f} s")
        load.wait_for_more(5)
        ledger = load.finish()
        for each in monitors.values():
            wait_for(lambda: pages(each, "rolling"), timeout=PATIENCE)
        if RESTARTS > 1:
            # By then the copy that is missing would have paged as a job below its strength.
            time.sleep(3 * HOLD)
        # Only the seconds before the cut may be lost, and what was not even sent is admitted.
        wait_for(lambda: {run for lost, _ in differences(load, ledger, agent, monitors).values()
                          for run, _ in lost} <= runs_before)
        wait_for(lambda: (ledger - load.sent(agent.lines)).total()
                 <= agent.lines.total("self.dropped"))
        found = differences(load, ledger, agent, monitors)
        print(f"of {dict(ledger.totals())}, lost and doubled: {found}")
        assert [doubled for _, doubled in found.values()] == [{}] * 3
        link = f"http://127.0.0.1:9102/?node={dead.name}"
        for each in monitors.values():
            assert [(*map(page.labels.get, ("alertname", "node", "cluster")),
                     page.annotations.get("page")) for page in pages(each, "rolling")] == [
                ("TasktallyNodeDown", dead.name, "east", link)], pages(each, "rolling")
    finally:
        dead.power_on()
        wait_for(dead.is_ready, timeout=PATIENCE)
