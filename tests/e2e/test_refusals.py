"""A receiver that takes nothing shows in the status for just as long, and fails `check`."""
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

from harness.allocations import allocation
from harness.daemon import run
from harness.fake_http import FakeServer
from harness.kubernetes import ip
from harness.receivers import Collector
from harness.support import Process, free_port, program, wait_for


def health(daemon):
    return json.loads(daemon.get("/api/v1/status")[1])["health"]


def failing(daemon):
    return health(daemon)["failing_receivers"]


def lasting_outage(daemon, seconds=2.5):
    """Gives the one failing receiver, once no try has made it seem to be back for that long."""
    [first] = wait_for(lambda: failing(daemon))
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        assert [each["since"] for each in failing(daemon)] == [first["since"]]
        time.sleep(0.1)
    assert " again" not in daemon.log
    return first


def check(fake, *options):
    return run("check", "--nomad", fake.url, *options)


class Listener:
    """A TCP receiver. While it `hangs_up`, it is a proxy with nothing behind it."""

    def __init__(self, port, hangs_up=False):
        self.socket = socket.create_server(("127.0.0.1", port))
        self.hangs_up, self.connections = hangs_up, []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                self.connections.append(self.socket.accept()[0])
                if self.hangs_up:
                    time.sleep(0.05)
                    self.connections.pop().close()

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        for each in self.socket, *self.connections:
            each.close()


@pytest.mark.parametrize("kind, error", [
    ("udp", "Connection refused"), ("tcp", "Connection refused"),
    ("unixgram", "No such file or directory"), ("unixstream", "No such file or directory")])
def test_a_receiver_that_is_down(kind, error, fake, start, own, collector, tmp_path):
    port, path = free_port(), tmp_path / "s"
    url = f"{kind}://{path}" if "unix" in kind else f"{kind}://127.0.0.1:{port}"
    daemon = start("--nomad", fake.url, "--statsd", url, "--statsd", collector.url)
    outage = lasting_outage(daemon)
    assert (outage["receiver"], outage["error"]) == (f"{url} (dogstatsd)", error)
    wait_for(lambda: health(daemon)["state"], "ok")
    assert daemon.get("/readyz")[0] == 200
    asked = run("status", "--from", f"127.0.0.1:{daemon.port}", "--exit-code")
    words = " ".join(asked.stdout.split())
    assert asked.returncode == 0 and words.startswith(f"Sending to {url} (dogstatsd) has failed")
    assert words.index(error) < words.index("No problems.")
    assert check(fake, "--statsd", url).returncode == 1

    own(Listener(port) if kind == "tcp" else
        Collector(path if "unix" in kind else None, kind == "unixstream", port=port))
    wait_for(lambda: failing(daemon), [])
    assert "Sending" not in run("status", "--from", f"127.0.0.1:{daemon.port}").stdout
    assert check(fake, "--statsd", url).returncode == 0


def test_a_proxy_that_hangs_up(fake, start, own):
    port = free_port()
    proxy = own(Listener(port, hangs_up=True))
    daemon = start("--nomad", fake.url, "--statsd", f"tcp://127.0.0.1:{port}")
    lasting_outage(daemon)
    assert check(fake, "--statsd", f"tcp://127.0.0.1:{port}").returncode == 1
    proxy.hangs_up = False
    wait_for(lambda: failing(daemon), [])


@pytest.mark.parametrize("status", [400, 401, 503])
def test_influx_refuses(status, fake, start, own):
    answer = [status]
    server = own(FakeServer())
    server.intercept = lambda exchange: exchange.reply(answer[0], b"hunter2")
    daemon = start("--nomad", fake.url, "--statsd", "none", "--influx", f"{server.url}?db=x")
    outage = lasting_outage(daemon)
    assert outage["receiver"].startswith("InfluxDB at") and outage["error"] == f"HTTP {status}"
    assert "hunter2" in daemon.log
    answer[0] = 200
    wait_for(lambda: failing(daemon), [])


def test_transitions_that_cannot_be_written(fake, start, tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    daemon = start("--nomad", fake.url, "--statsd", "none", "--transitions", folder / "log")
    folder.rename(tmp_path / "moved")
    fake.put(allocation("web", "failed"))
    assert lasting_outage(daemon)["error"] == "No such file or directory"
    folder.mkdir()
    wait_for(lambda: failing(daemon), [])


def test_a_standby_finds_out_too(start_nomad, start, own):
    port = free_port()
    options = ("--nomad", start_nomad("1.11.3").url, "--statsd", f"udp://127.0.0.1:{port}", "--ha")
    receiver = Collector(port=port)
    start(*options, "--copy", "first").wait_for_log("now the leader")
    standby = start(*options, "--copy", "second")
    assert health(standby)["standby"] and failing(standby) == []
    receiver.close()
    wait_for(lambda: failing(standby))
    own(Collector(port=port))
    wait_for(lambda: failing(standby), [])


@pytest.fixture
def hosts(tmp_path):
    """The sandbox's own /etc/hosts, with a name server that is not there."""
    shutil.copy("/etc/hosts", tmp_path)
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
    for name in "hosts", "resolv.conf":
        subprocess.run(["mount", "--bind", tmp_path / name, f"/etc/{name}"], check=True)
    yield tmp_path / "hosts"
    subprocess.run(["umount", "--lazy", "/etc/hosts", "/etc/resolv.conf"], check=True)


@pytest.mark.sandboxed
def test_a_name_that_does_not_resolve(hosts, fake, start, collector):
    url = f"udp://agent.invalid:{collector.port}"
    daemon = start("--nomad", fake.url, "--statsd", url)
    assert lasting_outage(daemon)["receiver"].startswith(url)
    assert check(fake, "--statsd", url).returncode == 1
    hosts.write_text(hosts.read_text() + "\n127.0.0.1 agent.invalid\n")
    wait_for(lambda: failing(daemon), [])
    wait_for(lambda: collector.last("self.up"), 1)


@pytest.fixture
def other_machine():
    """A network namespace, whose kernel limits its refusals as any other machine's does."""
    for command in ("netns add agent", "link add near type veth peer name far netns agent",
                    "address add 203.0.113.1/30 dev near", "link set near up",
                    "-n agent address add 203.0.113.2/30 dev far", "-n agent link set far up"):
        ip(command)
    yield "203.0.113.2"
    ip("link delete near")
    ip("netns delete agent")


RECEIVER = """import socket
receiver = socket.socket(type=socket.SOCK_DGRAM)
receiver.bind(("", 8125))
while True:
    print(receiver.recv(65536).decode(), end="", flush=True)
"""


@pytest.mark.sandboxed
def test_another_machine_refuses_only_some_packets(other_machine, fake, start, own, tmp_path):
    url = f"udp://{other_machine}:8125"
    # After the first six, there is only one refusal a second.
    assert [check(fake, "--statsd", url).returncode for _ in range(10)] == [1] * 10
    daemon = start("--nomad", fake.url, "--statsd", url)
    wait_for(lambda: failing(daemon))
    for _ in range(10):
        fake.put(allocation("web", "running"))
        assert lasting_outage(daemon, 0.5)["error"] == "Connection refused"
    receiver = own(Process(tmp_path / "received", [
        program("ip"), "netns", "exec", "agent", sys.executable, "-c", RECEIVER]))
    wait_for(lambda: failing(daemon), [])
    wait_for(lambda: "tasktally.task.start:10|c" in receiver.log)
    assert check(fake, "--statsd", url).returncode == 0
