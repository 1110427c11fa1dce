"""Counts on a real Kubernetes, against the ledger that its containers write.

For speed there is one cluster, and all workloads start at once. Three copies of tasktally watch
them, and each must get the same totals: the first release's pod, a daemon with a kubeconfig
and a state file, and a daemon whose token shows only pods.
"""
import json
import os
import re
import signal
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from harness.alerting import SPEED, Alerting
from harness.daemon import run
from harness.datadog_agent import DatadogAgent
from harness.kubernetes import PATIENCE
from harness.kubernetes_causes import DeadDependency, NoAddresses, among
from harness.kubernetes_copies import Copies, ask_service, upgrade_manifests
from harness.kubernetes_load import Load
from harness.lines import Lines
from harness.registry import Registry
from harness.support import wait_for
from harness.workloads import Workload

pytestmark = pytest.mark.sandboxed


@pytest.fixture(scope="module")
def cluster(real_kubernetes):
    return real_kubernetes


@pytest.fixture(scope="module")
def no_addresses(cluster):
    with closing(NoAddresses(cluster)) as incident:
        yield incident


@pytest.fixture(scope="module")
def copies(cluster, no_addresses):
    """The node without addresses comes first, so that it boots while these start."""
    with ExitStack() as stack:
        started = Copies(cluster, stack)
        yield started
        started.confirm()


@pytest.fixture(autouse=True)
def print_logs(copies):
    yield
    for name, daemon in copies.daemons.items():
        print(f"--- {name}\n{daemon.log}")


@pytest.fixture(scope="module")
def missing_image(tmp_path_factory):
    with closing(Registry(tmp_path_factory.mktemp("empty"))) as registry:
        registry.hold("missing").decide(granted=False)
        yield registry.image("missing")


@pytest.fixture(scope="module")
def pager(copies, tmp_path_factory):
    """The shipped rules, over the daemon with a kubeconfig until that is first restarted."""
    with closing(Alerting(tmp_path_factory.mktemp("alerting"),
                          ports=[copies.daemons["kubeconfig"].port])) as alerting:
        yield alerting.pager


def ready_unless(file):
    return {"readinessProbe": {"exec": {"command": ["/bin/sh", "-c", f"[ ! -e {file} ]"]},
                               "periodSeconds": 3, "timeoutSeconds": 10, "failureThreshold": 1}}


@pytest.fixture(scope="module")
def staged(cluster, copies, missing_image):
    """The workloads by namespace. They start after the baseline, which would count nothing."""
    quick_to_leave_second_node = {
        "affinity": {"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [among("node-0", "node-1")]},
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {"weight": 100, "preference": among("node-1")}]}},
        "tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists",
                         "effect": "NoExecute", "tolerationSeconds": 3}]}
    crash_on_cue = ("await crash; finish 3", "serve")
    workloads = [
        Workload(cluster, "ttl-zero", "Job", "finish 3", spec={"ttlSecondsAfterFinished": 0}),
        Workload(cluster, "crash-loop", "Deployment", *["finish 3"] * 3, "serve"),
        Workload(cluster, "oom", "Deployment", "outgrow", "serve",
                 container={"resources": {"limits": {"memory": "48Mi"}}}),
        Workload(cluster, "update", "Deployment", "serve", spec={"replicas": 2}),
        Workload(cluster, "cron", "CronJob", "await end; finish 0",
                 spec={"schedule": "* * * * *", "concurrencyPolicy": "Forbid"}),
        Workload(cluster, "lost", "Deployment", "serve", pod=quick_to_leave_second_node),
        Workload(cluster, "bad-image", "Deployment", "serve",
                 container={"image": missing_image, "imagePullPolicy": "Always"}),
        Workload(cluster, "no-config", "Deployment", "serve",
                 container={"envFrom": [{"configMapRef": {"name": "absent"}}]}),
        Workload(cluster, "too-big", "Deployment", "serve",
                 container={"resources": {"requests": {"cpu": "4000"}}}),
        Workload(cluster, "unready", "Deployment", "serve",
                 container=ready_unless("/ledger/unready.sick")),
        Workload(cluster, "stuck", "Deployment", "serve",
                 container=ready_unless("/ledger/stuck.sick")),
        Workload(cluster, "api-down", "Deployment", *crash_on_cue),
        Workload(cluster, "killed", "Deployment", *crash_on_cue),
        Workload(cluster, "replaced", "Deployment", *crash_on_cue),
    ]
    cluster.create(*(manifest for workload in workloads for manifest in workload.manifests))
    return {workload.namespace: workload for workload in workloads}


