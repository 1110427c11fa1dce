"""The history, and the commands that problems suggest, on real Nomad and real Kubernetes."""
import json
import shlex
import subprocess

import pytest

from harness.bad_deploy import (assert_remembered, open_problems, wait_until_over,
                                wait_until_recorded)
from harness.images import TASK_IMAGE
from harness.kubernetes import PATIENCE, PAUSE_IMAGE
from harness.support import wait_for
from harness.workloads import Workload


def follow(nomad, problem):
    """Runs its command, for a user whose own default is another namespace."""
    tool, *words = shlex.split(problem["next"])
    done = subprocess.run([nomad.binary, *words], capture_output=True, text=True, env={
        "NOMAD_ADDR": nomad.url, "NOMAD_NAMESPACE": "elsewhere", "CHECKPOINT_DISABLE": "1"})
    assert tool == "nomad" and done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_nomad_forgets_a_bad_deploy_and_the_history_does_not(start_nomad, start, state):
    nomad = start_nomad("1.11.3")
    options = ["--nomad", nomad.url, "--statsd", "none", "--state", state]
    daemon = start(*options)

    def deploy(script):
        nomad.run("web", script, kind="service", restarts=1000,
                  task={"LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1}},
                  group={"Update": {"MaxParallel": 1, "MinHealthyTime": 2 * 10**9}})

    def deployed(version):
        latest = nomad.call("GET", "/v1/job/web/deployment")
        return latest and (latest["JobVersion"], latest["Status"]) == (version, "successful")

    deploy("exec sleep 600")
    wait_for(lambda: deployed(0))
    deploy("echo no database >&2; exit 3")
    [problem] = wait_for(lambda: open_problems(daemon, kind="failed_deployment", exit_code=3))
    assert "no database" in follow(nomad, problem)
    wait_until_recorded(daemon, "web", 40)
    bad = {each["ID"] for each in nomad.allocations() if each["JobVersion"] == 1}
    nomad.call("POST", "/v1/job/web/revert", {"JobID": "web", "JobVersion": 0})
    wait_for(lambda: deployed(2))
    wait_until_over(daemon, "web", 90)
    wait_for(lambda: nomad.call("PUT", "/v1/system/gc")
             or bad & {each["ID"] for each in nomad.allocations()}, set())
    assert_remembered(daemon, lambda: start(*options), state, "web", bad)


def test_nomad_runs_each_command_that_only_reads(start_nomad, start):
    nomad = start_nomad("1.11.3", heartbeat_grace="3s", meta={"rack": "r0"},
                        server_config='min_heartbeat_ttl = "2s"')
    nomad.add_clients(3, meta=lambda number: {"rack": "r1" if number < 3 else "r2"})
    daemon = start("--nomad", nomad.url, "--statsd", "none", "--node-tag", "rack")
    for client in nomad.clients[1:]:
        client.cut_power()
    nomad.run("huge", kind="service", task={"Resources": {"CPU": 10, "MemoryMB": 10**8}})
    nomad.run("absent", kind="service", restarts=1000, task={"Config": {"command": "/absent"}},
              Constraints=[{"LTarget": "${meta.rack}", "Operand": "=", "RTarget": "r0"}])
    for subject, verb, evidence in [({"job": "huge"}, "job status", "Placement Failure"),
                                    ({"job": "absent"}, "alloc status", "Driver Failure"),
                                    ({"domain_value": "r1"}, "node status", "node-2"),
                                    ({"node": "node-3"}, "node status", "heartbeat missed")]:
        [problem] = wait_for(lambda: open_problems(daemon, **subject), timeout=60)
        assert problem["next"].startswith(f"nomad {verb}") and evidence in follow(nomad, problem)


@pytest.fixture
def cluster(real_kubernetes):
    """Other files go on with it, so nothing of these tests may be left."""
    yield real_kubernetes
    real_kubernetes.kubectl("delete", "namespaces,nodes", "-l", "test=history", "--wait=false")


def create(cluster, *manifests):
    for each in manifests:
        each["metadata"] = each["metadata"] | {
            "labels": each["metadata"].get("labels", {}) | {"test": "history"}}
    cluster.create(*manifests)


@pytest.mark.sandboxed
def test_kubernetes_runs_each_command_that_only_reads(cluster, start):
    daemon = start("--kubeconfig", cluster.admin, "--statsd", "none")
    refused = {"serviceAccountName": "absent", "nodeName": "node-0"}
    workloads = [
        Workload(cluster, "read-logs", "Deployment", "echo no database; finish 3"),
        Workload(cluster, "read-pod", "Deployment", "serve",
                 container={"envFrom": [{"configMapRef": {"name": "absent"}}]}),
        Workload(cluster, "read-job", "Job", "serve", spec={"activeDeadlineSeconds": 2}),
        Workload(cluster, "read-deployment", "Deployment", "serve", pod=refused)]
    # These have no kubelet, so they are down once their status says so.
    nodes = [{"apiVersion": "v1", "kind": "Node",
              "metadata": {"name": name, "labels": {"topology.kubernetes.io/zone": zone}},
              "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
             for name, zone in [("dead-0", "dark"), ("dead-1", "dark"), ("alone", "dim")]]
    create(cluster, *nodes, *(each for workload in workloads for each in workload.manifests))
    for subject, verb, evidence in [
            ({"namespace": "read-pod"}, "describe pod", 'configmap "absent" not found'),
            ({"namespace": "read-job"}, "describe job", "DeadlineExceeded"),
            ({"namespace": "read-deployment"}, "describe deployment", "FailedCreate"),
            ({"domain_value": "dark"}, "get nodes", "dark"),
            ({"node": "alone"}, "describe node", "Kubelet stopped posting"),
            ({"namespace": "read-logs"}, "logs", "no database")]:
        # A problem points to a pod only while there is one, so each try takes its latest command.
        wait_for(lambda: [(each["next"].startswith(f"kubectl {verb} "),
                           evidence in cluster.kubectl(*shlex.split(each["next"])[1:]))
                          for each in open_problems(daemon, **subject)], [(True, True)], 60)


@pytest.mark.sandboxed
def test_kubernetes_forgets_a_bad_deploy_and_the_history_does_not(cluster, start, state):
    options = ["--kubeconfig", cluster.admin, "--statsd", "none", "--state", state]
    daemon = start(*options)
    web = Workload(cluster, "reverted", "Deployment", "serve")
    create(cluster, *web.manifests)
    web.kubectl("rollout status")
    [good] = web.pods()
    broken = {"name": "main", "image": PAUSE_IMAGE, "command": ["/bin/sh", "-c", "sleep 1; exit 3"]}
    web.kubectl("patch", "--patch", json.dumps({"spec": {"template": {"spec": {
        "containers": [broken]}}}}))
    wait_until_recorded(daemon, "reverted/work", PATIENCE)
    bad = {f"reverted/{pod['metadata']['name']}" for pod in web.pods()
           if pod["metadata"]["uid"] != good["metadata"]["uid"]}
    web.kubectl("rollout undo")
    wait_for(lambda: [pod["spec"]["containers"][0]["image"] for pod in web.pods()], [TASK_IMAGE],
             PATIENCE)
    wait_until_over(daemon, "reverted/work", PATIENCE)
    cluster.kubectl("delete", "events", "--all", "-n", "reverted")
    assert_remembered(daemon, lambda: start(*options), state, "reverted/work", bad,
                      "task:1 to pause:1")
