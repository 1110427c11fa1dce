"""A storm in a large cluster whose nodes have the names that clouds give."""
import json
import time

import scenes
from harness.allocations import exited

RACK_SIZE = 40
DEAD_RACK = "rack-17"


def node_name(number):
    if number % 2:
        return f"ip-10-0-{number // 250}-{number % 250}.eu-west-1.compute.internal"
    return f"gke-prod-default-pool-1a2b3c4d-{number * 648_391 % 16**5:05x}"


def announce(fake, topic, *records):
    fake.index += 1
    events = [{"Topic": topic, "Payload": {topic: each | {"ModifyIndex": fake.index}}}
              for each in records]
    fake.push(json.dumps({"Index": fake.index, "Events": events}).encode() + b"\n")


def deploy(fake, job, version, minutes_ago=0, **members):
    announce(fake, "Job", {
        "ID": job, "Namespace": "default", "Type": "service", "Status": "running",
        "Version": version, "SubmitTime": time.time_ns() - minutes_ago * scenes.MINUTE,
        "CreateIndex": 1, "JobModifyIndex": fake.index + 1, **members,
        "TaskGroups": [{"Name": "g", "Count": 1, "Tasks": [
            {"Name": "t", "Config": {"image": f"{job}:1.{version}"}}]}]})


class Cloud:
    """Each of the jobs runs on its share of the nodes."""

    def __init__(self, fake, node_count=3000, job_count=300):
        self.fake = fake
        self.nodes = [node_name(number) for number in range(node_count)]
        self.jobs = [f"payments-reconciliation-worker-{number}" if number % 7 == 0
                     else f"service-{number}" for number in range(job_count)]
        scenes.add_nodes(fake, self.nodes, lambda number: f"rack-{number // RACK_SIZE}")
        self.copies = [scenes.running(self.jobs[(number + 101 * slot) % job_count], node)
                       for number, node in enumerate(self.nodes) for slot in range(2)]
        fake.put(*self.copies)

    def announce_nodes(self, nodes):
        """The daemon would take minutes to look up the racks of so many nodes one by one."""
        announce(self.fake, "Node",
                 *(node | {"Meta": self.fake.node_meta[node["ID"]]} for node in nodes))

    def kill_rack(self):
        self.announce_nodes(self.fake.nodes)
        dead = {node["ID"]: node for node in self.fake.nodes
                if self.fake.node_meta[node["ID"]]["rack"] == DEAD_RACK}
        for node in dead.values():
            node["Status"] = "down"
        self.announce_nodes(dead.values())
        self.fake.put(*(each | {"ClientStatus": "lost", "DesiredStatus": "stop",
                                "ModifyTime": time.time_ns()}
                        for each in self.copies if each["NodeID"] in dead))

    def crash(self, job_count):
        """That many jobs each fail on two nodes, and every job on two bad nodes."""
        self.fake.put(
            *(scenes.looping(job, self.nodes[(37 * number + 11 * copy) % len(self.nodes)])
              for number, job in enumerate(self.jobs[:job_count]) for copy in range(2)),
            *(scenes.failed(job, node, number, exited(137, 9, oom=True))
              for node in self.nodes[4:6] for number, job in enumerate(self.jobs[-12:])))
