"""The history's file: restarts, faults, and the promise on its format."""
import gzip
import json
import resource
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from harness.allocations import RESTARTING, STARTED, advance, allocation, exited
from harness.support import ROOT, wait_for

CRASH = [STARTED, exited(1), RESTARTING]
BY_JOB = "SELECT job, sum(count) FROM totals GROUP BY 1"


@pytest.fixture
def watch(fake, start, collector, state):
    return lambda *args: start("--nomad", fake.url, "--statsd", collector.url, "--state", state,
                               *args)


@pytest.fixture
def path(state):
    return state.with_suffix(".db.history")


def ask(daemon, route):
    return json.loads(daemon.get(f"/api/v1/{route}")[1])


def total(daemon):
    return ask(daemon, "status")["totals"]["failures"]


def keeping(daemon):
    return ask(daemon, "status")["health"]["history"]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("state_file", ["kept", "deleted", "older", "behind"])
def test_a_failure_is_stored_once_through_a_kill(fake, watch, state, path, tmp_path, state_file):
    looping = fake.put(allocation("loop", "running"))
    watch().stop()
    older = shutil.copy(state, tmp_path / "older")
    daemon = watch()
    fake.put(allocation("web", "failed"), advance(looping, "running", CRASH * 2 + [STARTED]))
    wait_for(lambda: total(daemon), 3)
    before = ask(daemon, "failures?job=web")["failures"]
    daemon.kill()
    if state_file in ("deleted", "older"):
        state.unlink()
        state.with_suffix(".db-wal").unlink(missing_ok=True)
    if state_file == "older":  # as after a crash between the history's commit and the state's
        shutil.copy(older, state)
    if state_file == "behind":
        state.with_suffix(".db.behind").touch()
    fake.put(advance(looping, "running", CRASH * 9 + [STARTED]))
    daemon = watch()
    wait_for(lambda: total(daemon), 10)
    assert ask(daemon, "failures?job=web")["failures"] == before
    assert query(path, BY_JOB) == [("loop", 9), ("web", 1)]
    assert query(path, "SELECT node, reason, outcome, exit_code, message FROM failures"
                       " WHERE job = 'web'") == [("n1", "exit", "failed", 1, None)]
    assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("*.history*")} == {0o600}


def test_restarts_without_their_events_are_in_no_minute(fake, watch):
    began = time.time_ns() - 1800 * 10**9
    events = [event | {"Time": began + i * 10**10}
              for i, event in enumerate(CRASH * 50 + [STARTED])]
    fake.put(allocation("loop", "running", events, CreateTime=began))
    daemon = watch()
    wait_for(lambda: total(daemon), 50)
    chart = ask(daemon, "status")["history"]
    assert chart["undated"] == 47 and sum(map(sum, chart["reasons"].values())) == 3


@pytest.mark.parametrize("flags", [["--history", "0"], ["--history", "0s"], ["--deny-job", "web"]])
def test_what_is_not_asked_for_is_not_stored(fake, watch, path, flags):
    fake.put(allocation("web", "failed"))
    watch(*flags).stop()
    assert path.exists() == (flags[0] != "--history")
    assert not path.exists() or query(path, "SELECT * FROM failures") == []


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.write_text("notes\n" * 50), "not a tasktally history"),
    (lambda path: query(path, "PRAGMA application_id = 7"), "not a tasktally history"),
    (lambda path: query(path, "PRAGMA user_version = 2"), "newer tasktally"),
])
def test_a_foreign_or_newer_file_is_left_untouched(fake, watch, path, collector, spoil, cause):
    watch().stop()
    spoil(path)
    before = path.read_bytes()
    daemon = watch()
    fake.put(allocation("web", "failed"))
    wait_for(lambda: (total(daemon), collector.by("task.failed", "job")), (1, {"web": 1}))
    assert keeping(daemon)["state"] == "memory" and cause in keeping(daemon)["summary"]
    daemon.stop()
    assert daemon.log.count(cause) == 1 and path.read_bytes() == before


@pytest.mark.parametrize("fault", ["full", "locked", "damaged", "deleted"])
def test_counting_goes_on_and_the_file_catches_up(fake, watch, path, collector, fault):
    fake.put(allocation("before", "failed"))
    watch().stop()
    if fault == "damaged":
        whole = path.read_bytes()
        path.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    daemon = watch()
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    if fault == "full":
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    if fault == "locked":
        other = sqlite3.connect(path, isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
    if fault == "deleted":
        path.unlink()
    fake.put(allocation("during", "failed"))
    wait_for(lambda: collector.by("task.failed", "job").get("during"), 1)
    wait_for(lambda: ask(daemon, "failures?job=during")["total"], 1)
    assert keeping(daemon)["state"] == "memory" and str(path) in keeping(daemon)["summary"]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    if fault == "locked":
        other.close()
    if fault == "full":  # The others have their retry as the daemon stops.
        wait_for(lambda: keeping(daemon)["state"], "file")
    daemon.stop()
    assert daemon.log.count("cannot use the history") == 1
    survivors = [("before", 1)] if fault in ("full", "locked") else []
    assert query(path, BY_JOB) == [*survivors, ("during", 1)]
    assert path.with_suffix(".history.damaged").exists() == (fault == "damaged")


def test_a_history_of_format_1_opens_whole(watch, path):
    """tests/bench/fill_history made it, of 200 failures."""
    path.write_bytes(gzip.decompress((ROOT / "tests/data/history-format-1.db.gz").read_bytes()))
    daemon = watch("--history", "3650d")
    ever = "since=2001-01-01T00:00:00Z&until=2100-01-01T00:00:00Z"
    assert ask(daemon, f"status?{ever}")["totals"]["failures"] == 200
    failures = ask(daemon, f"failures?{ever}&limit=1000")["failures"]
    assert len(failures) == 200
    assert failures[0].items() >= {"metric": "task.failed", "task": "server", "reason": "exit",
                                   "group": "web", "exit_code": 1}.items()
    entries = ask(daemon, f"history?{ever}")["entries"]
    assert {(each["type"], each["summary"]) for each in entries} >= {
        ("change", "version 12 (web:1.4 to web:1.5)"),
        ("problem", "exits with code 1, 5 times in a row")}
