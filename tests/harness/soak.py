"""What scripts/soak runs. The first half has faults around one process; the second kills it too."""
import contextlib
import itertools
import os
import random
import re
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from .daemon import Daemon
from .nomad import Nomad
from .proxy import Proxy
from .receivers import Collector
from .support import wait_for

# A kill -9 may lose one flush, and at this pace that holds at most one job's starts.
STARTS_LOST_TO_A_KILL = 3


class Soak:
    def __init__(self, stack, binary, seed):
        self.random = random.Random(seed)
        self.nomad = stack.enter_context(contextlib.closing(Nomad(None, binary=binary)))
        self.proxy = stack.enter_context(
            contextlib.closing(Proxy(self.nomad.api_agent.ports["http"])))
        self.collector = stack.enter_context(contextlib.closing(Collector()))
        self.faults, self.footprints = Counter(), []
        self.start_daemon()
        stack.callback(lambda: self.daemon.stop())
        for name, script, restarts in (("fine", "true", 0), ("crash", "exit 1", 2)):
            self.nomad.run(name, script, restarts=restarts, ParameterizedJob={})

    def start_daemon(self):
        self.daemon = Daemon(self.nomad.folder, "--nomad", self.proxy.url, "--statsd",
                             self.collector.url, "--state", self.nomad.folder / "state",
                             "--stream-timeout", "5s", "--resync-interval", "5s")

    def work(self, jobs):
        for _ in range(jobs):
            self.nomad.call("POST", f"/v1/job/{self.random.choice(['fine', 'crash'])}/dispatch", {})
            time.sleep(1)

    def settle(self):
        wait_for(lambda: all(each["ClientStatus"] in ("complete", "failed")
                             for each in self.nomad.allocations()), timeout=120)
        resyncs = self.collector.total("self.resyncs")
        wait_for(lambda: self.collector.total("self.resyncs") > resyncs + 1, timeout=120)

    def suffer(self, fault):
        self.faults[fault] += 1
        if fault in ("cut", "silent"):
            self.proxy.spoil_streams(fault)
        elif fault == "pause":
            self.daemon.send(signal.SIGSTOP)
            self.work(3)
            self.daemon.send(signal.SIGCONT)
        elif fault == "server":
            self.nomad.servers[0].kill()
            self.nomad.servers[0].start()
            self.nomad.wait_for_leader()
            wait_for(self.nomad.allocations)
        else:
            self.daemon.stop(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
            self.work(3)
            self.start_daemon()

    def note_footprint(self):
        process = Path(f"/proc/{self.daemon.process.pid}")
        kibibytes = int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1])
        self.footprints.append((kibibytes, len(os.listdir(process / "fd"))))

    def churn(self, seconds):
        began = time.monotonic()
        for turn in itertools.count(1):
            share = (time.monotonic() - began) / seconds
            if share >= 1:
                return
            self.work(5)
            if share < 0.5:
                self.note_footprint()
            self.suffer(self.random.choice(
                ["cut", "silent", "pause", "server"] + ["kill", "stop"] * 2 * (share >= 0.5)))
            if turn % 8 == 0:  # what is collected unseen cannot be counted by anyone
                self.settle()
                self.nomad.call("PUT", "/v1/system/gc")

    def verdict(self):
        self.settle()
        ledger, counted = self.nomad.ledger(), Counter(self.collector.by("task.start", "job"))
        lost, invented = (ledger - counted).total(), (counted - ledger).total()
        early, late = self.footprints[len(self.footprints) // 4], self.footprints[-1]
        print(f"faults: {dict(self.faults)}\ncounted: {self.collector.lifecycle()}")
        print(f"starts: {ledger.total()} in the ledger, {lost:.0f} lost, {invented:.0f} invented")
        print(f"one process, early and late: {early[0]} and {late[0]} KiB, "
              f"{early[1]} and {late[1]} descriptors")
        return (not invented and lost <= STARTS_LOST_TO_A_KILL * self.faults["kill"]
                and late[0] <= early[0] + 2048 and late[1] <= early[1] + 4)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as cleanups:
        soak = Soak(cleanups, sys.argv[1], int(sys.argv[3]))
        soak.churn(float(sys.argv[2]))
        sys.exit(0 if soak.verdict() else "FAILED")
