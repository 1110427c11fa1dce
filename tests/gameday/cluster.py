"""The game day's cluster: what runs on it, and the levers that break and mend it.

No job names a restart, reschedule or update policy unless it says so, so Nomad's defaults apply.
"""
import json
import socket

from harness import shipped_job
from harness.consul import Checked
from harness.support import wait_for

NAMESPACE, TEAM = "shop", "till"

# Each node's rack, and the part that it plays. Jobs that go wrong by themselves keep to the steady
# nodes, so that no node's incident can take the blame for them.
NODES = {
    "node-0": ("r0", "watcher"), "node-1": ("r1", "watcher"),
    "node-2": ("r0", "steady"), "node-3": ("r1", "steady"),
    "node-4": ("r0", "fragile"), "node-5": ("r1", "fragile"),
    "node-6": ("r2", "fragile"), "node-7": ("r2", "fragile"),
    "node-8": ("r3", "remote"), "node-9": ("r3", "remote"),
    "node-10": ("r0", "spare"),
    # Where most nodes are bad, none stands out. These keep the good ones from being outnumbered.
    "node-11": ("r0", "plain"), "node-12": ("r1", "plain"), "node-13": ("r2", "fragile"),
}
BLAME_FLAGS = ["--node-tag", "rack", "--outlier-window", "3m"]
FLEET = [f"fleet-{number}" for number in range(5)]

# The program of nearly every task. It fails if its job, its node or the pair is marked as broken,
# and waits while its job is marked as hung. A service also fails when it is sent USR1.
PROGRAM = """#!/bin/sh
job=${NOMAD_JOB_PARENT_ID:-$NOMAD_JOB_ID} node=$2 marks=$3
for mark in "$job" "$node" "$job@$node"; do
    [ ! -e "$marks/broken/$mark" ] || exit 1
done
while [ -e "$marks/hung/$job" ]; do sleep 2; done
[ "$1" = serve ] || exit 0
trap 'kill $!; exit 1' USR1
trap 'kill $!; exit 0' TERM
sleep 3600 &
wait
"""


def on(*parts):
    return {"LTarget": "${meta.part}", "Operand": "set_contains_any", "RTarget": ",".join(parts)}


def node_meta(number):
    return dict(zip(("rack", "part"), NODES[f"node-{number}"]))


def start_tasktally(nomad, prometheus, *flags, **variables):
    """The shipped job. This returns when Prometheus has found both copies, and one leads."""
    flags = ["--meta-tag", "team", "--gauge-interval", "2s", *flags]
    shipped_job.deploy(nomad, "tasktally", statsd="none", extra_args=json.dumps(flags), **variables)
    wait_for(lambda: sorted(prometheus.query("tasktally_self_leader")), [0, 1], 120)


