"""What tasktally costs a real API server and its etcd. Run it under scripts/sandbox."""

import argparse
import http.client
import itertools
import json
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.kubernetes import API_ADDRESS, VERSION, Kubernetes  # noqa: E402
from harness.support import BINARY, Process, wait_for  # noqa: E402
from kubernetes_input import NAMESPACES, Cluster  # noqa: E402

WRITERS = 4
CHANGES_A_SECOND = 10
# A window whose changes are off by more than this share is left out.
RATE_TOLERANCE = 0.03
PATIENCE = 300
# Each watch is opened once in this many seconds.
WINDOW = 25
# One copy costs less than the servers' own use varies, so ten show its cost more clearly.
TURNS = {"none": (0, False), "one": (1, False), "two with --ha": (2, True), "ten": (10, False)}


class Client:
    """One connection that stays open, so that the changes cost no handshakes."""

    def __init__(self, cluster: Kubernetes) -> None:
        self.connection = http.client.HTTPSConnection(API_ADDRESS, context=cluster.tls)

    def call(self, method: str, path: str, body: dict | list | None = None) -> bytes:
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        self.connection.request(method, path, body and json.dumps(body), {"Content-Type": kind})
        reply = self.connection.getresponse()
        text = reply.read()
        assert reply.status < 300, text
        return text

    def create(self, resource: str, item: dict) -> dict:
        for key in "uid", "resourceVersion":
            item["metadata"].pop(key, None)
        namespace = item["metadata"].get("namespace")
        path = f"/api/v1/namespaces/{namespace}/{resource}" if namespace else f"/api/v1/{resource}"
        return json.loads(self.call("POST", path, item))

    def add_event(self, pod: dict) -> None:
        """It is of the commonest sort, which tells tasktally nothing."""
        names = {key: pod[key] for key in ("namespace", "name", "uid")}
        self.create("events", {
            "metadata": {"namespace": pod["namespace"], "generateName": pod["name"] + "."},
            "involvedObject": {"kind": "Pod", **names}, "type": "Normal", "reason": "Started",
            "message": "Started container main", "source": {"component": "kubelet"}, "count": 1})


def status_path(pod: dict) -> str:
    return f"/api/v1/namespaces/{pod['namespace']}/pods/{pod['name']}/status"


def fill(cluster: Kubernetes, count: int) -> list[dict]:
    """Makes running pods with an Event each, and their nodes. Gives the pods' metadata."""
    model, client = Cluster(count), Client(cluster)
    for n in range(NAMESPACES):
        client.create("namespaces", {"metadata": {"name": f"team-{n}"}})
        client.create("serviceaccounts",
                      {"metadata": {"namespace": f"team-{n}", "name": "default"}})
    for n in range(model.counts["nodes"]):
        client.create("nodes", json.loads(model.item("nodes", n)))

    def add_pods(first: int) -> list[dict]:
        writer, added = Client(cluster), []
        for n in range(first, count, WRITERS):
            pod = json.loads(model.item("pods", n))
            made = writer.create("pods", pod)
            writer.call("PUT", status_path(made["metadata"]), made | {"status": pod["status"]})
            writer.add_event(made["metadata"])
            added.append(made["metadata"])
        return added

    with ThreadPoolExecutor(WRITERS) as pool:
        return list(itertools.chain(*pool.map(add_pods, range(WRITERS))))


@contextmanager
def changing(cluster: Kubernetes, pods: list[dict], rate: int) -> Iterator[list[dict]]:
    """A change is a container's restart, and an Event. Gives the growing list of changed pods."""
    done, changed = threading.Event(), []

    def change(first: int) -> None:
        client, due = Client(cluster), time.monotonic() + first / rate
        for pod in itertools.cycle(pods[first::WRITERS]):
            if done.wait(due - time.monotonic()):
                return
            # What a busy machine has missed is not made up for in a later window.
            due = max(due + WRITERS / rate, time.monotonic() - 1)
            pod["restarts"] = pod.get("restarts", 0) + 1
            client.call("PATCH", status_path(pod), [{
                "op": "replace", "path": "/status/containerStatuses/0/restartCount",
                "value": pod["restarts"]}])
            client.add_event(pod)
            changed.append(pod)

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = pool.map(change, range(WRITERS if rate else 0))
        try:
            yield changed
        finally:
            done.set()
        list(writers)


def cpu_seconds(cluster: Kubernetes) -> list[float]:
    """Of all the threads of the API server, and of etcd."""
    return [sum(int(each.read_text().split()[0])
                for each in Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")) / 1e9
            for server in (cluster.api_server, cluster.processes[0])]


def shares(cluster: Kubernetes) -> list[float]:
    """Each is a percentage of one core."""
    before, began = cpu_seconds(cluster), time.monotonic()
    time.sleep(WINDOW)
    return [100 * (now - then) / (time.monotonic() - began)
            for now, then in zip(cpu_seconds(cluster), before)]


@contextmanager
def watching(cluster: Kubernetes, pods: int, copies: int, shared: bool) -> Iterator[None]:
    with ExitStack() as stack:
        for n in range(copies):
            log = cluster.folder / f"tasktally-{time.monotonic_ns()}.log"
            sharing = ["--ha", "--ha-namespace", "default", "--copy", n] if shared else []
            copy = stack.enter_context(closing(Process(log, [
                BINARY, "--kubeconfig", cluster.admin, "--statsd", "-", "--state", "none",
                *sharing])))
            stack.callback(copy.stop)
            wait_for(lambda: f": {pods} pods known" in copy.log, timeout=PATIENCE)
        yield


def spread(values: list[float]) -> str:
    low, median, high = statistics.quantiles(values, method="inclusive")
    return f"{median:.2f}% ({low:.2f} to {high:.2f})"


def measure(cluster: Kubernetes, pods: list[dict], rate: int, rounds: int, windows: int) -> None:
    found = defaultdict(list)
    with changing(cluster, pods, rate) as changed:
        for _, name in itertools.product(range(rounds), TURNS):
            with watching(cluster, len(pods), *TURNS[name]):
                for _ in range(windows):
                    before, used = len(changed), shares(cluster)
                    if abs((len(changed) - before) / WINDOW - rate) <= rate * RATE_TOLERANCE:
                        found[name].append(used)
    for name in TURNS:
        each = found[name]
        figures = map(spread, zip(*each)) if len(each) > 1 else ["the machine was too busy"]
        print(f"| {rate} | {name} | {len(each)} |", " | ".join(figures), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--windows", type=int, default=2, help=f"of {WINDOW} s in each turn")
    arguments = parser.parse_args()
    with closing(Kubernetes()) as cluster:
        cluster.wait_for_api_server()
        pods = fill(cluster, arguments.pods)
        print(f"Kubernetes {VERSION}, {len(pods):,} pods: median shares of a core, and quartiles")
        print("| Changes a second | Copies | Windows | The API server | etcd |", flush=True)
        for rate in 0, CHANGES_A_SECOND:
            measure(cluster, pods, rate, arguments.rounds, arguments.windows)


if __name__ == "__main__":
    main()
