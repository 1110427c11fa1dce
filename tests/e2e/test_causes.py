"""The reason that each kind of end gets, under each driver."""
import json
from collections import Counter

import pytest

from harness.allocations import (GIVEN_UP, RESTARTING, STARTED, advance, allocation, exited, frame,
                                 save_list)
from harness.daemon import replay
from harness.support import recordings

DRIVERS = recordings("nomad-drivers")
CASES = recordings("cases") / "counts"

KILLING = {"Type": "Killing"}
OVERRAN = "allocation exceeded max_run_duration"
PULL_FAILED = {"Type": "Driver Failure", "DisplayMessage": "Failed to pull `web:1`"}


def reasons(lines, **tags):
    """In the notation of the recordings' right answers."""
    found = Counter()
    for counter in ("restart", "complete", "failed"):
        for line in lines.named(f"task.{counter}", **tags):
            started = "" if counter == "restart" else f":started={line.tags['started']}"
            found[f"{counter}:{line.tags['reason']}{started}"] += line.value
    return dict(found)


def ended(code, message):
    return {"Type": "Terminated", "Details": {"exit_code": str(code), "exit_message": message}}


def fatal(text, kind="Killing"):
    return {"Type": kind, "FailsTask": True, "DisplayMessage": text}


@pytest.mark.parametrize("scenario", sorted(
    path.parent.name for path in DRIVERS.glob("*/expected.json")
    if "api_cannot_tell" not in json.loads(path.read_text())))
def test_recorded_drivers(scenario):
    stream, listing = DRIVERS / scenario / "events.ndjson", DRIVERS / scenario / "allocations.json"
    for order in ([stream, listing], [stream, stream, listing]):
        lines = replay(*order)
        for task in json.loads((DRIVERS / scenario / "expected.json").read_text())["tasks"]:
            tags = {key: task[key] for key in ("job", "group", "task")}
            assert {name: lines.total(f"task.{name}", **tags)
                    for name in task["expected"]} == task["expected"]
            assert reasons(lines, **tags) == task["reasons"]


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_cases_from_public_reports(case):
    lines = replay(*(CASES / case).glob("input.*"))
    expected = json.loads((CASES / case / "expected.json").read_text())["metrics"]
    assert [each | {"total": lines.total(each["name"], **each["tags"])}
            for each in expected] == expected


# Derived from Nomad's source.
@pytest.mark.parametrize("events, reason", [
    ([fatal("Vault: failed to derive vault token: 403")], "secret"),
    ([STARTED, fatal("Vault: failed to renew vault token: 403"), exited(130, 2)], "secret"),
    ([fatal("Vault failed to write Vault token to disk")], "secret"),
    ([STARTED, fatal("Identity[db]: failed to send signal: gone"), exited(1)], "secret"),
    ([{"Type": "Task hook failed", "Message": "secrets: no such path"}, GIVEN_UP], "secret"),
    ([fatal('failed to setup alloc: pre-run hook "consul" failed: 403', "Setup Failure")],
     "secret"),
    ([fatal('failed to setup alloc: pre-run hook "csi_hook" failed', "Setup Failure")], "setup"),
    ([fatal("Template failed: vault.read(kv/db): 403")], "template"),
    ([STARTED, {"Type": "Restarting", "DisplayMessage": "CSI plugin did not become healthy"},
      exited(130, 2), GIVEN_UP], "health"),
    ([STARTED, fatal("update missing task", "Killed")], "config"),
    ([KILLING, PULL_FAILED, GIVEN_UP], "driver"),
    ([STARTED, ended(0, "rpc error: code = Canceled"), GIVEN_UP], "driver"),
    ([STARTED, ended(128, "Docker container exited with non-zero exit code: 128"), GIVEN_UP],
     "exit"),
    ([STARTED, ended(159, "Docker container exited with non-zero exit code: 159"), GIVEN_UP],
     "signal"),
    ([STARTED, ended(160, "Docker container exited with non-zero exit code: 160"), GIVEN_UP],
     "exit"),
    ([STARTED, {"Type": "Terminated", "ExitCode": 137,
                "DisplayMessage": 'Exit Code: 137, Exit Message: "OOM Killed"'}, GIVEN_UP], "oom"),
    ([STARTED, exited(0, oom=True), GIVEN_UP], "oom"),
])
def test_why_a_task_failed(events, reason):
    lines = replay("-", stdin=frame(allocation("job", "failed", events)))
    assert lines.by("task.failed", "reason") == {reason: 1}
    assert lines.total("task.restart") == 0


