"""What scripts/demo shows."""
import contextlib
import signal
import sys
import textwrap

from .breakable import break_nodes, run_breakable_services
from .daemon import Daemon, run
from .nomad import Nomad
from .receivers import Collector
from .support import recordings, wait_for

COUNTERS = ("start", "restart", "complete", "failed")


def heading(text):
    print(f"\n==> {text}", flush=True)


def print_table(collector, tag, values):
    print(f"{tag.upper():12}" + "".join(f"{name.upper():>10}" for name in COUNTERS) + "  WHY")
    for value in values:
        counts = collector.lifecycle(**{tag: value})
        reasons = collector.by("task.failed", "reason", **{tag: value}) or collector.by(
            "task.complete", "reason", **{tag: value})
        print(f"{value:12}" + "".join(f"{counts.get(name, 0):10.0f}" for name in COUNTERS)
              + "  " + ", ".join(sorted(reasons)))


def show_packets_until(collector, done):
    def show():
        finished = done()
        while collector.packets:
            for line in collector.packets.pop(0).decode().splitlines():
                if line.split(":")[0].split(".")[-1] in COUNTERS and ",task:" in line:
                    print("   ", line, flush=True)
        return finished
    wait_for(show, timeout=90)


def show_lifecycle(nomad, collector):
    heading("Four jobs: one succeeds, one crash-loops, one never starts, one is stopped")
    nomad.run("report")
    nomad.run("crasher", "exit 1", restarts=2)
    nomad.run("typo", task={"Config": {"command": "/no/such/program"}})
    nomad.run("web", "exec sleep 600", kind="service")
    show_packets_until(collector, lambda: collector.total("task.start", job="web"))
    nomad.stop_job("web")
    show_packets_until(
        collector, lambda: collector.total("task.complete") + collector.total("task.failed") == 4)


def show_outliers(nomad, collector, daemon):
    def show_log(awaited):
        daemon.wait_for_log(awaited, timeout=90)
        print(*(textwrap.fill(line.split(": ", 1)[1], 100, subsequent_indent="    ")
                for line in daemon.log.splitlines() if awaited in line), sep="\n")

    heading("Five more nodes join, making three racks, and five services run on each node")
    nomad.add_clients(5, meta=lambda number: {"rack": f"r{number % 3}"})
    run_breakable_services(nomad, 5)
    heading("A bad job: it fails on every node")
    nomad.run("bad-job", "exit 1", kind="sysbatch", restarts=1)
    wait_for(lambda: collector.total("task.failed", job="bad-job"), len(nomad.clients), 120)
    rounds = len(collector.named("self.up"))
    wait_for(lambda: len(collector.named("self.up")) > rounds + 1)
    print("Outliers:", ", ".join(collector.by("node.outlier", "node")) or "none")
    heading("A bad node: every service on node-1 starts to crash")
    break_nodes(nomad, "node-1")
    show_log("node node-1 is an outlier")
    heading("A bad rack: so does every service on the nodes of rack r2")
    break_nodes(nomad, "node-2", "node-5")
    show_log("rack r2 is an outlier")


def live(binary):
    with contextlib.ExitStack() as stack:
        heading(f"Starting a private Nomad ({binary}) on loopback")
        nomad = stack.enter_context(contextlib.closing(
            Nomad(None, binary=binary, meta={"rack": "r0"})))
        collector = stack.enter_context(contextlib.closing(Collector()))
        daemon = Daemon(nomad.folder, "--nomad", nomad.url, "--statsd", collector.url,
                        "--node-tag", "rack")
        stack.callback(daemon.stop)
        show_lifecycle(nomad, collector)
        show_outliers(nomad, collector, daemon)
        heading("What arrived, added up")
        print_table(collector, "job", ["report", "crasher", "typo", "web", "bad-job"])
        print()
        print_table(collector, "node", [client.name for client in nomad.clients])
        print()
        print_table(collector, "rack", ["r0", "r1", "r2"])


def recorded():
    heading("No Nomad is on PATH, and no micromamba to get one: replaying recordings instead")
    scenarios = ("batch_ok", "batch_fail_restarts", "missing_binary", "service_stop")
    streams = [recordings("nomad") / "1.11.3" / name / "events.ndjson" for name in scenarios]
    print(run("replay", *streams, "--statsd", "-", "--allow-metric", "task.*").stdout)
    print(run("replay", *streams).stdout, end="")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    live(sys.argv[1]) if sys.argv[1:] else recorded()
