"""Wrong clocks, daemons that are named twice, and clusters whose members come and go."""
import gzip
import sqlite3
import time
import zlib

import pytest

from harness.daemon import replay
from harness.fake_mesos import cluster_state, launch, story, updated
from harness.support import ROOT, wait_for

HOUR = 3600
SKEWS = [2 * HOUR, 300, -300, -2 * HOUR]


def running(id, agent, at, **members):
    return launch(id, agent, ("STARTING", at), ("RUNNING", at + 0.001), **members)


def failed(id, agent, at, **members):
    return launch(id, agent, ("STARTING", at), ("RUNNING", at + 0.001), ("FAILED", at + 0.002),
                  **members)


def after(task, state, at, source="EXECUTOR"):
    status = {"state": f"TASK_{state}", "timestamp": at, "source": f"SOURCE_{source}"}
    return task | {"state": status["state"], "statuses": [*task["statuses"], status]}


@pytest.fixture
def watch(master, start, collector, tmp_path):
    def watch(snapshot, *options, **more):
        master.snapshot = snapshot
        return start("--mesos", master.url, "--statsd", collector.url,
                     "--state", tmp_path / "state", *options, **more)
    return watch


@pytest.fixture(params=["break", "restart"])
def resume(request, master, watch):
    """Shows the daemon a new snapshot, after a break in the stream or after its own restart."""
    def resume(daemon, snapshot):
        if request.param == "restart":
            daemon.stop()
            return watch(snapshot)
        master.snapshot = snapshot
        master.cut()
        wait_for(lambda: master.streams)
        return daemon
    return resume


@pytest.mark.parametrize("skew", [2 * HOUR, -2 * HOUR, 48 * HOUR])
def test_a_wrong_clock_hides_no_catch_up(watch, resume, collector, expect, skew):
    now = time.time()
    old = [running("a", "odd", now - 5 + skew), running("b", "other", now - 5)]
    daemon = watch(cluster_state(*old))
    new = [failed(agent, agent, time.time() + (skew if agent in ("odd", "joined") else 0),
                  name=agent) for agent in ("good", "other", "odd", "joined")]
    resume(daemon, cluster_state(*old, *new, agents=["good", "other", "odd", "joined"]))
    expect(collector.lifecycle, {"start": 4, "failed": 4})


def replacements(now, skew):
    """Three failures, each with the launch that replaces it."""
    clocks = {"good": now, "other": now, "odd": now + skew}
    return [task for old, new in [("odd", "good"), ("good", "odd"), ("good", "other")]
            for task in (failed(f"{old}-{new}.1", old, clocks[old], name=f"{old}-{new}"),
                         running(f"{old}-{new}.2", new, clocks[new] + 0.01, name=f"{old}-{new}"))]


@pytest.mark.parametrize("skew", SKEWS)
def test_restarts_on_the_stream_across_clocks(watch, master, collector, expect, skew):
    watch(cluster_state())
    events = b"".join(map(story, replacements(time.time(), skew)))
    master.push(events)
    totals = {"start": 6, "failed": 3, "restart": 3}
    expect(collector.lifecycle, totals)
    assert replay("-", stdin=cluster_state() + events).lifecycle() == totals


@pytest.mark.parametrize("skew", [2 * HOUR, -2 * HOUR])
@pytest.mark.parametrize("old, new", [("odd", "good"), ("good", "odd")])
@pytest.mark.parametrize("failure_seen", [True, False])
def test_a_restart_during_a_gap_across_clocks(watch, resume, master, collector, expect, skew, old,
                                              new, failure_seen):
    def clock(agent):
        return time.time() + (skew if agent == "odd" else 0)
    first = running("a", old, clock(old) - 5)
    daemon = watch(cluster_state(first))
    first = after(first, "FAILED", clock(old))
    if failure_seen:
        master.push(updated(first))
        wait_for(collector.lifecycle, {"failed": 1})
    resume(daemon, cluster_state(first, running("b", new, clock(new) + 1)))
    expect(collector.lifecycle, {"start": 1, "failed": 1, "restart": 1}, timeout=10)


def test_an_old_failure_is_not_restarted_by_a_slow_agent(watch, resume, collector, expect):
    old = failed("a", "good", time.time() - HOUR)
    daemon = watch(cluster_state(old))
    resume(daemon, cluster_state(old, running("b", "odd", time.time() - HOUR + 60)))
    expect(collector.lifecycle, {"start": 1}, timeout=10)


