"""The shipped job files, policy and unit, used unchanged as docs/deploying.md says."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import shipped_job
from harness.alerting import Alerting
from harness.drivers import IsolatingNomad, install, make_root
from harness.shipped_job import command
from harness.support import BINARY, ROOT, free_port, program, wait_for

UNIT = ROOT / "contrib/systemd/tasktally.service.in"
INSTALLED = "/usr/bin/tasktally"
QUICK = '["--gauge-interval", "500ms"]'


def deploy(nomad, job, statsd, **variables):
    shipped_job.deploy(nomad, job, **{"statsd": statsd.url, "extra_args": QUICK, **variables})


def stop_copies(nomad, job):
    """Nomad runs these daemons, so `expect` cannot stop them before its last check."""
    nomad.stop_job(job)
    wait_for(lambda: {each["ClientStatus"] for each in nomad.allocations(job)}, {"complete"})


def checks(nomad, job):
    replies = [nomad.call("GET", f"/v1/client/allocation/{allocation['ID']}/checks")
               for allocation in nomad.allocations(job)]
    return [check["Status"] for reply in replies if reply for check in reply.values()]


def by_copy(statsd, name):
    return {line.tags["copy"]: line.value for line in statsd.lines().named(name)}


@pytest.fixture
def nomad(start_nomad):
    return start_nomad("1.11.3", acl=True)


def test_job_counts_once_with_its_workload_identity(nomad, statsd, expect):
    nomad.add_namespace("shop")
    deploy(nomad, "tasktally", statsd, distinct_hosts="false")
    wait_for(lambda: checks(nomad, "tasktally"), ["success"] * 4)
    wait_for(lambda: sorted(by_copy(statsd, "self.leader").values()), [0, 1])
    wait_for(lambda: list(by_copy(statsd, "self.streaming").values()), [1, 1])

    # The policy has one block for the default namespace and one for the rest.
    nomad.run("good", count=2)
    nomad.run("bad", "exit 3", restarts=1, Namespace="shop")
    nomad.run("nightly", Namespace="shop", Periodic={
        "Enabled": True, "SpecType": "cron", "Spec": "0 0 29 2 *"})
    expected = {"good": {"start": 2, "complete": 2}, "bad": {"start": 2, "restart": 1, "failed": 1}}

    def counted():
        return {job: statsd.lines().lifecycle(job=job) for job in expected}

    wait_for(counted, expected)
    assert statsd.lines().total("task.failed", namespace="shop", datacenter="dc1") == 1
    wait_for(lambda: statsd.lines().named("job.last_success_age", job="nightly"))

    # Either the standby or the leader's replacement may get the lock next.
    (index,) = [copy[-1] for copy, leads in by_copy(statsd, "self.leader").items() if leads]
    (leader,) = [allocation["ID"] for allocation in nomad.allocations("tasktally")
                 if allocation["Name"].endswith(f"[{index}]")]
    command(nomad, "alloc", "stop", "-detach", leader)
    nomad.wait_for_status("tasktally", "complete", "running", "running")
    nomad.run("later")
    expected["later"] = {"start": 1, "complete": 1}
    expect(counted, expected)
    stop_copies(nomad, "tasktally")
    assert nomad.ledger() == {job: counts["start"] for job, counts in expected.items()}


def test_job_keeps_its_copies_apart_by_default(nomad, statsd):
    deploy(nomad, "tasktally", statsd)
    wait_for(lambda: statsd.lines().last("group.unplaced", job="tasktally"), 1)
    assert len(nomad.allocations("tasktally")) == 1


def test_job_is_scraped_on_a_static_port(nomad, statsd, own, tmp_path):
    port = free_port()
    deploy(nomad, "tasktally", statsd, port=port)
    prometheus = own(Alerting(tmp_path, ports=[port, free_port()])).prometheus
    wait_for(lambda: prometheus.query("tasktally_self_leader"), [1])
    wait_for(lambda: sorted(prometheus.query("up")), [0, 1])


@pytest.mark.parametrize("flags, host", [("", ""), (', "--host-tag", "node"', "node-0")],
                         ids=["by default", "overridden"])
def test_job_sends_no_host_of_its_own_to_datadog(nomad, collector, flags, host):
    deploy(nomad, "tasktally", collector, extra_args=QUICK.replace("]", flags + "]"))
    assert wait_for(lambda: collector.named("node.state"))[0].tags["host"] == host


def test_usage_job_sends_usage_and_counts_nothing(nomad, statsd, expect):
    deploy(nomad, "tasktally-usage", statsd)
    wait_for(lambda: checks(nomad, "tasktally-usage"), ["success"])
    nomad.run("sleeper", "exec sleep 600", kind="service")
    wait_for(lambda: statsd.lines().last("usage.memory", job="sleeper", node="node-0"))
    lines = statsd.lines()
    assert lines.last("usage.memory_limit", job="sleeper") == 16 << 20
    # The alerts for a silent or blind tasktally leave these copies out by that tag.
    assert all("node" in line.tags for line in lines if line.name.startswith("self."))
    expect(lambda: statsd.lines().lifecycle(), {})
    stop_copies(nomad, "tasktally-usage")


@pytest.fixture
def root(tmp_path):
    """The files of a client on which tasktally is installed."""
    install(make_root(tmp_path / "root"), BINARY, INSTALLED)
    return tmp_path / "root"


@pytest.fixture
def exec_nomad(own, root):
    return own(IsolatingNomad("1.11.3", root, acl=True))


def running_binaries(nomad, job, task):
    return [Path(f"/proc/{process}/exe").read_bytes() for process in nomad.processes(job, task)]


def upgrade(nomad, root, job):
    """Installs another binary, and runs the manual's command for the job with a shorter wait."""
    # The command refuses a job whose deployment is under way.
    wait_for(lambda: nomad.call("GET", f"/v1/job/{job}/deployment")["Status"], "successful", 90)
    new = root.with_name("new")
    new.write_bytes(Path(BINARY).read_bytes() + b"the next release")
    new.chmod(0o755)
    install(root, new, INSTALLED)
    manual = (ROOT / "docs/deploying.md").read_text().split("## Upgrading")[1]
    (step,) = re.findall(rf"^nomad (job .* {job})$", manual, re.MULTILINE)
    command(nomad, *step.replace("30s", "3s").split())
    return new.read_bytes()


