"""A steady stream of short pods on the real cluster, and what their ledger says of each."""
import copy
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .kubernetes import PATIENCE
from .support import wait_for
from .workloads import Workload

AT_ONCE = 4
COUNTERS = {"start": "start", "exit-0": "complete/finished", "exit-3": "failed/exit"}


class Counts(Counter):
    """By the label `run` and the counter, so that a loss cannot hide a double."""

    def totals(self):
        totals = Counter()
        for (_, counter), count in self.items():
            totals[counter] += count
        return totals


class Load:
    """Every other pod has a label `run` of its own, so that new series come as old ones grow."""

    def __init__(self, cluster, namespace, node, exit_codes=(0, 0, 3)):
        self.cluster, self.namespace, self.runs = cluster, namespace, {}
        self.work = Workload(cluster, namespace, "Pod",
                             pod={"nodeName": node.name, "restartPolicy": "Never"})
        *preparations, self.pod = self.work.manifests
        cluster.create(*preparations)
        self.ending = threading.Event()
        self.running = ThreadPoolExecutor().submit(self._run, itertools.cycle(exit_codes))

    def _add_pod(self, exit_code):
        pod, number = copy.deepcopy(self.pod), len(self.runs)
        run = f"r{number}" if number % 2 else "even"
        pod["metadata"] = {"generateName": "work-", "labels": {"run": run}}
        pod["spec"]["containers"][0]["args"] = [f"finish {exit_code}"]
        made = self.cluster.write("POST", f"namespaces/{self.namespace}/pods", pod)
        self.runs[made["metadata"]["uid"]] = run

    def _run(self, exit_codes):
        while (pods := self.work.pods()) or not self.ending.is_set():
            for pod in pods:
                if (pod["status"]["phase"] in ("Succeeded", "Failed")
                        and "deletionTimestamp" not in pod["metadata"]):
                    self.cluster.write(
                        "DELETE", f"namespaces/{self.namespace}/pods/{pod['metadata']['name']}")
            if len(pods) < AT_ONCE and not self.ending.is_set():
                self._add_pod(next(exit_codes))
            threading.Event().wait(0.5)

    def wait_for_more(self, pods):
        goal = len(self.runs) + pods
        wait_for(lambda: len(self.runs) >= goal, timeout=PATIENCE)

    def finish(self):
        """Lets the last pods end, and gives what must have been counted."""
        self.close()
        counts = Counts((run, "destroy") for run in self.runs.values())
        for line in self.work.ledger_path.read_text().splitlines():
            uid, word = line.split()
            counts[self.runs[uid], COUNTERS[word]] += 1
        return counts

    def sent(self, lines):
        return self._count((line.name.removeprefix("task."), line.tags, line.value)
                           for line in list(lines)
                           if line.kind == "c" and line.name.startswith("task."))

    def scraped(self, prometheus):
        """Adds up each series' rises, as increase() does before it extrapolates."""
        def rises(series):
            values = [float(value) for _, value in series["values"]]
            name = series["metric"]["__name__"].removeprefix("tasktally_task_")
            return name.removesuffix("_total"), series["metric"], sum(
                new - old if new >= old else new for old, new in zip(values, values[1:]))

        counters = prometheus.series('{__name__=~"tasktally_task_.+_total"}[1d]')
        return self._count(map(rises, counters))

    def _count(self, samples):
        counts = Counts()
        for name, tags, value in samples:
            if value and tags.get("namespace") == self.namespace:
                counter = "/".join(filter(None, [name, tags.get("reason")]))
                counts[tags.get("run"), counter] += int(value)
        return counts

    def close(self):
        self.ending.set()
        self.running.result(PATIENCE)
