"""What the daemon puts into its history, and what it tells Datadog of it."""
import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness.allocations import (GIVEN_UP, RESTARTING, STARTED, advance, allocation, exited)
from harness.support import wait_for

LOOP = [STARTED, exited(7) | {"DisplayMessage": "hunter2"}, RESTARTING] * 3
PULLING = [{"Type": "Driver", "DisplayMessage": "Downloading image"}]


@pytest.fixture
def watch(fake, start, state, collector):
    def started(*args, state=state):
        return start("--nomad", fake.url, "--statsd", collector.url, "--state", state,
                     "--resync-interval", "1s", *args)
    return started


def get(daemon, path):
    code, body = daemon.get(f"/api/v1/{path}")
    assert code == 200, body
    return json.loads(body)


def entries(daemon, kind="problem", query=""):
    return [each for each in get(daemon, f"history?{query}")["entries"] if each["type"] == kind]


def endings(daemon):
    return {each.get("job", each.get("node")): each.get("ended") for each in entries(daemon)}


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def events(collector, start="Problem"):
    return [line for line in list(collector)
            if line.kind == "event" and line.name.startswith(start)]


def titles(collector, start="Problem"):
    return [line.name for line in events(collector, start)]


def loop(fake, job="web"):
    return fake.put(allocation(job, "pending", LOOP))


def stop(fake, looping):
    fake.put(advance(looping, "complete", [*LOOP, {"Type": "Killed"}]) | {"DesiredStatus": "stop"})


def let_rounds_pass(daemon, count=2):
    for _ in range(count):
        before = get(daemon, "status")["health"].get("as_of")
        wait_for(lambda: get(daemon, "status")["health"].get("as_of") != before)


@pytest.mark.parametrize("end, keeps_state", [("stop", True), ("kill", True), ("kill", False)])
def test_a_problem_is_one_entry_and_two_events_through_a_restart(end, keeps_state, fake, watch,
                                                                 state, collector):
    daemon = watch("--events")
    looping = loop(fake)
    [opened] = wait_for(lambda: entries(daemon))
    [shown] = get(daemon, "status")["problems"]
    assert opened == shown | {"type": "problem", "paged": False}
    wait_for(lambda: titles(collector), ["Problem opened (crash_loop): web"])
    getattr(daemon, end)()
    ended_at = time.time()
    if not keeps_state:
        for path in state.parent.glob(state.name + "*"):
            if "history" not in path.name:
                path.unlink()
    daemon = watch("--events")
    let_rounds_pass(daemon)
    assert [each["id"] for each in get(daemon, "status")["problems"]] == [opened["id"]]
    [gap] = entries(daemon, "gap")
    assert gap["kind"] == "down"
    assert ended_at - 10 < seconds(gap["since"]) < ended_at < seconds(gap["until"])
    stop(fake, looping)
    wait_for(lambda: len(titles(collector)), 2)
    [ended] = entries(daemon)
    assert ended == opened | {"until": ended["until"], "ended": "mended"}
    assert titles(collector)[1] == "Problem ended (mended): web"
    for event in events(collector):
        assert event.value == f"{opened['summary']}\\nAllocation {looping['ID']}, exit code 7"
        assert event.tags.items() >= {"job": "web", "kind": "crash_loop",
                                      "tasktally_event": "problem"}.items()


def test_a_problem_that_ended_unseen_is_closed_where_the_gap_begins(fake, watch):
    daemon = watch()
    looping = loop(fake)
    [opened] = wait_for(lambda: entries(daemon))
    daemon.kill()
    killed_at = time.time()
    fake.collect(looping)
    daemon = watch()
    wait_for(lambda: endings(daemon)["web"])
    [ended] = entries(daemon)
    assert ended.items() >= opened.items() and ended["exit_code"] == 7
    assert seconds(ended["since"]) <= seconds(ended["until"]) < killed_at


def test_each_way_to_end(fake, watch):
    fake.nodes.append({"ID": "id-n2", "Name": "n2", "Datacenter": "dc1", "Status": "ready"})
    fake.add_job("stopped")
    fake.put(allocation("stopped", "pending", LOOP))
    moved = fake.put(allocation("moved", "pending", LOOP, node="n2"))
    daemon = watch()
    wait_for(lambda: endings(daemon), {"stopped": None, "moved": None})
    fake.index += 1
    for job in fake.jobs[0], fake.job_details["default", "stopped"]:
        job.update(Stop=True, ModifyIndex=fake.index, JobModifyIndex=fake.index)
    fake.nodes[1].update(Status="down", ModifyIndex=fake.index)
    wait_for(lambda: endings(daemon), {"stopped": "removed", "moved": "explained", "n2": None})
    assert [each["alloc_id"] for each in entries(daemon, query="job=moved")] == [moved["ID"]]


def test_a_problem_that_changes_its_kind_stays_one_entry(fake, watch):
    fake.add_job("web")
    daemon = watch()
    looping = loop(fake)
    [opened] = wait_for(lambda: entries(daemon))
    fake.put(advance(looping, "failed", [*LOOP, STARTED, exited(7), GIVEN_UP]))
    wait_for(lambda: [(each["id"], each["kind"], each.get("ended")) for each in entries(daemon)],
             [(opened["id"], "failed", None)])


