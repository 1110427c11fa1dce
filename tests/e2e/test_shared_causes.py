"""One problem for the jobs that share a cause: on each scheduler, in `status`, after a restart."""
import json
import socket
import time

import pytest

from harness.allocations import GIVEN_UP, RESTARTING, STARTED, advance, allocation, exited
from harness.daemon import replay, run
from harness.fake_mesos import cluster_state, launch
from harness.kubernetes_objects import at, clock, play, pod, waiting
from harness.support import wait_for

JOBS = ["api", "cart", "pay"]
LOOP = [STARTED, exited(1), RESTARTING] * 3
PULL = "Failed to pull `reg.test:5000/{}:1`: Error response from daemon: connection refused"
DOWNLOAD = ('failed to download artifact "https://me:s3cret@files.test/{}.tgz?key=s3cret": '
            "getter subprocess failed: exit status 1")


def causes(lines):
    return {(line.tags["cause"], line.tags["cause_value"])
            for line in lines.named("cluster.problem_age", kind="shared_cause")}


def shared(lines):
    return {line.tags["job"]: line.tags["shared"]
            for line in lines.named("job.problem_age") if line.value}


def stuck(job, kind, message, minutes_ago=0):
    events = [{"Type": kind, "DisplayMessage": message.format(job)}, RESTARTING]
    return allocation(job, "pending", events, node=f"n-{job}",
                      CreateTime=time.time_ns() - minutes_ago * 60 * 10**9)


def replayed(allocations, *flags):
    return replay(*flags, "-", stdin=json.dumps(allocations).encode())


@pytest.mark.parametrize("kind, message, cause", [
    ("Driver Failure", PULL, ("registry", "reg.test:5000")),
    ("Driver Failure", PULL.format("base"), ("image", "reg.test:5000/base")),
    ("Failed Artifact Download", DOWNLOAD, ("artifact", "files.test")),
    ("Task hook failed", "vault: failed to derive a token", ("secret", "none")),
])
def test_nomad(kind, message, cause):
    lines = replayed([allocation("own", "pending", LOOP), *(stuck(j, kind, message) for j in JOBS)])
    assert causes(lines) == {cause}
    assert shared(lines) == {"own": "false"} | dict.fromkeys(JOBS, "true")


def test_a_replacement_that_has_no_events_yet_keeps_its_jobs_cause():
    pull = [stuck(job, "Driver Failure", PULL)["TaskStates"]["t"]["Events"][1] for job in JOBS]
    old = [allocation(job, "failed", [failure, RESTARTING] * 2 + [failure, GIVEN_UP], node=job)
           for job, failure in zip(JOBS, pull)]
    new = [allocation(each["JobID"], "pending", PreviousAllocation=each["ID"]) for each in old]
    assert causes(replayed(old + new)) == {("registry", "reg.test:5000")}


@pytest.mark.parametrize("state, cause", [("ImagePullBackOff", ("registry", "reg.test")),
                                          ("CreateContainerConfigError", ("onset", "none"))])
def test_kubernetes(state, cause):
    pods = [pod(f"{job}-abc-1", owner=("ReplicaSet", f"{job}-abc"), state={
        "image": f"reg.test/{job}:1", "state": {"waiting": {"reason": state}}}) for job in JOBS]
    for job, each in zip(JOBS, pods):
        each["spec"]["containers"][0]["image"] = f"reg.test/{job}:1"
    assert causes(play(*pods, clock(3))) == {cause}


def test_kubernetes_lacks_its_secret_store():
    pods = [pod(f"{job}-abc-1", owner=("ReplicaSet", f"{job}-abc"),
                state={"state": {"waiting": {"reason": "ContainerCreating"}}}) for job in JOBS]
    events = [{"type": "ADDED", "object": {
        "kind": "Event", "apiVersion": "v1", "type": "Warning", "reason": "FailedMount", "count": 9,
        "metadata": {"name": job, "namespace": "shop", "uid": job}, "lastTimestamp": at(2),
        "involvedObject": {"kind": "Pod", **each["metadata"]},
        "message": "rpc error: desc = failed to mount secrets store objects for pod"}}
        for job, each in zip(JOBS, pods)]
    assert causes(play(*pods, *events, clock(3))) == {("secret", "none")}


def test_kubernetes_lacks_room():
    pods = [waiting(f"{job}-abc-1", "0/3 nodes are available: 3 Insufficient cpu.",
                    owner=("ReplicaSet", f"{job}-abc")) for job in JOBS]
    assert causes(play(*pods, clock(3))) == {("capacity", "cpu")}


def test_mesos():
    def unpulled(job, attempt):
        task = launch(f"{job}.{attempt}", "good", ("FAILED", 1000 + attempt, "AGENT"), name=job)
        task["statuses"][0] |= {"reason": "REASON_CONTAINER_LAUNCH_FAILED", "message": (
            "Failed to launch container: Failed to run 'docker -H unix:///var/run/docker.sock "
            f"pull reg.test/{job}:1': exited with status 1; stderr='timeout'")}
        return task
    tasks = [unpulled(job, attempt) for job in JOBS for attempt in range(4)]
    assert causes(replay("-", stdin=cluster_state(*tasks))) == {("registry", "reg.test")}


