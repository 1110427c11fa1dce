"""job.missed_runs and job.failed_runs, on a real Nomad and from saved files."""
import json
from datetime import datetime, timedelta, timezone

import pytest

from harness.allocations import allocation, frame, save_list
from harness.daemon import replay, run
from harness.support import wait_for

HOUR = 3600 * 10**9
START = 500_000 * HOUR
OFTEN = "*/4 * * * * * *"
NOWHERE = [{"LTarget": "${attr.kernel.name}", "Operand": "=", "RTarget": "plan9"}]


def periodic(cron, **more):
    return {"Enabled": True, "SpecType": "cron", "Spec": cron, **more}


def counts(lines, job):
    return lines.last("job.missed_runs", job=job), lines.last("job.failed_runs", job=job)


def test_crons_in_trouble_rise_and_the_others_stay_at_zero(version, start_nomad, start, collector,
                                                           tmp_path):
    nomad = start_nomad(version)
    mended = tmp_path / "mended"
    # These come from the list, and must be read. The rest come on the stream.
    nomad.run("fails", f"test -e {mended}", Periodic=periodic(OFTEN, TimeZone="Asia/Kathmandu"))
    nomad.run("weekly", Periodic=periodic("@weekly", TimeZone="America/New_York"))
    nomad.run("disabled", Periodic=periodic(OFTEN, Enabled=False))
    nomad.run("undispatched", ParameterizedJob={"Payload": "optional"})
    start("--nomad", nomad.url, "--statsd", collector.url)
    wait = f"until test -e {mended}; do sleep 1; done"
    nomad.run("hangs", wait, Periodic=periodic(OFTEN))
    nomad.run("hangs-alone", wait, Periodic=periodic(OFTEN, ProhibitOverlap=True))
    nomad.run("unplaced", Periodic=periodic("", Specs=["@yearly", OFTEN]), Constraints=NOWHERE)
    nomad.run("stopped", "false", Periodic=periodic("0 0 29 2 *"))
    nomad.call("POST", "/v1/job/stopped/periodic/force")
    nomad.run("sound", Periodic=periodic("*/10 * * * * * *"))

    ailing = ["fails", "hangs", "hangs-alone", "unplaced"]
    wait_for(lambda: [job for job in ailing if (counts(collector, job)[0] or 0) < 3], [], 90)
    wait_for(lambda: counts(collector, "fails")[1] >= 3)
    assert [counts(collector, job)[1] for job in ailing[1:]] == [0, 0, 0]
    wait_for(lambda: counts(collector, "stopped"), (0, 1))
    nomad.stop_job("stopped")
    wait_for(lambda: counts(collector, "stopped"), (0, 0))
    mended.touch()
    for job in ailing[:3]:
        wait_for(lambda: counts(collector, job), (0, 0))
    for job in ("weekly", "disabled", "sound"):
        assert counts(collector, job) == (0, 0)
        assert collector.total("job.missed_runs", job=job) == 0
    assert counts(collector, "undispatched") == (None, 0)


def test_the_counts_outlive_the_runs_and_a_restart(version, start_nomad, start, collector, state):
    nomad = start_nomad(version)
    # Two launches, and then no more until next year.
    soon = datetime.now(timezone.utc) + timedelta(seconds=3)
    times = [soon, soon + timedelta(seconds=3)]
    nomad.run("cron", "false", Periodic=periodic("", Specs=[
        f"{at.second} {at.minute} {at.hour} {at.day} {at.month} * *" for at in times]))
    nomad.run("dispatched", "false", ParameterizedJob={"Payload": "optional"})
    for _ in range(3):
        nomad.call("POST", "/v1/job/dispatched/dispatch", {})
    nomad.wait_for_status("", *["failed"] * 5)

    def look():
        collector.clear()
        daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--state", state,
                       "--resync-interval", "10s")
        wait_for(lambda: len(collector.named("job.missed_runs")) > 2)
        check()
        return daemon

    def check():
        assert [counts(collector, "cron"), counts(collector, "dispatched")] == [(2, 2), (None, 3)]

    look().stop()
    daemon = look()
    wait_for(lambda: nomad.call("PUT", "/v1/system/gc") or collector.total("task.destroy"), 5)
    daemon.stop()
    check()
    look()


