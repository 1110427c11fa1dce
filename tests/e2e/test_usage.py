import itertools
import json
import sys
import time
import threading

import pytest

from harness.allocations import allocation
from harness.daemon import run
from harness.fake_mesos import FakeMesos, subscribed
from harness.receivers import Collector
from harness.support import recordings, wait_for

MIB = 1 << 20
STEPS = recordings("mesos") / "lifecycle/steps"


def test_held_memory_and_a_canary(version, start_nomad, start, collector, start_prometheus):
    nomad = start_nomad(version)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--usage")
    prometheus = start_prometheus(daemon.port)
    hold = f"exec {sys.executable} -Sc 'import time; x = b\"x\" * {100 * MIB}; time.sleep(600)'"
    service = {"kind": "service", "task": {"Resources": {"CPU": 10, "MemoryMB": 200}},
               "group": {"Update": {"MaxParallel": 1, "Canary": 1, "MinHealthyTime": 10**9}}}
    most = 180 if version == "1.6.3" else 120  # the older raw_exec counts its own executor in
    nomad.run("holder", hold, **service)
    wait_for(lambda: 100 < (collector.last("usage.memory", job="holder") or 0) / MIB < most)
    nomad.run("holder", hold + " canary", **service)
    wait_for(lambda: [200 < value / MIB < 2 * most
                      for value in prometheus.query("tasktally_usage_memory")], [True])
    assert len({each["Name"] for each in nomad.allocations("holder")}) == 1
    assert prometheus.query("tasktally_usage_memory_limit") == [400 * MIB]
    assert prometheus.query("up") == [1]


@pytest.mark.alone
def test_a_busy_loop_centrally_and_from_its_node(version, start_nomad, start, collector, own):
    nomad = start_nomad(version)
    start("--nomad", nomad.url, "--statsd", collector.url, "--usage")
    sidecar = own(Collector())
    start("--nomad", nomad.clients[0].url, "--statsd", sidecar.url, "--node", "local")
    nomad.run("busy", "while :; do :; done", kind="service")
    wait_for(lambda: 0.85 < (collector.last("usage.cpu", job="busy") or 0) < 1.1)
    wait_for(lambda: (sidecar.last("usage.cpu_slack", job="busy", node="node-0") or 0) < -0.5)
    nomad.stop_job("busy")
    wait_for(lambda: collector.last("usage.cpu", job="busy"), 0)
    assert {line.name.split(".")[0] for line in sidecar} == {"usage", "self"}


def test_a_dead_node_delays_nothing_and_unmeasured_fields_are_left_out(fake, start, collector):
    stats = json.loads((recordings("nomad") / "1.11.3/service_stop/alloc-stats.json").read_text())
    stats["Tasks"]["t"]["ResourceUsage"]["CpuStats"] |= {"Percent": 50.0, "TotalTicks": 1000.0}
    fake.put(*(allocation("dead", "running", node="n2", ID=f"dead-{i}") for i in range(100)),
             allocation("alive", "running"))
    released = threading.Event()
    fake.intercept = lambda exchange: exchange.route.endswith("/stats") and (
        released.wait() if "dead" in exchange.route else fake.answer(exchange, stats))
    start("--nomad", fake.url, "--statsd", collector.url, "--usage")
    wait_for(lambda: len(collector.named("usage.cpu")) >= 3)
    asked_dead = sum("dead" in route for route, *_ in fake.requests)
    released.set()
    assert asked_dead <= 8
    assert {line.name: line.value for line in collector if line.name.startswith("usage")} == {
        "usage.cpu": 0.5, "usage.cpu_limit": 0.25, "usage.cpu_slack": -0.25,
        "usage.memory": 1781760,
        "usage.memory_limit": 64 * MIB, "usage.memory_slack": 64 * MIB - 1781760}


def test_statistics_that_are_switched_off_are_named(fake, start):
    fake.put(allocation("web", "running"))
    fake.intercept = lambda exchange: "/stats" in exchange.route and fake.answer(
        exchange, {"Tasks": {}})
    options = ["--nomad", fake.url, "--statsd", "none", "--usage"]
    start(*options).wait_for_log("publish_allocation_metrics")
    assert "publish_allocation_metrics" in run("check", *options).stdout


def test_recorded_executors(master, start, statsd, influx, collector):
    samples = [json.loads((STEPS / step / "node-a-statistics.json").read_text())
               for step in ("13-usage-t0", "14-usage-t1")]
    polls = itertools.count()

    def extended(before, after, n):
        return before | {key: before[key] + n * (after[key] - before[key])
                         for key in ("timestamp", "cpus_user_time_secs", "cpus_system_time_secs")}

    def going_on_alike():
        n = next(polls)
        return [before | {"statistics": extended(before["statistics"], after["statistics"], n)}
                for before, after in zip(*samples)]
    master.pages = {"/monitor/statistics": going_on_alike,
                    "/state": (STEPS / "13-usage-t0/node-a-state.json").read_bytes()}
    start("--mesos-agent", master.url, "--statsd", f"{statsd.url}?dialect=graphite,{collector.url}",
          "--influx", influx.url)
    wait_for(lambda: len(collector.named("usage.cpu", job="burner")) >= 3)
    for lines in (statsd.lines(), influx.lines(), collector):
        assert [round(lines.last(name, job="burner", node="node-a"), 3)
                for name in ("usage.cpu", "usage.cpu_slack")] == [1.005, -0.655]
    assert {line.tags["task"]: line.value for line in collector.named("usage.cpu_limit")} == {
        "burner": 0.35, "web": 0.6, "_multiple": 1.1}