def test_an_entry_keeps_its_evidence_once_the_allocation_is_collected(fake, watch):
    fake.add_job("web")
    looping = loop(fake)
    daemon = watch()
    [opened] = wait_for(lambda: entries(daemon))
    fake.collect(looping)
    wait_for(lambda: [(each["id"], each["kind"]) for each in get(daemon, "status")["problems"]],
             [(opened["id"], "below_strength")])
    let_rounds_pass(daemon)
    assert entries(daemon) == [opened] and opened["exit_code"] == 7


def test_a_slow_start_is_left_out_unless_it_takes_a_new_version_to_end_it(fake, watch):
    began = time.time_ns() - 40 * 10**9
    fake.add_job("slow")
    fake.add_job("reverted")
    pulling = [fake.put(allocation(job, "pending", PULLING, CreateTime=began))
               for job in ("slow", "reverted")]
    daemon = watch()
    wait_for(lambda: [each["kind"] for each in get(daemon, "status")["problems"]], ["blocked"] * 2)
    let_rounds_pass(daemon)
    assert entries(daemon) == []
    fake.index += 1
    for job in fake.jobs[1], fake.job_details["default", "reverted"]:
        job.update(SubmitTime=time.time_ns(), ModifyIndex=fake.index, JobModifyIndex=fake.index)
    fake.push(json.dumps({"Index": fake.index, "Events": [
        {"Topic": "Job", "Payload": {"Job": job}}]}).encode() + b"\n")
    fake.put(*(advance(each, "running", [*PULLING, STARTED]) for each in pulling))
    wait_for(lambda: endings(daemon), {"reverted": "mended"})


def test_blindness_is_a_gap_from_the_last_contact(fake, watch):
    daemon = watch()
    let_rounds_pass(daemon)
    assert entries(daemon, "gap") == []
    fake.intercept = lambda exchange: exchange.reply(500, b"No cluster leader") or True
    broken_at = time.time()
    [gap] = wait_for(lambda: entries(daemon, "gap"))
    assert gap["kind"] == "blind" and seconds(gap["since"]) <= broken_at and "until" not in gap
    fake.intercept = lambda exchange: False
    wait_for(lambda: [(each["since"], "until" in each) for each in entries(daemon, "gap")],
             [(gap["since"], True)])


@pytest.mark.parametrize("flags", [[], ["--serve-messages"]])
def test_filters_and_secrets_hold_in_the_file_and_in_events(flags, fake, watch, state, collector):
    daemon = watch("--events", "--deny-job", "private*", *flags)
    let_rounds_pass(daemon)
    for job in "private-job", "web":
        fake.add_job(job)
        for record in fake.jobs[-1], fake.job_details["default", job]:
            record["SubmitTime"] = time.time_ns()
        loop(fake, job)
    wait_for(lambda: titles(collector), ["Problem opened (crash_loop): web"])
    wait_for(lambda: titles(collector, "Change"), ["Change (deployed): web"])
    [change] = entries(daemon, "change")
    assert [(event.value, event.tags["job"], event.tags["tasktally_event"])
            for event in events(collector, "Change")] == [(change["summary"], "web", "change")]
    daemon.stop()
    stored = b"".join(path.read_bytes() for path in state.parent.glob("*history*"))
    for kept in stored, b"".join(collector.packets):
        assert b"web" in kept and b"private" not in kept
        assert (b"hunter2" in kept) == bool(flags)
    let_rounds_pass(watch("--events", "--deny-job", "private*"))
    assert len(titles(collector, ("Change", "Problem"))) == 2


def test_a_change_has_the_tags_that_the_user_chose(fake, watch, collector):
    let_rounds_pass(watch("--events", "--meta-tag", "team"))
    fake.add_job("web")
    fake.job_details["default", "web"].update(SubmitTime=time.time_ns(), Meta={"team": "shop"})
    [event] = wait_for(lambda: events(collector, "Change"))
    assert event.tags.items() >= {"kind": "deployed", "team": "shop"}.items()


def test_without_a_file_what_the_first_look_finds_is_not_announced(fake, watch, collector):
    loop(fake, "old")
    let_rounds_pass(watch("--events", state="none"))
    loop(fake, "new")
    wait_for(lambda: titles(collector), ["Problem opened (crash_loop): new"])


def test_single_failures_leave_room_for_problems(fake, watch, collector):
    fake.add_job("web")
    watch("--events", "--event-rate", 3)
    fake.put(*(allocation("web", "failed") for _ in range(20)))
    wait_for(lambda: titles(collector), ["Problem opened (failed): web"], timeout=15)
    assert len(events(collector, "Task failed")) == 2


def test_a_storm_of_problems_is_recorded_whole(fake, watch, state):
    def ended_jobs():
        with closing(sqlite3.connect(f"file:{state}.history?mode=ro", uri=True)) as history:
            return history.execute("SELECT count(DISTINCT job) FROM problems"
                                   " WHERE until NOT NULL AND exit_code = 7").fetchone()[0]
    daemon = watch()
    storm = [allocation(f"job-{i}", "pending", LOOP) for i in range(5000)]
    fake.put(*storm)
    wait_for(lambda: get(daemon, "status")["totals"]["problems"] >= 5000)
    fake.put(*(advance(each, "complete", [*LOOP, {"Type": "Killed"}]) | {"DesiredStatus": "stop"}
               for each in storm))
    wait_for(ended_jobs, 5000)
