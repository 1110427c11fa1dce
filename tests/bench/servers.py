"""The load generator and the daemon, each for the length of a `with` block."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench import Bench, Failure, check_totals, mismatches
from processes import ENVIRONMENT, cpu_seconds, memory_bytes

PATIENCE = 1200


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)


def get(port: int, path: str) -> tuple[int, bytes]:
    with closing(connect(port)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read()


def as_flags(dashes: str, options: dict[str, Any]) -> list[str]:
    return [dashes + name.replace("_", "-") + ("" if value is True else f"={value}")
            for name, value in options.items()]


@dataclass
class FakeNomad:
    port: int
    statsd: Path

    def control(self, action: str, **arguments: int) -> dict[str, Any]:
        status, body = get(self.port, f"/bench/{action}?{urlencode(arguments)}")
        if status != 200:
            raise Failure(f"the load generator could not {action}: {body.decode().strip()}")
        return dict(json.loads(body))

    def await_totals(self, patience: float = 30) -> dict[str, Any]:
        """Waits until StatsD has brought exactly the right totals, and gives the report."""
        deadline = time.monotonic() + patience
        while True:
            report = self.control("report")
            totals = report["statsd"]["totals"]
            unexpected = {name: 0 for name in totals if name.startswith("task.")}
            expected = unexpected | report["expected"]
            if not mismatches(totals, expected) or time.monotonic() > deadline:
                check_totals(totals, expected)
                return report
            time.sleep(0.1)


@contextmanager
def fake_nomad(bench: Bench, mix: str, **options: Any) -> Iterator[FakeNomad]:
    statsd = bench.new_path("statsd")
    flags = as_flags("-", {"stories": bench.work / f"{mix}.json", "statsd": statsd, **options})
    with subprocess.Popen([bench.tools / "loadgen", *flags], stdout=subprocess.PIPE) as process:
        try:
            port = process.stdout and urlsplit(process.stdout.readline().strip()).port
            if not port:
                raise Failure("the load generator did not start")
            yield FakeNomad(port, statsd)
        finally:
            process.kill()


@dataclass
class Daemon:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def cpu(self) -> float:
        return cpu_seconds(self.process.pid)

    def memory(self) -> int:
        return memory_bytes(self.process.pid, "VmRSS")

    def peak_memory(self) -> int:
        return memory_bytes(self.process.pid, "VmHWM")

    def percent_of_core(self, during: Callable[[], object]) -> float:
        cpu, began = self.cpu(), time.monotonic()
        during()
        return 100 * (self.cpu() - cpu) / (time.monotonic() - began)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"gave up waiting for the daemon:\n{self.log.read_text()}")
            time.sleep(0.01)

    def answers(self) -> bool:
        try:
            return get(self.port, "/healthz")[0] > 0
        except ConnectionError:
            return False

    def await_sync(self, allocations: int) -> None:
        self.wait_until(lambda: "in sync with Nomad" in self.log.read_text())
        if f": {allocations} allocations known" not in self.log.read_text():
            raise Failure(f"expected {allocations} allocations:\n{self.log.read_text()}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def daemon(bench: Bench, nomad: FakeNomad, **options: Any) -> AbstractContextManager[Daemon]:
    return run_daemon(bench, nomad=f"http://127.0.0.1:{nomad.port}",
                      statsd=f"unixgram://{nomad.statsd}", **options)


@contextmanager
def run_daemon(bench: Bench, listen: bool = False, **options: Any) -> Iterator[Daemon]:
    """The checkpoint is always on. With `listen`, so is the Prometheus endpoint."""
    port, log = free_port(), bench.new_path("log")
    settings = {
        "state": log.with_name("state.db"),
        **({"listen": f"127.0.0.1:{port}"} if listen else {}),
        **({"flush_interval": "100ms"} if bench.smoke else {}), **options,
    }
    with log.open("wb") as errors:
        process = subprocess.Popen([bench.tasktally, *as_flags("--", settings)], stderr=errors,
                                   env=ENVIRONMENT)
    try:
        yield Daemon(process, port, log)
        process.terminate()
        if process.wait(PATIENCE):
            raise Failure(f"the daemon exited with {process.returncode}:\n{log.read_text()}")
    finally:
        process.kill()
        process.wait()
