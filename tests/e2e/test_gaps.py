"""Gaps, bad records, clocks and changed flags on Nomad: nothing invented, nothing lost quietly."""
import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness.allocations import (GIVEN_UP, RESTARTING, STARTED, advance, allocation, exited, frame,
                                 save_list)
from harness.daemon import replay, run
from harness.support import wait_for

MINUTE = 60 * 10**9


@pytest.fixture
def watch(fake, start, collector, state):
    return lambda *args, **kwargs: start(
        "--nomad", fake.url, "--statsd", collector.url, "--state", state,
        "--resync-interval", "200ms", *args, **kwargs)


def await_resyncs(collector, count=2):
    so_far = collector.total("self.resyncs")
    wait_for(lambda: collector.total("self.resyncs") >= so_far + count)


@pytest.mark.parametrize("gap", ["restart", "stream", None])
def test_a_removal_is_a_completion_only_without_a_gap(fake, watch, collector, expect, gap):
    running = fake.put(allocation("web", "running"))
    daemon = watch()
    await_resyncs(collector)
    if gap == "restart":
        daemon.stop()
    elif gap == "stream":
        fake.intercept = lambda exchange: "stream" in exchange.route and exchange.reply(500)
        fake.cut()
        daemon.wait_for_log("lost the event stream")
    fake.collect(running)
    if gap == "restart":
        daemon = watch()
    expect(lambda: (collector.lifecycle(), collector.total("self.dropped")),
           ({"destroy": 1}, 1) if gap else ({"complete": 1, "destroy": 1}, 0))
    assert ("neither as complete nor as failed" in daemon.log) == bool(gap)


def test_a_narrower_start_that_never_syncs_doubles_nothing(fake, watch, collector, expect):
    daemon = watch("--resync-interval", "1h")
    fake.put(*(allocation("web", "failed") for _ in range(10)))
    expect(lambda: collector.total("task.failed"), 10)
    daemon.stop()
    fake.intercept = lambda exchange: exchange.reply(403, b"Permission denied")
    daemon = watch("--namespace", "other", ready=False)
    daemon.wait_for_log("blind")
    daemon.stop()
    fake.intercept = None
    watch()
    fake.put(allocation("marker"))
    expect(collector.lifecycle, {"start": 11, "failed": 10, "complete": 1})


def hide_namespace(fake, name):
    def intercept(exchange):
        if exchange.route != "/v1/allocations":
            return False
        if exchange.query["namespace"] == name:
            return exchange.reply(403, b"Permission denied")
        return fake.answer(exchange, [each for each in fake.allocations.values()
                                      if each["Namespace"] != name])
    fake.intercept = intercept


def test_a_namespace_that_is_no_longer_watched_is_not_hidden(fake, watch, collector):
    fake.put(allocation(Namespace="secret"))
    daemon = watch()
    hide_namespace(fake, "secret")
    wait_for(lambda: collector.last("self.hidden_namespaces"), 1)
    daemon.stop()
    watch("--namespace", "default")
    wait_for(lambda: collector.last("self.hidden_namespaces"), 0)
    assert collector.lifecycle() == {}


@pytest.mark.parametrize("bad", [{"TaskGroup": "g" * 5000}, {"task": "t" * 5000}])
def test_a_bad_record_costs_only_itself(fake, watch, collector, expect, bad):
    done = fake.put(allocation("done"))
    daemon = watch()
    fake.put(allocation("odd", "running", **bad))
    daemon.wait_for_log("skipped a bad record")
    await_resyncs(collector, 4)
    fake.collect(done)
    expect(collector.lifecycle, {"destroy": 1})
    assert collector.total("self.drift") == 0


def test_a_real_name_that_is_too_long_stops_no_destroy(start_nomad, start, collector, expect):
    nomad = start_nomad("1.11.3")
    start("--nomad", nomad.url, "--statsd", collector.url, "--resync-interval", "500ms")
    nomad.run("odd", "sleep 600", "service", group={"Name": "g" * 5000})
    nomad.run("fine", count=2)
    nomad.wait_for_status("fine", "complete", "complete")
    expect(lambda: collector.total("task.complete"), 2)
    assert nomad.allocations("odd")
    nomad.stop_job("fine", purge=True)
    expect(lambda: collector.lifecycle(job="fine"), {"start": 2, "complete": 2, "destroy": 2})


