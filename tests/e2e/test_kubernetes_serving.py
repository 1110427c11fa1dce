"""Work on Kubernetes that runs and does not serve, or that never begins or ends."""
import json

import pytest

from harness.daemon import run
from harness.fake_kubernetes import FakeKubernetes, stamp
from harness.kubernetes_objects import (at, being_deleted, clock, deleted, ending, job, make, node,
                                        owned_by, play, pod, problems, rolling, waiting)
from harness.support import wait_for

WEB = make("Deployment", "web", {"replicas": 1})
UNHEALTHY = [("unhealthy", "health")]


def probed(ready, since=0, name="web-abc-1", minutes=0, status=None, reason="", probes=None,
           **options):
    """A running pod whose condition Ready has been so since then."""
    item = pod(name, minutes, **options)
    item["spec"]["containers"][0] |= {"readinessProbe": {}} if probes is None else probes
    item["status"]["containerStatuses"][0] |= {"ready": ready, "started": True, **(status or {})}
    item["status"]["conditions"] = [{"type": "Ready", "status": str(ready), "reason": reason,
                                     "lastTransitionTime": at(since)}]
    return item


def with_spec(item, **spec):
    return item | {"spec": item["spec"] | spec}


def age(lines):
    (line,) = lines.named("job.problem_age")
    return line.value / 60


def test_a_pod_that_turns_unready_is_unhealthy_from_then_until_it_is_ready_again():
    story = [WEB, probed(True), probed(False, 10)]
    lines = play(*story, clock(17))
    assert (problems(lines), age(lines)) == (UNHEALTHY, 7)
    assert (lines.last("group.running", job="web"), lines.last("group.healthy")) == (1, 0)
    lines = play(*story, probed(True, 16), clock(17))
    assert (problems(lines), lines.last("group.healthy")) == ([], 1)


def test_a_pod_without_probes_costs_no_series():
    assert not play(WEB, probed(True, probes={})).named("group.healthy")


@pytest.mark.parametrize("probes, started", [
    ({"readinessProbe": {"initialDelaySeconds": 600}}, True),
    ({"startupProbe": {"periodSeconds": 20, "failureThreshold": 30}}, False)])
def test_a_start_has_the_time_that_its_probes_allow(probes, started):
    slow = probed(False, probes=probes, status={"started": started})
    assert problems(play(WEB, slow, clock(9))) == []
    lines = play(WEB, slow, clock(13))
    assert (problems(lines), age(lines)) == (UNHEALTHY, 3)


def test_a_startup_probe_that_has_passed_allows_no_more_time():
    probes = {"startupProbe": {"failureThreshold": 360}, "readinessProbe": {}}
    lines = play(WEB, probed(False, probes=probes, status={"started": False}), clock(5),
                 probed(False, probes=probes), probed(False, 9, "other", 9, namespace="other"))
    assert (problems(lines), age(lines)) == (UNHEALTHY, 4)


@pytest.mark.parametrize("record, expected", [
    (being_deleted(probed(False, 10), 10), []),
    (probed(False, 10, owner=("Job", "load")), []),
    (probed(False, 10, status={"ready": True}), []),
    (with_spec(probed(False, 10, status={"ready": True}, reason="ReadinessGatesNotReady"),
               readinessGates=[{"conditionType": "example.com/balancer"}]), UNHEALTHY),
], ids=["stopping", "batch", "node is away", "gate"])
def test_which_unready_pods_are_unhealthy(record, expected):
    assert problems(play(record, clock(20))) == expected


def reporting(kind, status="True", since=10):
    item = node()
    item["status"]["conditions"].append(
        {"type": kind, "status": status, "lastTransitionTime": at(since)})
    return item


@pytest.mark.parametrize("record, is_fault", [
    (reporting("MemoryPressure"), True), (reporting("KernelDeadlock"), True),
    (reporting("NetworkUnavailable"), True), (reporting("StorageReady", "False"), True),
    (reporting("NetworkUnavailable", since=0), False), (reporting("StorageReady"), False),
    (reporting("KernelDeadlock", "Unknown"), False), (reporting("RebootScheduled"), False),
    (reporting("EtcdIsVoter"), False)])
def test_a_node_that_reports_a_fault_is_unhealthy(record, is_fault):
    assert [kind for kind, _ in problems(play(record, clock(15)))] == ["unhealthy"] * is_fault