def problems(done):
    assert done.returncode == 0, done.stderr
    return {found.get("namespace") or found.get("node"): (found["kind"], found.get("reason"))
            for found in json.loads(done.stdout)["problems"]}


def problems_of(daemon):
    return problems(run("status", "--from", f"http://127.0.0.1:{daemon.port}", "--format", "json"))


def check(copies, name):
    done = run("check", *copies.access[name], "--statsd", "none")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def unready(copies, staged, pager):
    """Two incidents that take a minute to page, so they go on behind the other tests."""
    for name in ("unready", "stuck"):
        wait_for(lambda: copies.sent["kubeconfig"].last("group.healthy", namespace=name), 1,
                 PATIENCE)
    staged["unready"].cue("sick")
    never_ready = {"name": "main", **ready_unless("/ledger")}
    staged["stuck"].kubectl("patch", "--patch", json.dumps(
        {"spec": {"template": {"spec": {"containers": [never_ready]}}}}))


@pytest.fixture(scope="module")
def dependency(cluster, no_addresses, unready):
    """Two more that go on behind the other tests. The dependency dies later, by itself."""
    no_addresses.begin()
    with closing(DeadDependency(cluster)) as incident:
        incident.create()
        yield incident


def test_a_pod_that_turns_unready_runs_but_is_not_healthy(copies, unready, dependency):
    for lines in copies.sent.values():
        wait_for(lambda: [lines.last(gauge, namespace="unready")
                          for gauge in ("group.running", "group.healthy")], [1, 0], PATIENCE)


def test_a_failed_job_with_a_ttl_of_zero_is_counted_although_nothing_is_left_of_it(copies, staged):
    job = staged["ttl-zero"]
    job.wait_for_ledger({"start": 1, "exit-3": 1})
    wait_for(job.pods, [], PATIENCE)
    copies.expect(job, {"start": 1, "failed/exit": 1, "destroy": 1})


def test_an_oom_kill(copies, staged):
    staged["oom"].wait_for_ledger({"start": 2, "oom": 1})
    copies.expect(staged["oom"], {"start": 2, "restart/oom": 1, "oom": 1})


def test_a_rolling_update_is_no_failure_although_the_old_containers_exit_with_143(copies, staged):
    service = staged["update"]
    service.wait_for_ledger({"start": 2})
    service.kubectl("rollout restart")
    service.wait_for_ledger({"start": 4, "stopped": 2})
    copies.expect(service, {"start": 4, "complete/stopped": 2, "destroy": 2})
    for gauge in ("group.desired", "group.running"):
        wait_for(lambda: copies.sent["kubeconfig"].last(gauge, namespace="update"), 2)
    wait_for(lambda: "update" not in problems_of(copies.daemons["kubeconfig"]))


def test_pods_that_cannot_start_show_in_gauges_status_and_check(copies, staged):
    for lines in copies.sent.values():
        for gauge, tags in [("task.blocked", {"namespace": "bad-image", "reason": "driver"}),
                            ("task.blocked", {"namespace": "no-config", "reason": "config"}),
                            ("group.unplaced", {"namespace": "too-big"})]:
            wait_for(lambda: lines.last(gauge, job="work", group="deployment", **tags), 1, PATIENCE)
    stuck = {"bad-image": ("blocked", "driver"), "no-config": ("blocked", "config"),
             "too-big": ("unplaced", "cpu")}

    def among(found):
        return {namespace: found.get(namespace) for namespace in stuck}

    for name, daemon in copies.daemons.items():
        wait_for(lambda: among(problems_of(daemon)), stuck, PATIENCE)
        assert among(problems(run("status", *copies.access[name], "--format", "json"))) == stuck
    report = check(copies, "kubeconfig")
    for namespace, (kind, reason) in stuck.items():
        words = {"driver": "image or runtime"}.get(reason, reason)
        assert f"{namespace}/work: 1 {kind} ({words})" in report

    for namespace, end in [("bad-image", "failed/driver"), ("no-config", "failed/config"),
                           ("too-big", "complete/stopped")]:
        staged[namespace].kubectl("delete")
        copies.expect(staged[namespace], {end: 1, "destroy": 1})
        assert not staged[namespace].ledger()
    wait_for(lambda: among(problems_of(copies.daemons["kubeconfig"])), dict.fromkeys(stuck))


