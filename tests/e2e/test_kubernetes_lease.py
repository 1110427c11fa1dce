"""Two copies on a Lease, in what the simulator's model lacks: rollouts, placements, bad frames."""
import json

import pytest

from harness import kubernetes_objects as objects
from harness.fake_kubernetes import FakeKubernetes, encode, failed, pod, refuse
from harness.support import wait_for

LEADS = "now the leader"


class Garbler:
    """Spoils the records of pods that end in an error, on their way to one copy."""

    def __init__(self, file):
        self.file = file

    def write(self, data):
        return self.file.write(data.replace(b'"reason":"Error"', b'"reason":[12345]'))

    def __getattr__(self, name):
        return getattr(self.file, name)


def readable(ended):
    return json.loads(json.dumps(ended).replace('"Error"', '"Other"'))


class WithLease(FakeKubernetes):
    lease = None

    def serve(self, exchange):
        if "/leases/" not in exchange.route:
            if exchange.headers.get("Authorization") == "Bearer garbled":
                del exchange.headers["Accept-Encoding"]
                exchange.wfile = Garbler(exchange.wfile)
            return super().serve(exchange)
        with self.changed:
            if exchange.command == "PUT":
                given = json.loads(exchange.body)
                version = given["metadata"].get("resourceVersion")
                if self.lease and version != self.lease["metadata"]["resourceVersion"]:
                    return refuse(exchange, 409, "the object has been modified")
                self.version += 1
                given["metadata"]["resourceVersion"] = str(self.version)
                self.lease = given
            return exchange.reply(200, encode(self.lease)) if self.lease else refuse(exchange, 404)


@pytest.fixture
def api(own):
    return own(WithLease())


@pytest.fixture
def copy(api, start, collector, tmp_path):
    def copy(name):
        (tmp_path / name).write_text(name)
        return start("--kubernetes", api.url, "--kubernetes-token-file", tmp_path / name, "--ha",
                     "--copy", name, "--statsd", collector.url, "--state", tmp_path / f"{name}.db")
    return copy


def roll_out(api, deployment, replica_set):
    for reason in ("ReplicaSetUpdated", "NewReplicaSetAvailable"):
        api.put(objects.rolling(deployment, replica_set, reason), "deployments")


def test_rollouts_and_placements_count_once_through_handovers(api, copy, collector, expect):
    def counts():
        return [collector.total(name)
                for name in ("deployment.finished", "placement.failed", "self.dropped")]

    def act(name):
        roll_out(api, web, name)
        api.put(objects.waiting(name, "0/1 nodes are available: 1 Insufficient cpu."))

    web = api.put(objects.make("Deployment", "web", {"replicas": 1}), "deployments")
    first = copy("a")
    first.wait_for_log(LEADS)
    second = copy("b")
    act("sent-by-a")
    wait_for(counts, [1, 1, 0])
    first.kill()
    act("sent-by-b")
    second.wait_for_log(LEADS)
    wait_for(lambda: counts()[:2], [2, 2])
    admitted = counts()[2]
    second.stop()
    act("while-nobody-runs")
    copy("b")
    expect(counts, [3, 3, admitted])


def test_a_standby_that_could_not_read_a_frame_does_not_send_it_again(api, copy, collector, expect):
    first = copy("a")
    first.wait_for_log(LEADS)
    second = copy("garbled")
    sound = api.put(pod("sound"))
    ended = api.put(failed(api.put(pod("ends"))))
    second.wait_for_log("cannot read a record")
    wait_for(collector.lifecycle, {"start": 2, "failed": 1})
    first.stop()
    second.wait_for_log(LEADS)
    # This later frame is the first in which the standby can read that the pod has failed.
    api.put(readable(ended))
    api.put(readable(failed(sound)))
    api.put(pod("later"))
    expect(collector.lifecycle, {"start": 3, "failed": 2})
    assert collector.total("self.dropped", copy="garbled")