@pytest.mark.parametrize("events, expected, failures", [
    ([KILLING, STARTED, exited(0)], {"complete:stopped:started=true": 1}, 0),
    ([{"Type": "Sibling Task Failed"}, KILLING, PULL_FAILED, RESTARTING],
     {"restart:driver": 1, "complete:sibling:started=false": 1}, 0),
    ([STARTED, exited(0, oom=True), KILLING], {"complete:finished:started=true": 1}, 0),
    ([STARTED, {"Type": "Pausing"}, exited(130, 2), RESTARTING, STARTED, exited(0)],
     {"restart:paused": 1, "complete:finished:started=true": 1}, 0),
    ([{"Type": "Pausing"}, {"Type": "Running"}, PULL_FAILED, RESTARTING, STARTED, exited(0)],
     {"restart:driver": 1, "complete:finished:started=true": 1}, 1),
    # Before 0.9, a restart that was asked for has a kill in it.
    ([STARTED, {"Type": "Restart Signaled", "RestartReason": "vault: new Vault token acquired"},
      KILLING, RESTARTING, STARTED, exited(0)],
     {"restart:secret": 1, "complete:finished:started=true": 1}, 0),
    ([KILLING | {"DisplayMessage": OVERRAN}], {"failed:timeout:started=false": 1}, 1),
])
def test_an_end_reads_the_same_event_by_event_as_all_at_once(events, expected, failures):
    last = allocation("job", "complete", events)
    steps = [advance(last, "pending", events[:count]) | {"ModifyIndex": count}
             for count in range(1, len(events) + 1)]
    for earlier in ([], steps):
        lines = replay("-", stdin=b"".join(map(frame, [*earlier, last | {"ModifyIndex": 99}])))
        assert (reasons(lines), lines.total("node.failures")) == (expected, failures)


def test_a_time_limit_fails_only_the_task_that_overran():
    killed = KILLING | {"DisplayMessage": OVERRAN}
    histories = {"init": [STARTED, exited(0)], "main": [STARTED, KILLING, exited(0)],
                 "proxy": [STARTED, killed, exited(0)], "cleanup": [killed]}
    run = allocation("job", ClientDescription=OVERRAN)
    run["TaskStates"] = {task: advance(run, "complete", events)["TaskStates"]["t"]
                         for task, events in histories.items()}
    run["AllocatedResources"] = {"TaskLifecycles": {
        "proxy": {"Hook": "prestart", "Sidecar": True}, "cleanup": {"Hook": "poststop"}}}
    assert reasons(replay("-", stdin=frame(run))) == {
        "complete:finished:started=true": 1, "failed:timeout:started=true": 1,
        "complete:sibling:started=true": 1, "complete:sibling:started=false": 1}


@pytest.mark.parametrize("events, age", [
    ([KILLING, STARTED, exited(0)], 2000),
    ([STARTED, KILLING | {"DisplayMessage": OVERRAN}, exited(0)], 2000),
    ([STARTED, exited(0, oom=True)], 0),
])
def test_which_runs_are_a_crons_success(tmp_path, events, age):
    path = save_list(tmp_path / "list.json", [
        allocation("cron/periodic-1", CreateTime=1000 * 10**9),
        allocation("cron/periodic-2", "complete", events, CreateTime=3000 * 10**9)])
    assert replay(path).last("job.last_success_age", job="cron") == pytest.approx(age, abs=1)


@pytest.mark.parametrize("kind, queued, failure, expected", [
    ("service", 1, {"DimensionExhausted": {"reserved alloc port collision: 80": 1}}, "network"),
    ("service", 1, {"DimensionExhausted": {"conflicting claims for host volume with": 1}}, "disk"),
    ("service", 1, {"DimensionExhausted": {"cpu": 3, "network: a": 2, "network: b": 2}}, "network"),
    ("service", 1, {"DimensionExhausted": {"flux": 1}}, "unknown"),
    ("service", 1, {"ConstraintFiltered": {"missing drivers": 1}}, "constraint"),
    ("sysbatch", 0, {"ConstraintFiltered": {"missing drivers": 1}}, None),
    ("system", 1, {"ConstraintFiltered": {"a": 1}, "DimensionExhausted": {"memory": 1}}, "memory"),
])
def test_why_a_placement_failed(kind, queued, failure, expected):
    evaluation = {"ID": "e", "JobID": "job", "Type": kind, "Status": "complete", "ModifyIndex": 5,
                  "QueuedAllocations": {"g": queued}, "FailedTGAllocs": {"g": failure}}
    lines = replay("-", stdin=json.dumps({"Events": [
        {"Topic": "Evaluation", "Payload": {"Evaluation": evaluation}}]}).encode())
    assert lines.by("placement.failed", "reason") == ({expected: 1} if expected else {})
