"""What happens on the game day, and the one page that each incident must give.

A step is a list of actions, each made by `do` from a method of the cluster, or a function of it.
"""
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from operator import methodcaller as do

from .cluster import NAMESPACE, TEAM, on


@dataclass
class Incident:
    """With no `page`, it is ordinary life, and must wake nobody."""
    name: str
    prepare: list = field(default_factory=list)
    stage: list = field(default_factory=list)
    mend: list = field(default_factory=list)
    page: str = None
    kind: str = None
    reason: str = None
    job: str = None
    node: str = None
    rack: str = None
    cause: str = None
    slow: bool = False  # its page may come during the next act

    @property
    def labels(self):
        """Those by which its page is known. An empty one must be absent."""
        labels = {"alertname": self.page, "kind": self.kind, "reason": self.reason,
                  "job_name": self.job, "node": self.node, "cause": self.cause,
                  "namespace": self.job and NAMESPACE, "team": self.job and TEAM}
        return labels | ({"domain": "rack", "rack": self.rack} if self.rack else {})


def repair(job):
    return [do("unmark", "broken", job), do("retry", job)]


def waits_for_variable(job):
    text = '{{ with nomadVar "nomad/jobs/%s" }}{{ .key }}{{ end }}' % job
    return {"Templates": [{"EmbeddedTmpl": text, "DestPath": "local/key"}]}


def put_variable(job):
    return do("call", "PUT", f"var/nomad/jobs/{job}", {"Items": {"key": "value"}})


def run_with_prestart(job, sidecar, **options):
    def run(cluster):
        helper = cluster.task("serve" if sidecar else "work", "helper",
                              Lifecycle={"Hook": "prestart", "Sidecar": sidecar})
        cluster.run(job, beside=[helper], **options)
    return run


def cut_power(*nodes):
    return [lambda cluster, node=node: cluster.agents[node].cut_power() for node in nodes]


def power_up(*nodes):
    return [lambda cluster, node=node: cluster.agents[node].start() for node in nodes]


def failing_check(job, provider):
    return Incident(f"a service runs, but fails its check in {provider}",
                    prepare=[do("run_with_check", job, provider)],
                    stage=[lambda cluster: cluster.checked.failing.add(job)],
                    mend=[lambda cluster: cluster.checked.failing.remove(job)],
                    page="TasktallyUnhealthyJob", job=job, kind="unhealthy", reason="health")


def drain(cluster):
    assert cluster.running("drained", "node-10")
    cluster.call("POST", f"node/{cluster.nomad.node_id('node-10')}/drain",
                 {"DrainSpec": {"Deadline": 3600 * 10**9}})


NO_PROGRAM = {"Config": {"command": "/no/such/program"}}
NO_COMMAND = {"Config": {"comand": "/bin/true"}}
CRASHES = {"Config": {"command": "/bin/sh", "args": ["-c", "kill -USR2 $$"]}}
# Each test client claims 100,000 MHz.
MOST_OF_A_NODE = {"Resources": {"CPU": 60000, "MemoryMB": 16}}
OFTEN = "*/20 * * * * * *"
FAR_HOUR = (datetime.now(timezone.utc) + timedelta(hours=12)).hour
DOWNLOADERS = ["search", "mail", "thumbnails"]