def nodes(*names):
    return [{"ID": f"id-{name}", "Name": name, "Status": "ready"} for name in names]


@pytest.mark.parametrize("remains", ["an idle node", "an allocation"])
def test_replaced_nodes_are_not_another_cluster(fake, watch, collector, expect, remains):
    fake.nodes = nodes("permanent", "spot1")
    old = fake.put(allocation("batch", node="spot1"))
    watch().stop()
    fake.nodes = nodes("spot2", "permanent" if remains == "an idle node" else "spot3")
    fake.put(*(allocation("batch", "failed", node="spot2") for _ in range(5)))
    if remains == "an idle node":
        fake.collect(old)
    else:  # the new ones come first in the list, as they can by ID
        fake.intercept = lambda exchange: exchange.query.get("per_page") == "1" and fake.answer(
            exchange, list(fake.allocations.values())[-1:])
    daemon = watch()
    expect(lambda: collector.total("task.failed"), 5)
    assert "another" not in daemon.log


def test_what_is_saved_stays_bounded_while_a_list_is_refused(fake, watch, collector, state, expect):
    def await_refusals():
        so_far = len(fake.asked("/v1/deployments"))
        wait_for(lambda: len(fake.asked("/v1/deployments")) >= so_far + 2)

    fake.intercept = lambda exchange: exchange.route == "/v1/deployments" and exchange.reply(403)
    daemon = watch()
    frames = [json.dumps({"Events": [{"Topic": "Deployment", "Payload": {"Deployment": {
        "ID": f"d{i}", "JobID": "web", "Status": "failed", "ModifyIndex": 100 + i}}}]}).encode()
        for i in range(1000)]
    fake.push(b"\n".join(frames) + b"\n")
    expect(lambda: collector.total("deployment.finished"), 1000)
    await_refusals()
    fake.push(b"\n".join(frames) + b"\n")
    fake.put(allocation("marker"))
    expect(lambda: (collector.total("deployment.finished"), collector.total("task.start")),
           (1000, 1))
    await_refusals()
    daemon.stop()
    with closing(sqlite3.connect(state)) as database:
        assert database.execute("SELECT count(*) FROM records").fetchone()[0] < 300


def cluster_with_a_bad_node(clock_error):
    """The bad node's clock is in its tasks' events. The servers' is in the rest."""
    for node in range(5):
        for job in range(12):
            made = allocation(f"job{job % 4}", "failed" if node == 3 else "complete",
                              node=f"n{node}")
            for event in made["TaskStates"]["t"]["Events"]:
                event["Time"] += clock_error if node == 3 else 0
            yield made


@pytest.mark.parametrize("minutes", [-32, 120])
def test_a_node_with_a_wrong_clock_is_still_an_outlier(fake, watch, collector, tmp_path, minutes):
    allocations = list(cluster_with_a_bad_node(minutes * MINUTE))
    assert replay(save_list(tmp_path / "list.json", allocations)).by(
        "node.outlier", "node") == {"n3": 1}
    watch()
    fake.put(*allocations)
    wait_for(lambda: set(collector.by("node.outlier", "node")), {"n3"})


def test_a_destroy_is_dated_when_it_is_found(fake, watch, tmp_path):
    old = fake.put(allocation(CreateTime=time.time_ns() - 240 * MINUTE))
    log, began = tmp_path / "transitions", time.time()
    watch("--transitions", log)
    fake.collect(old)
    line = json.loads(wait_for(lambda: log.read_text().splitlines())[0])
    assert datetime.fromisoformat(line["time"]).timestamp() >= began - 1


def test_a_restart_has_its_exit_code_when_that_came_in_an_earlier_frame():
    events = [STARTED, exited(3), RESTARTING, STARTED, exited(4), GIVEN_UP]
    last = allocation("web", "failed", events)
    frames = [frame(advance(last, "pending", events[:count]) | {"ModifyIndex": count})
              for count in range(1, 5)]
    lines = map(json.loads, run("replay", "--transitions", "-", "-",
                                stdin=b"".join(frames)).stdout.splitlines())
    assert [(line.get("exit_code"), line.get("message")) for line in lines
            if line["metric"] == "task.restart"] == [(3, "Exit Code: 3")]
