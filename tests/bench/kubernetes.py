"""Measurements on Kubernetes: the pipeline beside Go's parser, and the largest cluster."""

import re
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from bench import MIB, Bench, Row, at_least, at_most, check_totals, show
from kubernetes_input import Cluster, write_failed_job, write_watch
from replays import ROUNDS, parse, replay
from servers import run_daemon

KINDS = {"pods": "Pod", "nodes": "Node", "events": "Event", "jobs": "Job", "cronjobs": "CronJob",
         "deployments": "Deployment", "statefulsets": "StatefulSet", "daemonsets": "DaemonSet"}


def frames(bench: Bench) -> Iterator[Row]:
    path = bench.new_path("watch.ndjson")
    count, totals = write_watch(path, bench.size(50_000))
    megabytes = path.stat().st_size / 1e6
    rounds = [(replay(bench, path, totals).cpu,
               parse(bench, [bench.tools / "pods"], path, count).cpu)
              for _ in range(1 if bench.smoke else ROUNDS)]
    path.unlink()
    ours, theirs = map(min, zip(*rounds))
    yield Row(f"Kubernetes, whole pipeline, {count:,} frames in {megabytes:,.0f} MB",
              f"{show(megabytes / ours, 'MB/s')}, {show(count / ours, 'frames/s')}")
    yield at_least(f"  against Go encoding/json, {show(megabytes / theirs, 'MB/s')}",
                   theirs / ours, 8, "x")


def failed_jobs(bench: Bench) -> Iterator[Row]:
    def cost(count: int) -> float:
        path = bench.new_path("watch.ndjson")
        totals = write_failed_job(path, count)
        return min(replay(bench, path, totals).cpu for _ in range(1 if bench.smoke else ROUNDS))

    count = bench.size(2_000)
    few, many = cost(count), cost(10 * count)
    yield Row(f"Kubernetes, a Job and its {10 * count:,} failed pods are deleted: CPU",
              show(many, "s"))
    yield at_most("  against a tenth of the pods", many / few, 12, "x")


@contextmanager
def api_server(cluster: Cluster) -> Iterator[str]:
    """Serves lists in pages, and watches on which nothing happens. Gives its address."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            resource, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
            self.send_response(200 if resource in KINDS else 404)
            self.end_headers()
            if "watch" in query:
                closing.wait(int(query["timeoutSeconds"]))
            elif resource in KINDS:
                self.send_page(resource, int(query.get("continue", 0)), int(query.get("limit", 0)))

        def send_page(self, resource: str, first: int, limit: int) -> None:
            count = cluster.counts.get(resource, 0)
            end = min(first + limit, count)
            more = f',"continue":"{end}"' if limit and end < count else ""
            items = ",".join(cluster.item(resource, n) for n in range(first, end))
            self.wfile.write(
                f'{{"kind":"{KINDS[resource]}List","apiVersion":"v1","metadata":'
                f'{{"resourceVersion":"1000000"{more}}},"items":[{items}]}}'.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            closing.set()
            server.shutdown()


class Receiver:
    """Adds up what StatsD brings: each counter, and the latest value of each gauge's series."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.settimeout(2)
        self.totals = Counter[str]()
        self.gauges: dict[tuple[str, str], int] = {}

    def has_a_round(self) -> bool:
        """Reads until there is a pause. Gauges go out in one burst."""
        try:
            while True:
                self.take(self.socket.recv(MIB).decode())
        except TimeoutError:
            return self.totals["task.running"] > 0

    def take(self, packet: str) -> None:
        for name, value, kind, tags in re.findall(
                r"^tasktally\.((?:task|group|node)\.\w+):(\d+)\|([cg])(.*)", packet, re.M):
            self.totals[name] += int(value) - self.gauges.get((name, tags), 0)
            if kind == "g":
                self.gauges[name, tags] = int(value)


def pods(bench: Bench) -> Iterator[Row]:
    count, statsd = bench.size(150_000), bench.new_path("statsd")
    cluster, receiver = Cluster(count), Receiver(statsd)
    # The first list is a baseline, which counts nothing.
    expected = {"task.running": 2 * count, "group.running": count, "group.desired": count,
                "node.state": cluster.counts["nodes"], "task.start": 0, "task.pending": 0}
    with (receiver.socket, api_server(cluster) as url,
          run_daemon(bench, kubernetes=url, statsd=f"unixgram://{statsd}") as ours):
        ours.wait_until(lambda: "in sync with Kubernetes" in ours.log.read_text())
        ours.wait_until(receiver.has_a_round)
        cpu, peak = ours.cpu(), ours.peak_memory()
    check_totals(receiver.totals, expected)
    yield Row(f"Kubernetes, a list of {count:,} two-container pods: CPU", show(cpu, "s"))
    yield at_most("  peak memory", peak / MIB, 128, "MiB")