@pytest.mark.sandboxed
def test_job_counts_under_its_default_driver_and_upgrades(exec_nomad, root, statsd, expect):
    nomad = exec_nomad

    def fail(job):
        nomad.run(job, "exit 3", restarts=1)
        wait_for(lambda: statsd.lines().lifecycle(job=job), {"start": 2, "restart": 1, "failed": 1})

    def wait_for_a_leader():
        wait_for(lambda: checks(nomad, "tasktally"), ["success"] * 4, 90)
        wait_for(lambda: sorted(by_copy(statsd, "self.leader").values()), [0, 1])

    deploy(nomad, "tasktally", statsd, distinct_hosts="false")
    wait_for_a_leader()
    assert nomad.call("GET", "/v1/job/tasktally")["TaskGroups"][0]["Tasks"][0]["Driver"] == "exec"
    fail("before")

    new = upgrade(nomad, root, "tasktally")
    wait_for(lambda: [binary == new for binary in running_binaries(nomad, "tasktally", "watch")],
             [True, True])
    wait_for_a_leader()
    fail("after")
    expect(lambda: statsd.lines().by("task.failed", "job", reason="exit"),
           {"before": 1, "after": 1})
    stop_copies(nomad, "tasktally")


@pytest.mark.sandboxed
def test_usage_job_runs_under_its_default_driver_and_upgrades(exec_nomad, root, statsd):
    nomad, job = exec_nomad, "tasktally-usage"
    deploy(nomad, job, statsd)
    wait_for(lambda: statsd.lines().last("usage.memory_limit", job=job), 64 << 20, 90)
    new = upgrade(nomad, root, job)
    wait_for(lambda: [binary == new for binary in running_binaries(nomad, job, "usage")], [True])


def verify(folder, text):
    """What systemd has against the unit. It exits 0 after a misspelt key, so its words count."""
    (folder / "tasktally").symlink_to(Path(BINARY).resolve())
    unit = folder / "tasktally.service"
    unit.write_text(text.replace("@bindir@", str(folder)))
    done = subprocess.run([program("systemd-analyze"), "verify", "--man=no", unit],
                          text=True, capture_output=True)
    complaints = [line for line in done.stderr.splitlines() if unit.name in line]
    return done.returncode, complaints


def test_systemd_accepts_the_unit(tmp_path):
    assert verify(tmp_path, UNIT.read_text()) == (0, [])


@pytest.mark.parametrize("old, new", [("DynamicUser", "DynamicUsr"), ("@/tasktally", "@/missing")])
def test_systemd_check_finds_damage(tmp_path, old, new):
    assert verify(tmp_path, UNIT.read_text().replace(old, new))[1]
