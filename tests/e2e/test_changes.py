"""The changes of jobs and nodes that each scheduler shows, as the history tells them."""
import json
import signal
import time

import pytest

from harness.fake_kubernetes import FakeKubernetes, stamp
from harness.fake_mesos import agent_record, cluster_state, event
from harness.kubernetes_objects import make
from harness.support import wait_for


def changes(daemon, query=""):
    """The oldest comes first."""
    status, body = daemon.get("/api/v1/history?limit=1000" + query)
    assert status == 200, body
    return [(each["kind"], each["summary"]) for each in reversed(json.loads(body)["entries"])
            if each["type"] == "change"]


class Story:
    """Each step waits until the history holds just the changes that have been expected so far."""

    def __init__(self, start):
        self.start, self.daemon, self.expected = start, start(), []

    def expect(self, *more):
        self.expected += more
        wait_for(lambda: sorted(changes(self.daemon)), sorted(self.expected), timeout=30)

    def restart(self, meanwhile):
        self.daemon.stop()
        meanwhile()
        self.daemon = self.start()


def test_the_life_of_a_job_on_real_nomad(version, start_nomad, start, collector, state):
    nomad = start_nomad(version)
    story = Story(lambda: start("--nomad", nomad.url, "--statsd", collector.url, "--state", state))
    update = {"AutoRevert": True, "MinHealthyTime": 10**8, "MaxParallel": 3,
              "HealthCheck": "task_states"}

    def submit(script, count=1, **task):
        secrets = {f"KEY{number}": "s3cret" for number in range(9)}
        nomad.run("web", script, kind="service", count=count, task={"Env": secrets, **task},
                  group={"Update": update})

    def wait_until_stable():
        wait_for(lambda: nomad.call("GET", "/v1/job/web")["Stable"])

    submit("exec sleep 600")
    story.expect(("deployed", "web was created as version 0"))
    wait_until_stable()
    # The spec comes from a request now, and from the stream in the next step.
    story.restart(lambda: None)
    nomad.call("POST", "/v1/job/web/scale", {"Count": 2, "Target": {"Group": "main"}})
    story.expect(("scaled", "web was scaled from 1 to 2"))
    wait_until_stable()
    # One that started and then crashed could pass for healthy on a slow machine.
    submit("", count=2, Config={"command": "/no/such/program"})
    story.expect(("deployed", "web was deployed as version 2"),
                 ("reverted", "web was reverted as version 3"))
    story.restart(lambda: submit("exec sleep 601", count=2))
    story.expect(("deployed", "web was deployed as version 4"))
    nomad.call("POST", "/v1/job/web/revert", {"JobID": "web", "JobVersion": 1})
    story.expect(("reverted", "web was reverted as version 5"))
    nomad.stop_job("web")
    story.expect(("stopped", "web was stopped"))

    nomad.run("report", ParameterizedJob={"Payload": "optional"})
    story.expect(("deployed", "report was created as version 0"))
    nomad.call("POST", "/v1/job/report/dispatch", {})
    nomad.stop_job("report", purge=True)
    if version != "1.6.3":  # where such a purge is missed, as docs/internals/changes.md says
        story.expect(("stopped", "report was deleted"))
    story.daemon.stop()
    assert not any(b"s3cret" in each.read_bytes() for each in state.parent.glob("state*"))


def test_nomads_images_and_nodes(fake, start, collector, state):
    def submit(version, image):
        fake.jobs.clear()
        fake.add_job("web", Tasks=[{"Config": {"image": image}}, {"Config": {"image": "envoy:1"}}])
        fake.job_details["default", "web"] |= {"Version": version, "CreateIndex": 1}

    def change_node(**members):
        fake.index += 1
        fake.nodes[0] = fake.nodes[0] | members | {"ModifyIndex": fake.index}

    def software(kernel, docker):
        return {"kernel.version": kernel, "driver.docker.version": docker}

    submit(11, "registry.test/shop/web:1.4")
    change_node(Attributes=software("6.1", "26"))
    story = Story(lambda: start("--nomad", fake.url, "--statsd", collector.url, "--state", state,
                                "--resync-interval", "1s"))
    wait_for(lambda: b"6.1" in b"".join(each.read_bytes() for each in state.parent.glob("state*")))
    story.expect()
    story.restart(lambda: submit(12, "registry.test/shop/web:1.5"))
    story.expect(("deployed", "web was deployed as version 12 (web:1.4 to web:1.5)"))
    submit(13, "https://me:s3cret@files.test/web.tar?token=s3cret")
    story.expect(("deployed", "web was deployed as version 13 "
                  "(registry.test/shop/web:1.5 to files.test/web.tar)"))
    change_node(Drain=True)
    story.expect(("drained", "n1 began to drain"))
    change_node(Drain=False, Attributes=software("6.8", "26"))
    story.expect(("node_rebooted", "n1 rebooted into kernel 6.8"))
    change_node(Attributes=software("6.8", "27"))
    story.expect(("node_changed", "n1 changed to runtime docker 27"))
    fake.index += 1
    fake.nodes.append({"ID": "id-n2", "Name": "n2", "Status": "ready"})
    story.expect(("node_joined", "n2 joined"))
    story.restart(fake.nodes.pop)
    story.expect(("node_removed", "n2 was removed"))


@pytest.fixture
def api(own):
    return own(FakeKubernetes())


@pytest.fixture
def watch(api, start, collector, state):
    return lambda: start("--kubernetes", api.url, "--statsd", collector.url, "--state", state)


