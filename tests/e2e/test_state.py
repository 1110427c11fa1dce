"""The checkpoint."""
import gzip
import resource
import shutil
import sqlite3
import time

import pytest

from harness.allocations import advance, allocation
from harness.daemon import run
from harness.support import ROOT, recordings, wait_for


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def watch(fake, start, collector, state):
    return lambda *args, **kwargs: start(
        "--nomad", fake.url, "--statsd", collector.url, "--state", state, *args, **kwargs)


def scraped(daemon, name):
    return sum(float(line.rsplit(" ", 1)[1]) for line in daemon.get("/metrics")[1].splitlines()
               if line.startswith(f"tasktally_{name}_total"))


def test_totals_outlive_a_kill_and_a_copy_of_the_file(fake, watch, collector, state, tmp_path,
                                                      expect):
    daemon = watch()
    running = fake.put(allocation("web", "running"))
    expect(collector.lifecycle, {"start": 1})
    daemon.kill()
    fake.put(advance(running, "failed"))
    daemon = watch()
    expect(collector.lifecycle, {"start": 1, "failed": 1})
    assert scraped(daemon, "task_start") == 1
    daemon.stop()
    assert state.stat().st_mode & 0o777 == 0o600
    copy = shutil.copy(state, tmp_path / "copy.db")
    fake.collect(running)
    watch("--state", copy)
    expect(collector.lifecycle, {"start": 1, "failed": 1, "destroy": 1})


def test_a_long_outage_is_skipped_and_logged(fake, watch, collector, expect):
    running = fake.put(allocation("web", "running"))
    watch().stop()
    fake.put(advance(running, "failed"), allocation("missed", "failed"))
    time.sleep(1.1)
    daemon = watch("--max-catch-up", "1s")
    fake.put(allocation("fresh"))
    expect(collector.lifecycle, {"start": 1, "complete": 1})
    assert "1 task.start, 2 task.failed" in daemon.log


@pytest.mark.parametrize("ending", ["recovers", "crashes"])
def test_a_full_disk(fake, watch, collector, state, ending, expect):
    daemon = watch()
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    fake.put(allocation("while-full"))
    expect(collector.lifecycle, {"start": 1, "complete": 1})
    wait_for(lambda: collector.last("self.checkpoint_behind"), 1)
    assert "counting goes on from memory" in daemon.log
    if ending == "recovers":
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        daemon.wait_for_log("has caught up")
    daemon.kill()
    fake.put(allocation("while-down"))
    daemon = watch()
    fake.put(allocation("after"))
    jobs = {"while-full", "after"} | ({"while-down"} if ending == "recovers" else set())
    expect(lambda: collector.by("task.start", "job"), dict.fromkeys(jobs, 1))
    wait_for(lambda: not state.with_suffix(".db.behind").exists())


def test_a_second_process_is_refused(fake, watch, state):
    watch()
    second = run("--nomad", fake.url, "--statsd", "none", "--state", state)
    assert second.returncode == 1 and "in use" in second.stderr


def execute(path, script):
    database = sqlite3.connect(path)
    database.executescript(script)
    database.close()


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.write_text("notes\n" * 50), "not a tasktally state file"),
    (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
    (lambda path: path.write_bytes(path.read_bytes().replace(b"webshop", b"webshoq")), "damaged"),
    (lambda path: execute(path, "PRAGMA application_id = 7"), "another program's"),
    (lambda path: execute(path, "PRAGMA user_version = 2"), "newer"),
])
def test_a_bad_file_is_refused_and_untouched(fake, watch, state, spoil, cause):
    fake.put(allocation("webshop"))
    watch().stop()
    spoil(state)
    before = state.read_bytes()
    for command in ("run", "check"):
        done = run(command, "--nomad", fake.url, "--statsd", "none", "--state", state)
        assert done.returncode == 1 and cause in done.stdout + done.stderr
    assert state.read_bytes() == before


def test_a_state_file_of_format_1_opens_whole(fake, master, watch, collector, state, expect):
    """It knows these two allocations, and the Mesos `lifecycle` recording up to step 16."""
    state.write_bytes(gzip.decompress((ROOT / "tests/data/state-format-1.db.gz").read_bytes()))
    fake.put(allocation("web", "running", ID="running", CreateTime=10**18))
    fake.put(allocation("done", "failed", ID="failed", CreateTime=10**18))
    fake.put(advance(fake.allocations["running"], "complete"))
    fake.collect(fake.allocations["failed"])
    steps = recordings("mesos") / "lifecycle/steps"
    master.pages["GET_STATE"] = (steps / "17-partitioned/master-v1-get-state.json").read_bytes()
    daemon = watch("--mesos", master.url, "--max-catch-up", "3650d")
    expect(collector.lifecycle, {"complete": 1, "destroy": 1, "lost": 3})
    assert scraped(daemon, "task_start") == 2
