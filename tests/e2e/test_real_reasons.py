"""Reasons that no recording has, and that real Nomad can produce with raw_exec."""
from harness.support import wait_for

SECOND = 10**9


def test_a_failing_check_restarts_for_health(version, start_nomad, start, collector, expect):
    nomad = start_nomad(version)
    start("--nomad", nomad.url, "--statsd", collector.url)
    # Nothing listens on the task's own port.
    check = {"Type": "tcp", "Interval": SECOND, "Timeout": SECOND, "CheckRestart": {"Limit": 1}}
    nomad.run("sick", "exec sleep 600", kind="service", restarts=1, group={
        "Networks": [{"DynamicPorts": [{"Label": "web"}]}],
        "Services": [{"Name": "sick", "Provider": "nomad", "PortLabel": "web", "Checks": [check]}]})
    nomad.wait_for_status("sick", "failed")

    expect(lambda: collector.lifecycle(job="sick"), {"start": 2, "restart": 1, "failed": 1})
    expect.confirm()
    assert nomad.ledger() == {"sick": 2}
    assert collector.by("task.restart", "reason", job="sick") == {"health": 1}
    assert collector.by("task.failed", "reason", job="sick") == {"health": 1}
    assert collector.total("node.failures") == 2


def test_a_preempted_task_has_not_failed(version, start_nomad, start, collector, expect):
    nomad = start_nomad(version)
    nomad.call("PUT", "/v1/operator/scheduler/configuration",
               {"PreemptionConfig": {"ServiceSchedulerEnabled": True}})
    start("--nomad", nomad.url, "--statsd", collector.url)
    most_of_the_node = {"Resources": {"CPU": 60_000, "MemoryMB": 16}}
    nomad.run("meek", "exec sleep 600", kind="service", task=most_of_the_node, Priority=10)
    nomad.wait_for_status("meek", "running")
    nomad.run("mighty", "exec sleep 600", kind="service", task=most_of_the_node, Priority=90)

    expect(lambda: [collector.by("task.complete", "reason", job="meek"),
                    collector.by("task.start", "job")],
           [{"preempted": 1}, {"meek": 1, "mighty": 1}])
    wait_for(lambda: [collector.last(f"group.{name}", job="meek")
                      for name in ("desired", "running")], [1, 0])
    expect.confirm()
    assert collector.total("task.failed") == collector.total("node.failures") == 0
