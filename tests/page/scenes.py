"""Clusters for the fake Nomad, in the states that the page must show."""
import time

from harness.allocations import GIVEN_UP, RESTARTING, STARTED, allocation, exited

MINUTE = 60 * 10**9
SPARE_ID = "5f0c2a9e-41d7-4b6a-9c3e-7d1e8b2f6a04"


def add_nodes(fake, names, rack=lambda number: f"r{number % 4}"):
    fake.nodes = [{"ID": f"id-{name}", "Name": name, "Datacenter": "dc1", "Status": "ready",
                   "SchedulingEligibility": "eligible"} for name in names]
    fake.node_meta = {f"id-{name}": {"rack": rack(number)} for number, name in enumerate(names)}


def add_services(fake, **counts):
    fake.jobs += [{"ID": name, "Namespace": "default", "Type": "service", "Status": "running",
                   "ModifyIndex": 1, "TaskGroups": [{"Name": "g", "Count": count}]}
                  for name, count in counts.items()]
    # A listed job that cannot be looked up would be taken for one that has been purged.
    routes = {f"/v1/job/{job['ID']}": job for job in fake.jobs}
    fake.intercept = lambda exchange: (
        exchange.route in routes and fake.answer(exchange, routes[exchange.route]))


def running(job, node):
    return allocation(job, "running", node=node, JobType="service",
                      CreateTime=time.time_ns() - 120 * MINUTE)


def failed(job, node, minutes_ago=0, end=exited(1), **members):
    return allocation(job, "failed", [STARTED, end, GIVEN_UP], node=node, JobType="service",
                      CreateTime=time.time_ns() - minutes_ago * MINUTE - 10**9, **members)


def looping(job, node, end=exited(1), **members):
    return allocation(job, "pending", [STARTED, end, RESTARTING] * 3, node=node,
                      JobType="service", **members)


def calm(fake):
    nodes = [f"n{number}" for number in range(8)]
    add_nodes(fake, nodes)
    add_services(fake, api=8, web=8, cache=8)
    fake.put(*(running(job, node) for job in ("api", "web", "cache") for node in nodes))


def storm(fake, node_count=24, broken_jobs=10):
    """Gives what then goes wrong: rack r2, the node n1, and `billing` with some lone jobs."""
    nodes = [f"n{number}" for number in range(node_count)]
    sound = ["api", "web", "cache", "search", "mail", "queue"]
    lone = [f"worker-{number}" for number in range(broken_jobs)]
    add_nodes(fake, nodes)
    add_services(fake, **dict.fromkeys([*sound, "billing"], node_count), **dict.fromkeys(lone, 1))
    bad = {"n1", *nodes[2::4]}
    fake.put(*(running(job, node) for job in sound for node in nodes if node not in bad))
    return [
        *(failed(job, node, (7 * number + len(job)) % 12, exited(137, 9, oom=node == "n1"))
          for job in sound for number, node in enumerate(nodes) if node in bad
          for _ in range(2)),
        *(looping("billing", node) for node in nodes),
        *(looping(job, nodes[4 * number % node_count], exited(2))
          for number, job in enumerate(lone))]


def bystanders(fake):
    """Adds a well node with a real ID. Gives a well namesake of `billing`, and two troubles."""
    fake.nodes.append({"ID": SPARE_ID, "Name": "spare", "Datacenter": "dc1", "Status": "ready",
                       "SchedulingEligibility": "eligible"})
    waiting = {"Type": "Template", "DisplayMessage": "Missing: kv.block(config)"}
    return [running("billing", "n3") | {"Namespace": "staging"},
            looping("Shop Front", "n5", exited(9)),
            allocation("stuck", "pending", [waiting], node="n7", JobType="service",
                       CreateTime=time.time_ns() - 30 * MINUTE)]


def dead_dependency(fake, jobs):
    """Gives the crash loops that then begin together, each on its own node."""
    calm(fake)
    return [looping(job, f"n{number % 8}") for number, job in enumerate(jobs)]
