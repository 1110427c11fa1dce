"""The harness must neither cause a bad ending nor hide one."""
import os
import signal

import pytest

from harness.daemon import Daemon
from harness.support import Process, wait_for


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
