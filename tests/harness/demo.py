"""What scripts/demo shows."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import termios
import textwrap
import tty

from .breakable import break_nodes, run_breakable_services
from .daemon import Daemon, run
from .nomad import Nomad
from .receivers import Collector
from .support import BINARY, clean_environment, recordings, wait_for

COUNTERS = ("start", "restart", "complete", "failed")
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
    # Two later jobs exit with an error, and a third so close to them would pass for one incident.
    nomad.run("crasher", "kill -USR2 $$", restarts=2)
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


RETRIES = {"Attempts": 1000, "Delay": 3 * 10**9, "Interval": 3600 * 10**9, "Mode": "delay"}


def on_node(name):
    return [{"LTarget": "${node.unique.name}", "Operand": "=", "RTarget": name}]


def start_lasting_trouble(nomad):
    """These take a while to become problems, so they start before the nodes join."""
    heading("Two services: one keeps crashing, and one waits for a variable that nobody has set")
    nomad.run("checkout", "exit 3", kind="service", group={"RestartPolicy": RETRIES},
              Constraints=on_node("node-0"))
    template = '{{ with nomadVar "nomad/jobs/billing" }}{{ .password }}{{ end }}'
    nomad.run("billing", "exec sleep 600", kind="service", Constraints=on_node("node-0"),
              task={"Templates": [{"EmbeddedTmpl": template, "DestPath": "local/password"}]})


def lose_artifact_host(nomad, dead_host):
    heading("Three more, on sound nodes, download their programs from one host, which is down")
    for job, node in (("search", "node-0"), ("mail", "node-3"), ("thumbnails", "node-4")):
        source = f"http://127.0.0.1:{dead_host.getsockname()[1]}/{job}.tar.gz"
        nomad.run(job, "exec sleep 600", kind="service", group={"RestartPolicy": RETRIES},
                  Constraints=on_node(node), task={"Artifacts": [{"GetterSource": source}]})


def show_status(nomad, daemon):
    def kinds():
        return {each["kind"] for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]}

    wait_for(lambda: kinds() >= {"crash_loop", "blocked", "bad_domain", "shared_cause"}, timeout=90)
    heading("tasktally status --node-tag rack")
    subprocess.run([BINARY, "status", "--node-tag", "rack"], check=True,
                   env=clean_environment(NOMAD_ADDR=nomad.url))


def stay_up(daemon):
    settings = termios.tcgetattr(sys.stdin)
    try:
        # This also drops what was typed earlier. Ctrl-C still interrupts.
        tty.setcbreak(sys.stdin)
        heading(f"The page is at http://127.0.0.1:{daemon.port}/ until you press a key")
        os.read(sys.stdin.fileno(), 16)
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def live(binary):
    with contextlib.ExitStack() as stack:
        heading(f"Starting a private Nomad ({binary}) on loopback")
        nomad = stack.enter_context(contextlib.closing(
            Nomad(None, binary=binary, meta={"rack": "r0"})))
        collector = stack.enter_context(contextlib.closing(Collector()))
        daemon = Daemon(nomad.folder, "--nomad", nomad.url, "--statsd", collector.url,
                        "--node-tag", "rack", "--serve-messages")
        stack.callback(daemon.stop)
        show_lifecycle(nomad, collector)
        # It never listens, so it refuses all connections.
        dead_host = stack.enter_context(socket.socket())
        dead_host.bind(("127.0.0.1", 0))
        start_lasting_trouble(nomad)
        show_outliers(nomad, collector, daemon)
        lose_artifact_host(nomad, dead_host)
        heading("What arrived, added up")
        print_table(collector, "job", ["report", "crasher", "typo", "web", "bad-job"])
        print()
        print_table(collector, "node", [client.name for client in nomad.clients])
        print()
        print_table(collector, "rack", ["r0", "r1", "r2"])
        show_status(nomad, daemon)
        if sys.stdin.isatty() and sys.stdout.isatty():
            stay_up(daemon)


def recorded():
    heading("No Nomad is on PATH, and no micromamba to get one: replaying recordings instead")
    scenarios = ("batch_ok", "batch_fail_restarts", "missing_binary", "service_stop")
    streams = [recordings("nomad") / "1.11.3" / name / "events.ndjson" for name in scenarios]
    print(run("replay", *streams, "--statsd", "-", "--allow-metric", "task.*").stdout)
    print(run("replay", *streams).stdout, end="")


def leave(number, _):
    """Unwinds, which removes the cluster. A second signal must not cut that short."""
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    for ending in ENDINGS:
        signal.signal(ending, leave)
    live(sys.argv[1]) if sys.argv[1:] else recorded()