@pytest.mark.parametrize("skew", SKEWS)
def test_the_masters_clock_is_not_its_agents(watch, master, collector, expect, skew):
    now = time.time()
    old = after(running("old", "good", now - 9, name="old"), "KILLED", now - 5 + skew, "MASTER")
    watch(cluster_state(old))
    lost = after(running("b", "other", now + 1), "UNREACHABLE", now + 2 + skew, "MASTER")
    tasks = [failed("a", "other", now), lost, running("c", "good", now + 3)]
    master.push(b"".join(map(story, tasks)))
    wait_for(collector.lifecycle, {"start": 3, "failed": 1, "lost": 1, "restart": 2}, timeout=10)
    master.snapshot = cluster_state(old, *tasks, failed("d", "good", now + 4, name="d"))
    master.cut()
    expect(collector.lifecycle, {"start": 4, "failed": 2, "lost": 1, "restart": 2}, timeout=10)


def test_a_task_id_that_is_used_again_on_a_slow_agent():
    first, second = failed("a", "good", 9000), running("a", "odd", 1000)
    lines = replay("-", stdin=cluster_state(first) + cluster_state(first, second)
                   + updated(after(second, "FINISHED", 1005)))
    assert lines.lifecycle() == {"start": 2, "failed": 1, "restart": 1, "complete": 1}


@pytest.mark.parametrize("skew", [2 * HOUR, -2 * HOUR, 48 * HOUR])
def test_replayed_states_with_a_wrong_clock(tmp_path, skew):
    now = 10**9
    old = [running("a", "odd", now + skew, name="a"), running("b", "good", now, name="b")]
    (tmp_path / "baseline").write_bytes(cluster_state(*old))
    new = [failed("c", "good", now + 1), failed("d", "odd", now + 1 + skew, name="d")]
    last = cluster_state(*old, *new, running("e", "other", now + 2))
    lines = replay("--baseline", tmp_path / "baseline", "-",
                   stdin=cluster_state(*old, *new) + last + last)
    assert lines.lifecycle() == {"start": 3, "failed": 2, "restart": 1}


def test_an_agent_that_returns_brings_back_nothing_old(watch, resume, collector, expect):
    now = time.time()
    known = [running("a", "odd", now + 2 * HOUR), running("b", "good", now - 9 * HOUR)]
    daemon = watch(cluster_state(*known))
    agents = ["good", "other", "unheard-of"]
    old = [failed(f"old-{agent}", agent, now - HOUR, name="old") for agent in agents]
    new = [failed(f"new-{agent}", agent, time.time(), name=agent) for agent in agents]
    resume(daemon, cluster_state(*known, *old, *new, agents=[*agents, "odd"], returned=agents))
    expect(collector.lifecycle, {"start": 3, "failed": 3}, timeout=10)


def test_forgetting_a_launch_hides_nothing_on_a_slower_agent():
    old = [failed("a", "good", 50 * HOUR, name="a"),
           after(running("b", "other", 50 * HOUR, name="b"), "KILLED", 51 * HOUR, "MASTER"),
           launch("c", "other", ("KILLED", 51 * HOUR, "MASTER"), name="c")]
    later = [running(agent, agent, 80 * HOUR, name=agent) for agent in ("good", "other")]
    last = cluster_state(*old, *later, failed("d", "odd", 40 * HOUR))
    lines = replay("-", stdin=cluster_state(*old) + cluster_state(*later) + last + last)
    assert lines.lifecycle() == {"start": 5, "failed": 2, "complete": 2}


def set_pair(database, key, value):
    """Rewrites one of Mesos's pairs in a state file of format 1."""
    start = bytes([len(key)]) + key
    digits = [value >> shift & 0x7F for shift in range(0, value.bit_length(), 7)]
    body = start + bytes([digit | 0x80 for digit in digits[:-1]] + digits[-1:])
    changed = database.execute(
        "UPDATE records SET body = ? WHERE owner = 2 AND kind = 2 AND substr(body, 1, ?) = ?",
        (body + zlib.crc32(body).to_bytes(4, "little"), len(start), start))
    assert changed.rowcount == 1


def test_a_saved_horizon_in_the_future_is_brought_back(watch, collector, tmp_path, expect):
    now = int(time.time())
    (tmp_path / "state").write_bytes(
        gzip.decompress((ROOT / "tests/data/state-format-1.db.gz").read_bytes()))
    database = sqlite3.connect(tmp_path / "state")
    with database:
        set_pair(database, b"marks\0horizon", (now + 2 * HOUR) * 10**9)
        set_pair(database, b"continuity\0contact", (now - 60) * 10**9)
    database.close()
    watch(cluster_state(failed("old", "good", now - 90, name="old"), failed("a", "good", now - 30)))
    expect(collector.lifecycle, {"start": 1, "failed": 1}, timeout=10)