def test_the_misses_stand_still_while_nomad_is_out_of_view(start_nomad, start, collector):
    nomad = start_nomad("1.11.3")
    nomad.run("cron", Periodic=periodic("* * * * * * *", ProhibitOverlap=True), Constraints=NOWHERE)
    start("--nomad", nomad.url, "--statsd", collector.url)
    wait_for(lambda: counts(collector, "cron")[0])
    nomad.servers[0].kill()
    wait_for(lambda: collector.last("self.connected") == 0)
    collector.clear()
    wait_for(lambda: len(collector.named("job.missed_runs")) > 8)
    values = {line.value for line in collector.named("job.missed_runs")}
    assert len(values) == 1 and values != {0}


def job(cron="@hourly", submitted=START, **more):
    return {"ID": "cron", "Type": "batch", "Namespace": "default", "SubmitTime": submitted,
            "ModifyIndex": 2, "JobModifyIndex": 2, "TaskGroups": [{"Name": "g", "Count": 1}],
            "Periodic": periodic(cron, **more)}


def job_event(record, kind="JobRegistered"):
    event = {"Topic": "Job", "Type": kind, "Payload": {"Job": record}}
    return json.dumps({"Index": record["ModifyIndex"], "Events": [event]}).encode() + b"\n"


def launched(hour, status, late=0, **members):
    at = START + hour * HOUR
    return allocation(f"cron/periodic-{at // 10**9}", status, CreateTime=at + late + 10**6,
                      CreateIndex=10 + hour, ModifyIndex=10 + hour, **members)


def bystander(hours):
    """A replay's present is the latest time in its input."""
    return allocation(CreateTime=START + int(hours * HOUR), CreateIndex=999, ModifyIndex=999)


@pytest.mark.parametrize("kind, missed", [("JobRegistered", 5), ("EvaluationUpdated", 0)])
def test_a_replay_knows_the_time_since_a_submission_that_it_saw(kind, missed):
    lines = replay("-", stdin=job_event(job(), kind) + frame(bystander(5.5)))
    assert counts(lines, "cron") == (missed, 0)


def test_a_replay_of_a_job_and_a_list(tmp_path):
    (tmp_path / "job.json").write_text(json.dumps({"Job": job()}))  # as `nomad job inspect` does
    listed = [launched(90, "complete"), launched(91, "failed"), launched(92, "failed"),
              launched(93, "failed", FollowupEvalID="soon"), bystander(93.5)]
    lines = replay(tmp_path / "job.json", save_list(tmp_path / "list.json", listed))
    assert counts(lines, "cron") == (2, 2)
    lines = replay(tmp_path / "job.json", save_list(tmp_path / "list.json", listed[-1:]))
    assert counts(lines, "cron") == (0, 0)


@pytest.mark.parametrize("listed", [False, True])
def test_a_run_that_was_replaced_after_a_loss_is_a_success(listed, tmp_path):
    lost = launched(1, "running", ID="a1") | {"ClientStatus": "lost", "DesiredStatus": "stop"}
    heir = launched(1, "complete", late=HOUR // 2, ID="a2")
    (tmp_path / "job.json").write_text(json.dumps(job()))
    path = tmp_path / "allocations"
    if listed:
        save_list(path, [heir, lost | {"NextAllocation": "a2"}])
    else:
        path.write_bytes(frame(lost) + frame(heir | {"PreviousAllocation": "a1"}))
    lines = replay(tmp_path / "job.json", path)
    assert (lines.last("job.last_success_age", job="cron"), counts(lines, "cron")) == (0, (0, 0))


@pytest.mark.parametrize("record, why", [
    (job(TimeZone="Mars/Olympus"), 'the time zone "Mars/Olympus" is not in this machine\'s tzdata'),
    (job("every day"), 'cannot read the cron expression "every day"')])
def test_a_schedule_that_cannot_be_read_is_logged_once_and_not_guessed(record, why):
    done = run("replay", "--statsd", "-", "-",
               stdin=job_event(record) * 2 + frame(launched(1, "failed")))
    assert done.stderr.count(f"job cron in namespace default gets no job.missed_runs: {why}") == 1
    assert "job.missed_runs" not in done.stdout and "job.failed_runs:1|" in done.stdout