class Cluster:
    def __init__(self, nomad, prometheus):
        self.nomad, self.prometheus = nomad, prometheus
        self.agents = {}
        self.checked = Checked()
        # It never listens, so it refuses all connections.
        self.dead_host = socket.socket()
        self.dead_host.bind(("127.0.0.1", 0))
        for folder in ("broken", "hung", "programs"):
            (nomad.folder / folder).mkdir()
        for node in NODES:
            self.install(node)
        nomad.add_namespace(NAMESPACE)

    def build(self):
        """tasktally comes while there are only the watchers, since its job may run anywhere."""
        start_tasktally(self.nomad, self.prometheus, *BLAME_FLAGS, "--usage",
                        "--usage-interval", "20s")
        self.nomad.add_clients(len(NODES) - 2, meta=node_meta)
        self.agents = {agent.name: agent for agent in self.nomad.clients}
        # These have a copy on each node, which lets tasktally tell a bad node from a bad job.
        parts = ("watcher", "steady", "plain", "fragile")
        for job in FLEET:
            self.run(job, count=sum(part in parts for _, part in NODES.values()),
                     Constraints=[on(*parts), {"Operand": "distinct_hosts"}])

    def call(self, method, path, body=None):
        separator = "&" if "?" in path else "?"
        return self.nomad.call(method, f"/v1/{path}{separator}namespace={NAMESPACE}", body)

    def task(self, mode, name="main", **more):
        node, folder = "${node.unique.name}", str(self.nomad.folder)
        return {"Name": name, "Driver": "raw_exec", "Resources": {"CPU": 10, "MemoryMB": 16},
                "Config": {"command": f"{folder}/programs/{node}", "args": [mode, node, folder]},
                "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1, "Disabled": True},
                "KillSignal": "SIGTERM", **more}

    def run(self, name, kind="service", count=1, task=None, beside=(), group=None, **job):
        main = self.task("work" if kind == "batch" else "serve", **(task or {}))
        self.call("POST", "jobs", {"Job": {
            "ID": name, "Namespace": NAMESPACE, "Type": kind, "Meta": {"team": TEAM},
            "Constraints": [on("steady")], **job,
            "TaskGroups": [{"Name": "main", "Count": count, "EphemeralDisk": {"SizeMB": 10},
                            "Tasks": [main, *beside], **(group or {})}]}})

    def run_with_check(self, name, provider):
        self.run(name, count=2, group=self.checked.group(name, provider, seconds=2))

    def run_with_dead_download(self, name):
        source = f"http://127.0.0.1:{self.dead_host.getsockname()[1]}/{name}.tar.gz"
        self.run(name, task={"Artifacts": [{"GetterSource": source}]})

    def cron(self, name, schedule, task=None, **periodic):
        self.run(name, "batch", task=task,
                 Periodic={"Enabled": True, "SpecType": "cron", "Spec": schedule, **periodic})

    def running(self, job=None, node=None):
        return [each for each in self.nomad.allocations() if each["ClientStatus"] == "running"
                and job in (None, each["JobID"]) and node in (None, each["NodeName"])]

    def unsettled(self):
        """The services whose latest deployment has not succeeded."""
        return [job["ID"] for job in self.call("GET", "jobs") if job["Type"] == "service"
                and (self.call("GET", f"job/{job['ID']}/deployment") or {}).get("Status")
                != "successful"]

    def mark(self, state, name):
        (self.nomad.folder / state / name).touch()

    def unmark(self, state, name):
        (self.nomad.folder / state / name).unlink()

    def install(self, node):
        (self.nomad.folder / "programs" / node).write_text(PROGRAM)
        (self.nomad.folder / "programs" / node).chmod(0o755)

    def uninstall(self, node):
        (self.nomad.folder / "programs" / node).unlink()

    def crash(self, job=None, node=None):
        """Its tasks fail now, and at every start until it is repaired."""
        self.mark("broken", "@".join(filter(None, (job, node))))
        self._tell("signal", {"Signal": "SIGUSR1"}, job, node)

    def restart(self, job=None, node=None):
        self._tell("restart", {}, job, node)

    def _tell(self, action, body, job, node):
        for allocation in wait_for(lambda: self.running(job, node)):
            self.call("POST", f"client/allocation/{allocation['ID']}/{action}", body)

    def retry(self, *jobs):
        """As an operator would, who does not want to wait out the reschedule delay."""
        for job in jobs:
            self.call("POST", f"job/{job}/evaluate",
                      {"JobID": job, "EvalOptions": {"ForceReschedule": True}})

    def leader(self):
        """The node whose copy of tasktally leads, if there is just one."""
        leaders = [each["metric"]["instance"]
                   for each in self.prometheus.series("tasktally_self_leader == 1")]
        nodes = [self.nomad.call("GET", f"/v1/node/{copy['NodeID']}")["Name"]
                 for copy in self.nomad.call("GET", "/v1/service/tasktally")
                 if [f"{copy['Address']}:{copy['Port']}"] == leaders]
        return nodes[0] if nodes else None

    def hand_over(self, to):
        """Restarts the leading copy, unless it is on that node."""
        if (leader := wait_for(self.leader)) != to:
            self.restart("tasktally", leader)
            wait_for(self.leader, to, 90)

    def close(self):
        self.checked.close()
        self.dead_host.close()