@pytest.mark.parametrize("message, expected", [("", ["node_down"]), ("node is shutting down", [])])
def test_a_node_that_keeps_going_down_is_down_unless_that_was_planned(message, expected):
    def turns(ready, minutes):
        return make("Node", "n1", status={"conditions": [
            {"type": "Ready", "status": str(ready), "lastTransitionTime": at(minutes),
             "message": "" if ready else message}]})

    story = [turns(minutes % 4 == 0, minutes) for minutes in range(20, 34, 2)]
    assert [kind for kind, _ in problems(play(*story, clock(33)))] == expected


def queued(**spec):
    return with_spec(waiting("web-abc-1", ""), **spec) | {"status": {"phase": "Pending"}}


def test_a_pod_that_no_scheduler_takes_is_unplaced_unless_it_is_gated():
    assert problems(play(WEB, queued(), clock(0.25))) == []
    for web in WEB, rolling(WEB, "abc", "ProgressDeadlineExceeded", 10):
        assert problems(play(web, queued(schedulingGates=[{"name": "hold"}]), clock(20))) == []
    lines = play(WEB, queued(), clock(20))
    assert (problems(lines), age(lines)) == ([("unplaced", "unknown")], 20)
    assert not lines.named("placement.failed")


@pytest.mark.parametrize("spec, status, minutes, is_refused", [
    ({}, {}, 5, True), ({}, {}, 0.25, False), ({}, {"active": 1}, 5, False),
    ({}, {"failed": 5}, 5, False), ({}, {"failed": 5}, 10, True),
    ({"suspend": True}, {}, 5, False), ({"parallelism": 0}, {}, 5, False),
    ({"managedBy": "kueue.x-k8s.io/multikueue"}, {}, 5, False)])
def test_a_job_that_is_refused_its_pods_is_unplaced(spec, status, minutes, is_refused):
    item = with_spec(job("load"), **spec) | {"status": {"startTime": at(0), **status}}
    assert problems(play(item, clock(minutes))) == [("unplaced", "unknown")] * is_refused
    assert problems(play(item, deleted(item), clock(minutes))) == []


def step(workflow, name, minutes, code):
    return with_spec(pod(f"{workflow}-{name}", minutes, ("Workflow", workflow),
                         {"state": ending(minutes, code)}), restartPolicy="Never")


@pytest.mark.parametrize("later, is_answered", [
    (step("etl-x7k2p", "load-222", 5, 0), True),
    (step("etl-x7k2p", "notify-222", 5, 0), False),
    (step("etl-q4w8z", "fetch-222", 5, 0), True)], ids=["retry", "exit handler", "next run"])
def test_a_failed_step_is_answered_only_by_its_retry_or_a_later_run(later, is_answered):
    failed = step("etl-x7k2p", "load-111", 1, 2)
    for pods in [failed, later], [later, failed]:
        assert problems(play(*pods, clock(20))) == [("failed", "exit")] * (not is_answered)


@pytest.mark.parametrize("kind, owner", [("Deployment", ("ReplicaSet", "web-abc")),
                                         ("StatefulSet", ("StatefulSet", "web"))])
def test_a_copys_failures_carry_across_its_replacements(kind, owner):
    def copy(n, **options):
        name = "web-0" if kind == "StatefulSet" else f"web-abc-{n}"
        return pod(name, 12 * n, owner, uid=f"uid-{n}", **options)

    story = [make(kind, "web", {"replicas": 1}), copy(0)]
    for n in range(3):
        end = ending(12 * n + 12, 137)
        end["terminated"]["startedAt"] = at(12 * n)
        evicted = copy(n, state={"state": end})
        evicted["status"] |= {"reason": "Evicted", "message": "low on resource: ephemeral-storage"}
        story += [evicted, *[deleted(evicted)] * (kind == "StatefulSet"), copy(n + 1)]
        found = [found for found, _ in problems(play(*story, clock(12 * n + 14)))]
        assert found == ["crash_loop"] * (n == 2)


def test_a_pod_deleted_between_crashes_passes_them_to_a_successor_that_came_before_its_end():
    def crashed(name, born_at, minutes, restarts):
        end = ending(minutes, 1)
        end["terminated"]["startedAt"] = at(minutes - 11)
        return pod(name, born_at, restarts=restarts, state={
            "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": end})

    last = being_deleted(crashed("web-abc-1", 0, 22, 1), 22.25)
    last["status"]["conditions"] = [{"type": "Ready", "lastTransitionTime": at(22.5)}]
    lines = play(WEB, crashed("web-abc-1", 0, 11, 0), crashed("web-abc-1", 0, 22, 1),
                 pod("web-abc-2", 22.25), deleted(last), crashed("web-abc-2", 22.25, 34, 0),
                 clock(35))
    assert problems(lines) == [("crash_loop", "exit")]