def template(image):
    return {"spec": {"containers": [{"name": "main", "image": image}]}}


def deployment(generation, revision, image, replicas=2, age=0):
    return make("Deployment", "web", {"replicas": replicas, "template": template(image)},
                generation=generation, managedFields=[{"time": stamp(-age)}],
                annotations={"deployment.kubernetes.io/revision": str(revision)})


def test_the_life_of_a_deployment(api, watch):
    api.put(deployment(7, 3, "web:1.4", age=86400), "deployments")
    story = Story(watch)
    # The controller numbers a template in a later write.
    api.put(deployment(8, 3, "web:1.5"), "deployments")
    api.put(deployment(8, 4, "web:1.5"), "deployments")
    story.expect(("deployed", "web was deployed as revision 4 (web:1.4 to web:1.5)"))
    api.put(deployment(9, 4, "web:1.5", replicas=5), "deployments")
    story.expect(("scaled", "web was scaled from 2 to 5"))
    undone = deployment(10, 5, "web:1.4", replicas=5)
    story.restart(lambda: api.put(undone, "deployments"))
    story.expect(("reverted", "web was reverted as revision 5 (web:1.5 to web:1.4)"))
    story.restart(lambda: api.delete(undone, "deployments"))
    story.expect(("stopped", "web was deleted"))


def test_a_problem_names_its_change_through_a_restart(api, watch):
    def named(daemon):
        return [each.get("change", {}).get("summary")
                for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]]

    api.put(deployment(7, 3, "web:1.4", replicas=1, age=1200), "deployments")
    unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    api.put(make("Pod", "web-abc-1", {"containers": [{"name": "main"}]},
                 {"phase": "Pending", "conditions": [unplaced]},
                 creationTimestamp=stamp(-1195), labels={"pod-template-hash": "abc"},
                 ownerReferences=[{"kind": "ReplicaSet", "name": "web-abc", "controller": True}]))
    story = Story(watch)
    expected = ["web was submitted as revision 3 (web:1.4)"]
    wait_for(lambda: named(story.daemon), expected)
    # It has paged, so a change that would fit it better comes too late.
    story.restart(lambda: api.put(deployment(8, 4, "web:1.5", 1, age=1195), "deployments"))
    wait_for(lambda: len(changes(story.daemon)), 2)
    wait_for(lambda: named(story.daemon), expected)


def test_a_recent_edit_is_told_once_however_often_it_is_seen(api, watch):
    api.put(deployment(7, 3, "web:1.4", age=600), "deployments")
    story = Story(watch)
    story.expect(("deployed", "web was submitted as revision 3 (web:1.4)"))
    story.daemon.stop(signal.SIGKILL)
    story.daemon = watch()
    api.put(deployment(8, 3, "web:1.4", replicas=0), "deployments")
    story.expect(("scaled", "web was scaled from 2 to 0"))


def test_a_cron_jobs_launch_is_no_change_but_a_lone_job_is(api, watch):
    def cron(generation, **spec):
        return make("CronJob", "report", {"schedule": "0 0 1 1 *", **spec, "jobTemplate": {
            "spec": {"template": template("report:1")}}}, generation=generation)

    def job(name, **metadata):
        return make("Job", name, {"template": template("tool:2")}, creationTimestamp=stamp(),
                    **metadata)

    api.put(cron(2), "cronjobs")
    story = Story(watch)
    owner = {"kind": "CronJob", "name": "report", "uid": "uid-report", "controller": True}
    api.put(job(f"report-{int(time.time()) // 60}", ownerReferences=[owner]), "jobs")
    api.put(job("migrate"), "jobs")
    story.expect(("deployed", "migrate was created as its first version (tool:2)"))
    api.put(cron(3, suspend=True), "cronjobs")
    story.expect(("stopped", "report was stopped"))


def test_the_life_of_a_kubernetes_node(api, watch):
    created = stamp()

    def node(boot="a", kernel="6.1", runtime="containerd://1.7", **spec):
        info = {"bootID": boot, "kernelVersion": kernel, "containerRuntimeVersion": runtime}
        return api.put(make("Node", "n1", spec, {"nodeInfo": info, "conditions": [
            {"type": "Ready", "status": "True"}]}, creationTimestamp=created), "nodes")

    api.put(make("Node", "old", creationTimestamp=stamp(-86400)), "nodes")
    story = Story(watch)
    node()
    story.expect(("node_joined", "n1 joined"))
    node(boot="b")
    story.expect(("node_rebooted", "n1 rebooted"))
    node(boot="b", unschedulable=True)
    story.expect(("drained", "n1 was cordoned"))
    story.restart(lambda: node(boot="c", kernel="6.8"))
    story.expect(("node_rebooted", "n1 rebooted into kernel 6.8"))
    api.delete(node(boot="c", kernel="6.8", runtime="containerd://2.0"), "nodes")
    story.expect(("node_changed", "n1 changed to runtime containerd://2.0"),
                 ("node_removed", "n1 was removed"))


def test_mesos_agents_come_and_go(master, start, collector, state):
    master.snapshot = cluster_state(agents=("a", "b"))
    story = Story(lambda: start("--mesos", master.url, "--statsd", collector.url, "--state", state))
    master.push(event("agent_added", agent=agent_record("c")))
    story.expect(("node_joined", "c joined"))
    master.snapshot = cluster_state(agents=("a", "c"))
    story.restart(lambda: None)
    story.expect(("node_removed", "b was removed"))
