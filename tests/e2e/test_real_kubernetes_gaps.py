"""Pods that come and go on a real Kubernetes, in a gap that no watch can give."""
import json
import subprocess

import pytest

from harness.kubernetes import PATIENCE, PROGRAMS
from harness.support import wait_for
from harness.workloads import Workload

pytestmark = pytest.mark.sandboxed


@pytest.fixture(scope="module")
def cluster(real_kubernetes):
    return real_kubernetes


def compact(cluster):
    def etcdctl(*args):
        return subprocess.run([PROGRAMS / "etcdctl", f"--endpoints={cluster.etcd}", *args],
                              check=True, capture_output=True).stdout

    etcdctl("compact", str(json.loads(etcdctl("get", "none", "-w", "json"))["header"]["revision"]))


@pytest.mark.parametrize("witness, reason", [("etcd", "exit"), ("events", "unknown")])
def test_jobs_that_left_nothing_are_counted(
        cluster, start, collector, state, expect, witness, reason):
    options = ["--kubeconfig", cluster.admin, "--statsd", collector.url, "--state", state]
    start(*options).stop()
    brief = {"ttlSecondsAfterFinished": 0}
    slow = Workload(cluster, f"{witness}-slow", "Job", "serve", spec=brief)
    jobs = {
        Workload(cluster, f"{witness}-bad", "Job", "finish 3", spec=brief): f"failed/{reason}",
        Workload(cluster, f"{witness}-good", "Job", "finish 0", spec=brief): "complete/finished",
        slow: "failed/timeout"}
    cluster.create(*(manifest for job in jobs for manifest in job.manifests))
    # The deadline comes only now, since on a busy machine it could pass before the pod starts.
    wait_for(slow.phases, ["Running"], PATIENCE)
    slow.kubectl("patch", "--patch", json.dumps({"spec": {"activeDeadlineSeconds": 1}}))
    for job in jobs:
        wait_for(lambda: cluster.get("jobs,pods", job.namespace), [], PATIENCE)
        assert job.ledger()["start"] == 1
    # A restart empties the watch cache.
    cluster.api_server.kill()
    if witness == "events":
        compact(cluster)
    cluster.start_api_server()
    cluster.wait_for_api_server()
    daemon = start(*options)
    expect(lambda: [job.counts(collector) for job in jobs],
           [{"start": 1, end: 1, "destroy": 1} for end in jobs.values()])
    daemon.wait_for_log("a gap of")
