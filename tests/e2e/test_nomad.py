"""The main job, on real Nomad and real statsd."""
import json
import signal

from harness.nomad import READ_JOBS
from harness.support import wait_for


def test_the_lifecycle_reaches_statsd(version, start_nomad, start, statsd):
    nomad = start_nomad(version)
    nomad.run("before")
    nomad.wait_for_status("before", "complete")
    daemon = start(bare=True, env={
        "NOMAD_ADDR": nomad.url, "DD_AGENT_HOST": "127.0.0.1",
        "DD_DOGSTATSD_PORT": str(statsd.port)})
    nomad.run("fine", count=2)
    nomad.run("crash", "exit 3", restarts=2)
    nomad.run("never", task={"Config": {"command": "/no/such/program"}})
    nomad.run("service", "exec sleep 600", kind="service")
    nomad.run("queue", ParameterizedJob={})
    for _ in range(2):
        nomad.call("POST", "/v1/job/queue/dispatch", {})
    nomad.wait_for_status("service", "running")
    nomad.stop_job("service")
    nomad.wait_for_status("", *["complete"] * 6, "failed", "failed")

    def collected():
        nomad.call("PUT", "/v1/system/gc")
        return nomad.allocations()
    wait_for(collected, [])
    wait_for(lambda: statsd.lines().total("task.destroy"), 8, 90)
    assert daemon.stop(signal.SIGINT) == 0
    statsd.drain()

    lines = statsd.lines()
    assert lines.by("task.start", "job") == nomad.ledger("before")
    assert {job: lines.lifecycle(job=job) for job in lines.by("task.destroy", "job")} == {
        "before": {"destroy": 1},
        "fine": {"start": 2, "complete": 2, "destroy": 2},
        "crash": {"start": 3, "restart": 2, "failed": 1, "destroy": 1},
        "never": {"failed": 1, "destroy": 1},
        "service": {"start": 1, "complete": 1, "destroy": 1},
        "queue": {"start": 2, "complete": 2, "destroy": 2}}
    assert lines.total("task.failed", job="never", reason="driver", started="false", node="node-0",
                       datacenter="dc1", node_class="test", node_pool="default") == 1


def test_what_is_stuck_shows_and_clears(version, start_nomad, start, collector):
    nomad = start_nomad(version)
    nomad.run("old", "exec sleep 600", kind="service", count=2, Meta={"team": "Shop"})
    start("--nomad", nomad.url, "--statsd", collector.url, "--meta-tag", "team",
          "--add-tag", "job_type,region")

    def gauges(job, *names):
        return lambda: [collector.last(name, job=job) for name in names]

    nomad.run("big", "exec sleep 600", kind="service", count=3,
              task={"Resources": {"CPU": 10, "MemoryMB": 10**7}})
    nomad.run("waits", "exec sleep 600", kind="service", task={"Templates": [{
        "DestPath": "local/x",
        "EmbeddedTmpl": '{{ with nomadVar "nomad/jobs/waits" }}{{ .key }}{{ end }}'}]})
    wait_for(gauges("old", "group.desired", "group.running"), [2, 2])
    assert collector.last("group.desired", team="shop", job_type="service", region="global") == 2
    wait_for(gauges("big", "group.desired", "group.running", "group.unplaced"), [3, 0, 3])
    wait_for(lambda: set(collector.by("placement.failed", "reason", job="big")), {"memory"})
    wait_for(lambda: (collector.last("group.pending_age", job="waits") or 0) > 1)
    assert collector.last("task.pending", job="waits") == 1

    nomad.run("big", "exec sleep 600", kind="service", count=3)
    nomad.call("PUT", "/v1/var/nomad/jobs/waits", {"Items": {"key": "value"}})
    wait_for(gauges("big", "group.running", "group.unplaced"), [3, 0])
    wait_for(gauges("waits", "group.pending_age", "task.pending", "task.running"), [0, 0, 1])
    nomad.stop_job("old")
    wait_for(gauges("old", "group.desired", "group.running"), [0, 0])