class Agent(FakeMesos):
    """Executors are {ID: task name}; `figures` gives the statistics of one at a poll."""

    def __init__(self, executors, figures, suffix="", tasks="tasks"):
        super().__init__()
        self.polls = 0
        self.pages = {f"/monitor/statistics{suffix}": lambda: self.poll(executors, figures),
                      f"/state{suffix}": {"frameworks": [{"executors": [
                          {"id": id,
                           tasks: [{"id": id.removeprefix("thermos-") + "-x", "name": name}]}
                          for id, name in executors.items()], "id": "f", "name": "fw"}],
                          "hostname": "agent-1"}}

    def poll(self, executors, figures):
        self.polls += 1
        return [{"framework_id": "f", "executor_id": id, "source": "unrelated",
                 "statistics": figures(id, self.polls)} for id in executors]


def steady(id, poll):
    return {"timestamp": 10 * poll, "cpus_user_time_secs": 4 * poll, "cpus_system_time_secs": poll,
            "cpus_limit": 1, "mem_rss_bytes": 30, "mem_limit_bytes": 100, "net_rx_bytes": 7,
            "cpus_throttled_time_secs": poll}


@pytest.mark.parametrize("suffix, tasks", [("", "tasks"), (".json", "queued_tasks")])
def test_executors_are_joined_by_id_and_summed(own, master, start, collector, suffix, tasks):
    executors = {"singularity-1": "request", "singularity-2": "request", "thermos-1-r-e-j": "r/e/j"}
    agent = own(Agent(executors, steady, suffix, tasks))
    master.snapshot = subscribed({"get_agents": {"agents": [{
        "agent_info": {"id": {"value": "a"}}, "pid": f"slave(1)@127.0.0.1:{agent.port}"}]}})
    start("--mesos", master.url, "--mesos-agent", "auto", "--statsd", collector.url, "--usage-raw")
    names = ["cpu", "cpu_slack", "cpu_throttled", "memory_slack", "raw.net_rx_bytes"]

    def figures(job):
        return lambda: [collector.last(f"usage.{name}", job=job, node="agent-1") for name in names]
    wait_for(figures("request"), [1, 1, 0.2, 140, 14])
    wait_for(figures("r/e/j"), [0.5, 0.5, 0.1, 70, 7])
    del executors["thermos-1-r-e-j"]
    wait_for(figures("r/e/j"), [0] * 5)


def test_a_broken_field_costs_only_its_figures(own, start, collector):
    faults = {"still": lambda poll: {"timestamp": 5},
              "falls": lambda poll: {"cpus_user_time_secs": 9999 - 9 * poll},
              "no-cycles": lambda poll: {"cpus_user_time_secs": None, "perf": {
                  "timestamp": poll, "duration": 0, "cycles": 0, "instructions": 0}}}
    agent = own(Agent({id: id for id in faults}, lambda id,
                      poll: steady(id, poll) | faults[id](poll)))
    start("--mesos-agent", agent.url, "--statsd", collector.url)
    wait_for(lambda: len(collector.named("usage.memory")) >= 4 * len(faults))
    assert set(collector.by("usage.cpu_limit", "job")) == set(faults)
    assert not any(collector.named(f"usage.{name}") for name in ("cpu", "ipc", "cpi", "ips"))


@pytest.mark.parametrize("stamp", [lambda poll: {}, lambda poll: {"timestamp": 0},
                                   lambda poll: {"timestamp": time.time() if poll % 2 else None}],
                         ids=["absent", "zero", "now and then"])
def test_statistics_without_a_timestamp_are_timed_on_arrival(own, start, collector, stamp):
    agent = own(Agent({"a": "app"}, lambda id, poll: {
        "cpus_user_time_secs": time.monotonic() / 2, "cpus_system_time_secs": 0, **stamp(poll)}))
    start("--mesos-agent", agent.url, "--statsd", collector.url)
    wait_for(lambda: 0.45 < (collector.last("usage.cpu", job="app") or 0) < 0.55, timeout=10)


def test_perf_is_summed_then_divided_once_a_window(own, start, collector):
    """Derived from Mesos's source: no real sample of `perf` was to be had."""
    counts = {"a": (100, 300), "b": (300, 200)}
    agent = own(Agent(dict.fromkeys(counts, "app"), lambda id, poll: steady(id, poll) | {"perf": {
        "timestamp": 1, "duration": 10, "cycles": counts[id][0], "instructions": counts[id][1]}}))
    start("--mesos-agent", agent.url, "--statsd", collector.url)
    wait_for(lambda: len(collector.named("usage.memory")) >= 4)
    assert [[line.value for line in collector.named(f"usage.{name}")]
            for name in ("ipc", "cpi", "ips")] == [[1.25], [0.8], [50]]