def test_the_shipped_role_lacks_nothing_and_a_token_for_pods_alone_is_told_what_it_lacks(copies):
    warnings = re.findall(r"^warn +(.+?)  ", check(copies, "kubeconfig"), re.MULTILINE)
    assert set(warnings) <= {"stuck pods"}
    assert "may not list" not in copies.daemons["kubeconfig"].log

    report, log = check(copies, "pods only"), copies.daemons["pods only"].log
    assert re.search(r"^ok +pods ", report, re.MULTILINE), report
    for kind in ("nodes", "jobs", "events", "cronjobs", "deployments"):
        assert re.search(rf"^warn +{kind} +cannot be listed", report, re.MULTILINE), report
        assert re.search(rf"may not list .*\b{kind}\b", log)


@pytest.fixture(scope="module")
def dead_dependency(dependency):
    dependency.begin()
    return dependency


def test_a_lost_node(cluster, copies, staged, dead_dependency):
    service, node, lines = staged["lost"], cluster.nodes[1], copies.sent["kubeconfig"]
    copies.expect(service, {"start": 1})
    assert [pod["spec"]["nodeName"] for pod in service.pods()] == [node.name]
    node.power_off()
    service.wait_for_ledger({"start": 2})
    copies.expect(service, {"start": 2, "lost": 1})
    assert lines.by("task.lost", "node") == {node.name: 1}
    wait_for(lambda: lines.last("node.state", node=node.name, state="down"), 1)
    wait_for(lambda: problems_of(copies.daemons["kubeconfig"]).get(node.name), ("node_down", None))

    node.power_on()
    copies.expect(service, {"start": 2, "lost": 1, "complete/stopped": 1, "destroy": 1})
    wait_for(lambda: lines.last("node.state", node=node.name, state="ready"), 1, PATIENCE)


def test_a_crash_loop(copies, staged):
    staged["crash-loop"].wait_for_ledger({"start": 4, "exit-3": 3})
    copies.expect(staged["crash-loop"], {"start": 4, "restart/exit": 3})
    for lines in copies.sent.values():
        wait_for(lambda: lines.last("task.crash_looping", namespace="crash-loop"), 1)
        assert lines.named("job.problem_age", namespace="crash-loop", kind="crash_loop")


def test_a_run_of_a_cron_job_counts_under_the_cron_jobs_name(copies, staged):
    cron, lines = staged["cron"], copies.sent["kubeconfig"]
    cron.wait_for_ledger({"start": 1})
    cron.kubectl("patch", "--patch", '{"spec": {"suspend": true}}')
    cron.cue("end")
    cron.wait_for_ledger({"start": 1, "exit-0": 1})
    copies.expect(cron, {"start": 1, "complete/finished": 1})
    wait_for(lambda: lines.last("job.missed_runs", namespace="cron", job="work"), 0)
    assert lines.named("job.last_success_age", namespace="cron", job="work")


def test_an_unready_service_and_a_rollout_stuck_on_readiness_each_page_once(
        copies, staged, unready, pager):
    def pages(status):
        return sorted((page.labels["namespace"], page.labels["alertname"])
                      for page in pager.sent(status)
                      if page.labels.get("namespace") in ("unready", "stuck", "update"))

    expected = [("stuck", "TasktallyFailedDeployment"), ("unready", "TasktallyUnhealthyJob")]
    wait_for(lambda: pages("firing"), expected, PATIENCE)
    assert pages("resolved") == []
    copies.expect(staged["unready"], {"start": 1})
    staged["stuck"].kubectl("rollout undo")
    copies.expect(staged["stuck"], {"start": 2, "complete/stopped": 1, "destroy": 1})


def pages_about(incident, pager, **labels):
    """Those with these labels, and those for any of the incident's jobs."""
    return [(page.status, page.labels["alertname"]) for page in pager.notifications
            if labels.items() <= page.labels.items()
            or page.labels.get("namespace") in incident.namespaces]


def test_a_node_with_no_addresses_left_pages_once(cluster, copies, no_addresses, dependency, pager):
    node = no_addresses.node
    wait_for(lambda: pages_about(no_addresses, pager, node=node.name), timeout=PATIENCE)
    assert pages_about(no_addresses, pager, node=node.name) == [("firing", "TasktallyBadNode")]
    assert not no_addresses.namespaces & set(problems_of(copies.daemons["kubeconfig"]))
    assert node.readiness() == "True"
    assert "no IP addresses available" in cluster.kubectl("get", "events", "-n", "spread-0")


