"""The harness must neither cause a bad ending nor hide one."""
import os
import signal
import subprocess
import sys

import pytest

from harness.allocations import allocation
from harness.daemon import Daemon
from harness.support import ROOT, Process, wait_for


def test_no_signal_follows_the_one_that_stops_a_paused_daemon(start, fake, monkeypatch):
    daemon, sent = start("--nomad", fake.url, "--statsd", "none"), []
    daemon.send(signal.SIGSTOP)
    send = daemon.send
    monkeypatch.setattr(daemon, "send", lambda number: (sent.append(number), send(number)))
    assert daemon.stop() == 0 and sent == [signal.SIGCONT, signal.SIGTERM]


@pytest.mark.parametrize("end", [Daemon.stop, Daemon.close])
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGKILL])
def test_a_daemon_that_died_unasked_fails_its_test(fake, tmp_path, number, end):
    daemon = Daemon(tmp_path, "--nomad", fake.url, "--statsd", "none")
    os.kill(daemon.process.pid, number)
    daemon.process.wait(20)
    with pytest.raises(AssertionError, match=f"ended with status -{number:d}"):
        end(daemon)


def test_a_process_that_will_not_stop_is_killed_and_fails_its_test(own, tmp_path):
    stubborn = own(Process(tmp_path / "log", ["sh", "-c", "trap '' TERM; echo up; exec sleep 99"]))
    wait_for(lambda: "up" in stubborn.log)
    with pytest.raises(AssertionError, match="still running 0.1 s after SIGTERM"):
        stubborn.stop(patience=0.1)
    assert stubborn.process.returncode == -signal.SIGKILL


def test_a_later_expectation_replaces_an_earlier_one(fake, start, collector, expect):
    daemon = start("--nomad", fake.url, "--statsd", collector.url)
    for count in (1, 2):
        fake.put(allocation())
        expect(lambda: collector.total("task.start"), count)
    expect.confirm()
    assert daemon.process.returncode == 0


LATE_COUNT = """
import pytest
from harness.allocations import allocation
from harness.support import wait_for

@pytest.mark.parametrize("kind", ["collector", "statsd"])
def test_late(request, kind, fake, start, expect):
    receiver = request.getfixturevalue(kind)
    lines = getattr(receiver, "lines", lambda: receiver)
    # With so long an interval, the counts go out only when the daemon stops.
    start("--nomad", fake.url, "--statsd", receiver.url, "--flush-interval", "1h")
    fake.put(allocation())
    wait_for(lambda: lines().last("self.tracked_tasks"), 1)
    expect(lambda: lines().lifecycle(), {})
"""


@pytest.mark.parametrize("kind", ["collector", "statsd"])
def test_a_count_that_is_sent_at_the_stop_fails_its_test(request, tmp_path, kind):
    request.getfixturevalue(kind)  # This skips the test if the receiver is not installed.
    (tmp_path / "test_late.py").write_text(LATE_COUNT)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "conftest", f"--basetemp={tmp_path}/inner",
         f"test_late.py::test_late[{kind}]"], cwd=tmp_path, capture_output=True, text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")}, timeout=120)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "expected {}, but after the stop saw {'start': 1.0, 'complete': 1.0}" in done.stdout