@pytest.mark.parametrize("flags", [["--deny-job", "pay"], ["--deny-metric", "cluster.*"]])
def test_what_is_not_sent_neither_makes_a_cause_nor_silences_a_job(flags):
    lines = replayed([stuck(job, "Driver Failure", PULL) for job in JOBS], *flags)
    assert (causes(lines), shared(lines)["api"]) == (set(), "false")


def test_status_lists_the_jobs_under_their_cause(fake):
    fake.put(allocation("own", "pending", LOOP), *(stuck(j, "Driver Failure", PULL) for j in JOBS))
    words = " ".join(run("status", "--nomad", fake.url).stdout.split())
    assert words.startswith("2 problems. No node is to blame. shared_cause")
    assert "3 jobs cannot pull from the registry reg.test:5000." in words
    assert all(job in words.split("It answers for")[1].split(".")[0] for job in JOBS)
    status = json.loads(run("status", "--nomad", fake.url, "--format", "json").stdout)
    assert [(each.get("shared"), each.get("cause")) for each in status["problems"]] == [
        (None, "registry"), (False, None), *[(True, "registry")] * 3]
    assert sorted(each["job"] for each in status["problems"][0]["jobs"]) == JOBS
    assert (status["totals"]["problems"], status["totals"]["shared"]) == (5, 3)


def test_status_names_the_service_that_was_stopped_first(fake):
    fake.add_job("db")
    for job in fake.jobs[0], fake.job_details["default", "db"]:
        job |= {"Stop": True, "SubmitTime": time.time_ns() - 30 * 10**9}
    fake.put(*(allocation(job, "pending", LOOP, node=f"n-{job}") for job in JOBS))
    cause = json.loads(run("status", "--nomad", fake.url, "--format", "json").stdout)["problems"][0]
    assert cause["summary"].startswith("3 jobs began to fail together. db was stopped first")
    assert cause["first"] == {"namespace": "default", "job": "db", "how": "stopped"}


def test_a_cause_keeps_its_age_and_its_jobs_through_a_restart(fake, start, collector, state):
    def watch():
        daemon = start("--nomad", fake.url, "--statsd", collector.url, "--state", state)
        wait_for(lambda: len(collector.named("cluster.problem_age")) > 1)
        return daemon
    first = [fake.put(stuck(job, "Driver Failure", PULL, minutes_ago=20)) for job in JOBS]
    watch().stop()
    wait_for(lambda: collector.last("self.up"), 1)
    collector.clear()
    # Two are too few for a new cause, but these may only be in their back-off.
    fake.put(advance(first[0], "running"))
    watch()
    assert all(1200 <= line.value < 1500 for line in collector.named("cluster.problem_age"))
    assert shared(collector) == {"cart": "true", "pay": "true"}


def test_crons_that_cannot_fetch_from_one_host_share_it_on_real_nomad(version, start_nomad, start,
                                                                      collector):
    nomad = start_nomad(version)
    start("--nomad", nomad.url, "--statsd", collector.url)
    # It never listens, so it refuses all connections.
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{dead.getsockname()[1]}"
        for job in JOBS:
            nomad.run(job, task={"Artifacts": [{"GetterSource": f"http://{host}/{job}.tgz"}]},
                      Periodic={"Enabled": True, "SpecType": "cron", "Spec": "0 0 29 2 *"})
            nomad.call("POST", f"/v1/job/{job}/periodic/force")
        for job in JOBS:
            nomad.wait_for_status(job, "failed")
    wait_for(lambda: collector.total("task.failed"), 3)
    collector.clear()
    wait_for(lambda: (causes(collector), shared(collector)),
             ({("artifact", host)}, dict.fromkeys(JOBS, "true")))


def test_crons_that_fail_together_are_an_onset_only_if_they_had_worked_on_real_nomad(
        version, start_nomad, tmp_path):
    nomad = start_nomad(version)

    def run_all(*statuses):
        for job in JOBS:
            # A run is named for the second of its launch.
            time.sleep(1)
            nomad.call("POST", f"/v1/job/{job}/periodic/force")
        for job in JOBS:
            nomad.wait_for_status(job, *statuses)

    def look():
        status = json.loads(run("status", "--format", "json", "--nomad", nomad.url).stdout)
        return [problem["kind"] for problem in status["problems"]]

    works = tmp_path / "works"
    for job in JOBS:
        nomad.run(job, f"test -e {works}",
                  Periodic={"Enabled": True, "SpecType": "cron", "Spec": "0 0 29 2 *"})
    run_all("failed")
    wait_for(look, ["failed"] * 3)
    works.touch()
    run_all("failed", "complete")
    works.unlink()
    run_all("failed", "complete", "failed")
    wait_for(look, ["shared_cause"] + ["failed"] * 3)