def test_a_dependency_that_dies_under_six_services_pages_once(copies, dead_dependency, pager):
    def overdue(namespace):
        age = copies.sent["kubeconfig"].last("job.problem_age", namespace=namespace, shared="true")
        return (age or 0) > 300 / SPEED + 8

    # By then a page for each service would have come through Prometheus and Alertmanager.
    wait_for(lambda: all(map(overdue, dead_dependency.namespaces)), timeout=PATIENCE)
    wait_for(lambda: pages_about(dead_dependency, pager, cause="onset"),
             [("firing", "TasktallySharedCause")])
    assert [page for page in pager.notifications if page.labels.get("node") == "node-0"] == []
    dead_dependency.close()


def crash(service):
    service.cue("crash")
    service.wait_for_ledger({"start": 2, "exit-3": 1})


def test_after_kill_9_the_state_file_gives_what_happened_meanwhile(copies, staged):
    service = staged["killed"]
    copies.expect(service, {"start": 1})
    copies.daemons["kubeconfig"].kill()
    crash(service)
    service.wait_for_restarts(1)
    copies.start("kubeconfig")
    copies.expect(service, {"start": 2, "restart/exit": 1})


def shipped_processes():
    """Their folders in /proc. The other copies were started by their whole path."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes().startswith(b"tasktally\0run\0"):
                found.add(process)
    return found


def test_the_shipped_pod_is_confined_and_serves_the_page_and_metrics(cluster, copies, staged):
    copies.expect(staged["replaced"], {"start": 1})
    assert "<title>" in ask_service(cluster, "/")
    starts = re.compile(r'(?m)^tasktally_task_start_total\{.*namespace="replaced".*\} (.+)')
    wait_for(lambda: starts.findall(ask_service(cluster, "/metrics")), ["1"])

    process, = shipped_processes()
    status = dict(line.split(":\t") for line in (process / "status").read_text().splitlines())
    assert set(status["Uid"].split()) == {"65532"}
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    mounts = [line.split() for line in (process / "mounts").read_text().splitlines()]
    assert [mount[3].split(",")[0] for mount in mounts if mount[1] == "/"] == ["ro"]
    wait_for(lambda: cluster.get("statefulsets", "tasktally")[0]["status"].get("readyReplicas"), 1)


def test_the_shipped_pods_successor_waits_for_it_and_resumes_from_the_volume(
        cluster, copies, staged):
    service = staged["replaced"]
    copies.expect(service, {"start": 1})
    old, = shipped_processes()
    # Frozen, it misses the crash, and lingers for the whole grace period.
    os.kill(int(old.name), signal.SIGSTOP)
    crash(service)
    service.wait_for_restarts(1)
    cluster.kubectl("delete", "pod/tasktally-0", "-n", "tasktally", "--grace-period=8",
                    "--wait=false")
    wait_for(lambda: shipped_processes() - {old}, timeout=PATIENCE)
    assert old not in shipped_processes()
    copies.expect(service, {"start": 2, "restart/exit": 1})


def test_a_crash_while_the_api_server_is_down_is_counted_once_it_is_back(cluster, copies, staged):
    service = staged["api-down"]
    copies.expect(service, {"start": 1})
    cluster.api_server.kill()
    for daemon in copies.daemons.values():
        wait_for(lambda: daemon.get("/readyz")[0], 503)
    crash(service)
    cluster.start_api_server()
    cluster.wait_for_api_server()
    copies.wait_until_in_sync()
    copies.expect(service, {"start": 2, "restart/exit": 1})
    wait_for(lambda: copies.sent["kubeconfig"].last("self.connected"), 1)


def test_an_upgrade_to_the_present_manifests_loses_and_doubles_nothing(cluster, copies, own):
    agent = own(DatadogAgent(cluster))
    load = own(Load(cluster, "upgrade", cluster.nodes[0]))
    upgrade_manifests(cluster, agent)
    totals = load.finish().totals()
    wait_for(lambda: Counter(load.work.counts(Lines(copies.sent["shipped"] + agent.lines))), totals)
    assert agent.lines.total("task.start", namespace="upgrade") > 0
    assert [pod["spec"]["nodeName"] for pod in cluster.get("pods", "tasktally")] == [
        "node-0", "node-1"]
