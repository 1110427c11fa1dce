"""The Lease of --ha, on a real API server."""
import json

import pytest

from harness.daemon import run
from harness.support import wait_for

pytestmark = pytest.mark.sandboxed

LEADS = "now the leader"


@pytest.fixture
def cluster(real_kubernetes):
    return real_kubernetes


def lease(cluster, name):
    return json.loads(cluster.kubectl("get", "lease", name, "-o", "json"))


def test_the_least_rights_suffice_and_a_deleted_lease_comes_back(cluster, start, collector):
    cluster.kubectl("create", "clusterrolebinding", "tenant", "--clusterrole=tenant",
                    "--user=tenant")
    cluster.kubectl("create", "clusterrole", "tenant", "--verb=list,watch", "--resource=pods")
    options = ["--kubeconfig", cluster.kubeconfig("tenant"), "--statsd", collector.url,
               "--state", "none", "--ha"]
    for command in ("run", "check"):
        done = run(command, *options)
        assert done.returncode == 1
        assert "it needs get, create and update on that Lease" in done.stdout + done.stderr

    cluster.kubectl("create", "role", "tenant", "--verb=get,create,update", "--resource=leases",
                    "--resource-name=tasktally-leader")
    cluster.kubectl("create", "rolebinding", "tenant", "--role=tenant", "--user=tenant")
    wait_for(lambda: "the Lease default/tasktally-leader\n" in run("check", *options).stdout)
    assert "tasktally-leader" not in cluster.kubectl("get", "leases")

    first = start(*options, "--copy", "first")
    first.wait_for_log(LEADS)
    second = start(*options, "--copy", "second")
    cluster.kubectl("delete", "lease", "tasktally-leader")
    wait_for(lambda: lease(cluster, "tasktally-leader")["spec"]["holderIdentity"].split()[0],
             "first")
    cluster.kubectl("label", "lease", "tasktally-leader", "team=ours")
    first.stop()
    second.wait_for_log(LEADS, timeout=8)
    assert first.log.count(LEADS) == 1 and "cannot reach the lock" not in first.log + second.log
    assert lease(cluster, "tasktally-leader")["metadata"]["labels"] == {"team": "ours"}


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("place, words", [
    (["--ha-namespace", "kube-node-lease", "--ha-path", "NODE"], "is another program's"),
    (["--ha-namespace", "absent"], '"absent" not found; give another in --ha-namespace')])
def test_a_lease_that_cannot_be_ours_is_refused(cluster, collector, command, place, words):
    place = [cluster.nodes[0].name if each == "NODE" else each for each in place]
    done = run(command, "--kubeconfig", cluster.admin, "--statsd", collector.url, "--state", "none",
               "--ha", *place)
    assert done.returncode == 1 and words in done.stdout + done.stderr