# These begin together, so three that failed for one reason would rightly be one shared cause.
# A cron counts too, by the reason for which its runs fail.
JOBS = [
    Incident("a service crashes",
             prepare=[do("run", "crasher", count=2)],
             stage=[do("crash", "crasher")], mend=repair("crasher"),
             page="TasktallyCrashLoop", job="crasher", kind="crash_loop", reason="exit"),
    Incident("a service never starts, and keeps being rescheduled",
             stage=[do("run", "bouncer", task=NO_PROGRAM)], mend=[do("run", "bouncer")],
             page="TasktallyCrashLoop", job="bouncer", kind="crash_loop", reason="driver"),
    Incident("a service that may not be rescheduled loses its copy",
             stage=[do("run", "stayer", task=NO_PROGRAM,
                       group={"ReschedulePolicy": {"Attempts": 0, "Unlimited": False}})],
             mend=[do("run", "stayer")],
             page="TasktallyJobFailed", job="stayer", kind="failed", reason="driver"),
    Incident("a bad deploy",
             prepare=[do("run", "release", count=2)],
             stage=[do("run", "release", count=2, task=CRASHES)],
             mend=[do("call", "POST", "job/release/revert", {"JobID": "release", "JobVersion": 0})],
             page="TasktallyFailedDeployment", job="release", kind="failed_deployment"),
    # Its deadline passes while it pages, which must change nothing.
    Incident("a canary crashes",
             prepare=[do("run", "canary", count=2, group={"Update": {"Canary": 1}})],
             stage=[do("run", "canary", count=2, task=CRASHES, group={"Update": {
                 "Canary": 1, "HealthyDeadline": 60 * 10**9, "ProgressDeadline": 90 * 10**9}})],
             mend=[do("call", "POST", "job/canary/revert", {"JobID": "canary", "JobVersion": 0})],
             page="TasktallyFailedDeployment", job="canary", kind="failed_deployment"),
    failing_check("checked", "nomad"),
    Incident("a template is stuck",
             stage=[do("run", "templated", task=waits_for_variable("templated"))],
             mend=[put_variable("templated")],
             page="TasktallyStuckPending", job="templated", kind="blocked", reason="template"),
    Incident("the main task never starts behind a sidecar",
             stage=[run_with_prestart("meshed", sidecar=True, task=waits_for_variable("meshed"))],
             mend=[put_variable("meshed")],
             page="TasktallyStuckPending", job="meshed", kind="blocked", reason="template"),
    Incident("a prestart task hangs",
             stage=[do("mark", "hung", "migrated"), run_with_prestart("migrated", sidecar=False)],
             mend=[do("unmark", "hung", "migrated")],
             page="TasktallyStuckPending", job="migrated", kind="blocked", reason="prestart"),
    Incident("three services download from a host that is down",
             stage=[do("run_with_dead_download", job) for job in DOWNLOADERS],
             mend=[do("run", job) for job in DOWNLOADERS],
             page="TasktallySharedCause", cause="artifact", kind="shared_cause"),
    Incident("a job cannot be placed",
             stage=[do("run", "giant", task={"Resources": {"CPU": 10, "MemoryMB": 10**7}})],
             mend=[do("run", "giant")],
             page="TasktallyUnplaced", job="giant", kind="unplaced", reason="memory"),
    Incident("a system job has no room on one node",
             prepare=[do("run", "squatter", task=MOST_OF_A_NODE)],
             stage=[do("run", "exporter", "system", task=MOST_OF_A_NODE)],
             mend=[do("call", "DELETE", "job/squatter")],
             page="TasktallyUnplaced", job="exporter", kind="unplaced", reason="cpu"),
    # On a steady node, which has so many broken jobs, this would point to the node.
    Incident("a system job dies on one node",
             prepare=[do("run", "shipper", "system", Constraints=[on("plain")])],
             stage=[do("crash", "shipper", "node-12")],
             mend=[do("unmark", "broken", "shipper@node-12"), do("retry", "shipper")],
             page="TasktallyJobFailed", job="shipper", kind="failed", reason="exit", slow=True),
    Incident("a batch job fails",
             stage=[do("run", "import", "batch", task=NO_COMMAND)],
             mend=[do("run", "import", "batch")],
             page="TasktallyJobFailed", job="import", kind="failed", reason="config", slow=True),
    Incident("a cron fails every run",
             prepare=[do("cron", "report", OFTEN)],
             stage=[do("cron", "report", OFTEN, task=NO_COMMAND)],
             mend=[do("cron", "report", OFTEN)],
             page="TasktallyLateCron", job="report", kind="missed_runs"),
    Incident("a cron hangs",
             prepare=[do("cron", "backup", OFTEN, ProhibitOverlap=True)],
             stage=[do("mark", "hung", "backup")], mend=[do("unmark", "hung", "backup")],
             page="TasktallyLateCron", job="backup", kind="missed_runs"),
]

RACK = ["node-6", "node-7", "node-13"]
NODES = [
    Incident("a bad node",
             stage=[do("crash", node="node-4")],
             mend=[do("unmark", "broken", "node-4")],
             page="TasktallyBadNode", node="node-4", kind="bad_node"),
    Incident("one node lacks a binary",
             stage=[do("uninstall", "node-5"), do("restart", node="node-5")],
             mend=[do("install", "node-5")],
             page="TasktallyBadNode", node="node-5", kind="bad_node"),
    Incident("a bad rack",
             stage=[do("crash", node=node) for node in RACK],
             mend=[do("unmark", "broken", node) for node in RACK],
             page="TasktallyBadDomain", rack="r2", kind="bad_domain"),
    Incident("a rack loses power, and its service has nowhere else to go",
             prepare=[do("run", "edge", count=2, Constraints=[on("remote")])],
             stage=cut_power("node-8", "node-9"), mend=power_up("node-8", "node-9"),
             page="TasktallyDomainDown", rack="r3", kind="node_down"),
]

QUIET = [
    Incident("a deploy",
             prepare=[do("run", "rolling", count=4)],
             stage=[do("run", "rolling", count=4, task={"Env": {"RELEASE": "2"}})]),
    Incident("a drain",
             prepare=[do("run", "drained", Constraints=[on("spare", "steady")],
                         Affinities=[on("spare") | {"Weight": 100}])],
             stage=[drain]),
    Incident("a scale-down",
             prepare=[do("run", "shrinking", count=3)],
             stage=[do("call", "POST", "job/shrinking/scale",
                       {"Count": 1, "Target": {"Group": "main"}})]),
    Incident("a cron that works", prepare=[do("cron", "sweep", "* * * * *")]),
    Incident("a weekly job", prepare=[do("cron", "weekly", f"0 {FAR_HOUR} * * 1")]),
    Incident("a daily job, just installed", stage=[do("cron", "daily", f"0 {FAR_HOUR} * * *")]),
    Incident("a disabled job", prepare=[do("cron", "disabled", OFTEN, Enabled=False)]),
    Incident("a job that is never dispatched",
             prepare=[do("run", "on-demand", "batch", ParameterizedJob={"Payload": "optional"})]),
    Incident("a clean handover",
             prepare=[do("hand_over", to="node-1")], stage=[do("hand_over", to="node-0")]),
]

# raw_exec reports neither an OOM kill nor throttling, so test_out_of_memory.py fills these.
EXEC_PANELS = ["CPU throttling", "Out of memory"]

# The incidents of an act happen together. They last through the acts that follow.
ACTS = [
    JOBS + NODES + QUIET,
    [Incident("the leading copy's node dies",
              stage=[do("hand_over", to="node-0"), *cut_power("node-0")], mend=power_up("node-0"),
              page="TasktallyNodeDown", node="node-0", kind="node_down")],
]