def test_a_deployment_that_reverts_is_counted_once(
        version, start_nomad, start, collector, expect, tmp_path):
    nomad = start_nomad(version)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--resync-interval", "1s",
                   "--transitions", tmp_path / "log")
    update = {"Update": {"MaxParallel": 1, "MinHealthyTime": 10**9, "HealthyDeadline": 20 * 10**9,
                         "ProgressDeadline": 0, "AutoRevert": True, "HealthCheck": "task_states"}}
    nomad.run("shop", "exec sleep 600", kind="service", group=update)
    expect(lambda: collector.by("deployment.finished", "status"), {"successful": 1})
    nomad.run("shop", "exit 1", kind="service", group=update)
    expect(lambda: collector.by("deployment.finished", "status"), {"successful": 2, "failed": 1})
    resyncs = collector.total("self.resyncs")
    wait_for(lambda: collector.total("self.resyncs") > resyncs + 1)
    expect.confirm()
    assert collector.by("deployment.finished", "rollback") == {"true": 1, "false": 2}
    assert "cannot list" not in daemon.log
    [failed] = [each for each in nomad.call("GET", "/v1/deployments") if each["Status"] == "failed"]
    logged = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [(line["deployment_id"], line["message"], line["rollback"]) for line in logged
            if line["metric"] == "deployment.finished"] == [
        (failed["ID"], failed["StatusDescription"], True)]


def test_a_cron_that_starts_to_fail_grows_old(version, start_nomad, start, collector, tmp_path,
                                              expect):
    nomad = start_nomad(version, acl=True)
    options = ["--nomad", nomad.url, "--statsd", collector.url, "--state", tmp_path / "state",
               "--token", nomad.new_token(READ_JOBS % "*")["SecretID"]]
    daemon = start(*options)
    broken = tmp_path / "broken"
    nomad.run("cron", f"test ! -e {broken}",
              Periodic={"Enabled": True, "SpecType": "cron", "Spec": "0 0 29 2 *"})

    def age():
        return collector.last("job.last_success_age", job="cron") or 0

    def force(counter, total):
        nomad.call("POST", "/v1/job/cron/periodic/force")
        expect(lambda: collector.total(counter, job="cron"), total)

    def succeed(total):
        wait_for(lambda: age() > 4)
        before = age()
        force("task.complete", total)
        wait_for(lambda: age() < before)

    succeed(1)
    broken.touch()
    wait_for(lambda: age() > 2)
    force("task.failed", 1)
    before = age()
    assert before > 2
    wait_for(lambda: nomad.call("PUT", "/v1/system/gc") or collector.total("task.destroy"), 2)
    daemon.stop()
    collector.clear()
    start(*options)
    assert wait_for(age) > before
    broken.unlink()
    succeed(1)


def test_a_bad_node_is_told_from_a_bad_job(start_nomad, start, collector, expect):
    nomad = start_nomad("1.11.3")
    nomad.add_clients(2)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url)
    nomad.add_clients(1)

    def run_everywhere(names, script, failures):
        for name in names:
            nomad.run(name, script, kind="sysbatch", restarts=1)
        expect(lambda: collector.total("task.failed"), failures, 120)

    run_everywhere(["bad-job-1", "bad-job-2", "bad-job-3"], "exit 1", 12)
    rounds = len(collector.named("self.up"))
    wait_for(lambda: len(collector.named("self.up")) > rounds + 1)
    assert len(collector.named("node.outlier")) >= 4 and not collector.total("node.outlier")
    assert collector.total("task.failed", node="node-3", datacenter="dc1") == 3

    run_everywhere([f"job-{i}" for i in range(6)], "test ${node.unique.name} != node-2", 18)
    wait_for(lambda: set(collector.by("node.outlier", "node")), {"node-2"})
    daemon.wait_for_log("node node-2 is an outlier")