def versioned(kind, version, minutes, ready):
    status = {"StatefulSet": {"currentRevision": f"db-{version if ready else 1}",
                              "updateRevision": f"db-{version}", "updatedReplicas": 1,
                              "readyReplicas": ready},
              "DaemonSet": {"desiredNumberScheduled": 1, "updatedNumberScheduled": 1,
                            "numberReady": ready}}[kind]
    return make(kind, "db", {}, status | {"observedGeneration": version}, generation=version,
                annotations={"deprecated.daemonset.template.generation": str(version)}
                if kind == "DaemonSet" else {}, managedFields=[{"time": at(minutes)}])


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_an_update_of_another_workload_is_a_rollout_until_it_has_been_whole(kind):
    def kinds(*story):
        lines = play(*story, clock(30))
        assert not lines.named("deployment.finished")
        return [found for found, _ in problems(lines)]

    def new_pod(ready, since):
        return probed(ready, since, "db-0", 10, ownerReferences=owned_by(kind, "db"))

    assert kinds(versioned(kind, 1, 0, 0), new_pod(False, 10)) == ["unhealthy"]
    update = [versioned(kind, 1, 0, 1), versioned(kind, 2, 10, 0), new_pod(False, 10)]
    assert kinds(*update) == kinds(*update[1:]) == ["failed_deployment"]
    unpulled = pod("db-0", 10, (kind, "db"), {"state": {"waiting": {"reason": "ErrImagePull"}}})
    assert kinds(*update[:2], unpulled) == ["failed_deployment"]
    assert kinds(*update, new_pod(True, 11), versioned(kind, 2, 10, 1),
                 new_pod(False, 20), versioned(kind, 2, 10, 0)) == ["unhealthy"]


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_a_copy_that_an_update_is_stopping_is_not_yet_missing(kind):
    old = probed(True, 0, "db-0", 0, ownerReferences=owned_by(kind, "db"))
    story = [versioned(kind, 1, 0, 1), old, versioned(kind, 2, 10, 0), being_deleted(old, 10)]
    short = [("below_strength", None)]
    assert problems(play(*story, clock(10.4))) == []
    assert problems(play(*story, clock(12))) == short
    assert problems(play(*story[:2], story[3], clock(10.4))) == short


def test_at_a_first_look_a_daemon_sets_old_update_is_not_to_blame():
    sick = probed(False, 200, "db-0", 10, ownerReferences=owned_by("DaemonSet", "db"))
    assert problems(play(clock(210), versioned("DaemonSet", 2, 10, 0), sick)) == UNHEALTHY


def born(item, seconds_ago):
    return item | {"metadata": item["metadata"] | {"creationTimestamp": stamp(-seconds_ago)}}


def test_a_first_look_shows_a_refused_job_a_queued_pod_and_a_failed_step(own):
    api = own(FakeKubernetes())
    api.put(born(job("load"), 600), "jobs")
    api.put(born(queued(), 600))
    api.put(step("etl-x7k2p", "load-111", 1, 2))
    done = run("status", "--kubernetes", api.url, "--format", "json")
    assert {found["job"]: found["kind"] for found in json.loads(done.stdout)["problems"]} == {
        "load": "unplaced", "web": "unplaced", "etl": "failed"}


def test_time_alone_makes_work_unplaced_and_a_late_answer_still_counts(own, start, collector):
    api = own(FakeKubernetes())
    start("--kubernetes", api.url, "--statsd", collector.url, "--gauge-interval", "1s")
    refused = api.put(born(job("load"), 28), "jobs")
    api.put(born(queued(), 28))
    for name in "load", "web":
        wait_for(lambda: collector.last("group.unplaced", job=name), 1)
    api.put(born(waiting("web-abc-1", "1 Insufficient cpu"), 30))
    wait_for(lambda: collector.total("placement.failed"), 1)
    api.put(refused | {"status": {"active": 1}}, "jobs")
    wait_for(lambda: collector.last("group.unplaced", job="load"), 0)
