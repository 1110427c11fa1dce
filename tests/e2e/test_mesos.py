"""The daemon against a fake master that serves a real one's recorded bytes."""
import json
import lzma
import ssl

import pytest

from harness.allocations import allocation
from harness.daemon import run
from harness.fake_mesos import FakeMesos, split_records, subscribed
from harness.nomad import make_certificates
from harness.support import ROOT, recordings, wait_for

MESOS = recordings("mesos")


def records(path):
    return split_records((MESOS / path).read_bytes())


def snapshot(step):
    return subscribed(json.loads(next(MESOS.glob(f"{step}*/master-v1-get-state.json")).read_text())[
        "get_state"])


def recorded_reply(exchange, path, leader=None):
    reply = (MESOS / path).read_bytes()
    exchange.wfile.write(reply.replace(b":5050", b":%d" % leader.port) if leader else reply)
    return True


def test_lifecycle_through_a_redirect_refusals_a_cut_and_a_restart(master, own, start, collector,
                                                                   tmp_path, expect):
    events = records("lifecycle/subscribe.recordio")

    def first_with(*words):
        return next(i for i, each in enumerate(events) if all(word in each for word in words))

    standby, refusals = own(FakeMesos()), ["failover/http/no-leader.response"]
    standby.intercept = lambda exchange: exchange.body and (
        recorded_reply(exchange, refusals.pop()) if refusals
        else recorded_reply(exchange, "failover/http/standby-subscribe.response", master))
    master.intercept = lambda exchange: exchange.headers["Authorization"] != "Basic dGFsbHk6ZXhh" \
        "bXBsZQ==" and recorded_reply(exchange, "limits/http/auth-none-subscribe.response")
    master.snapshot = events[0]
    password = tmp_path / "password"
    password.write_text("tally:wrong")
    options = ["--mesos", f"{standby.url},{master.url}", "--mesos-auth-file", password,
               "--statsd", collector.url, "--state", tmp_path / "state"]
    daemon = start(*options, ready=False)
    daemon.wait_for_log("HTTP 401")
    password.write_text("tally:example")
    daemon.wait_until_ready()
    assert "HTTP 503" in daemon.log

    cut_at = first_with(b"nofetch")
    master.push(b"".join(events[1:cut_at]) + events[cut_at][:100])
    master.snapshot = snapshot("lifecycle/steps/07")
    master.cut()
    wait_for(lambda: collector.total("task.failed", job="crashy"), 1)
    daemon.stop()
    master.snapshot = snapshot("lifecycle/steps/16")
    start(*options)
    master.push(b"".join(events[first_with(b"TASK_LOST"):]))
    expect(collector.lifecycle,
           {"start": 20, "complete": 11, "failed": 11, "lost": 5, "restart": 3})
    assert set(collector.by("task.start", "node")) == {"node-a", "node-b"}


@pytest.mark.parametrize("ending", [None, b"<html>", b"99999999999999\n", b"3\n{]}", b""])
def test_a_new_leader_that_knows_nothing(master, start, collector, ending, expect):
    old, new = (records(f"failover/subscribe-{name}-leader.recordio")
                for name in ("1-old", "2-new"))
    master.snapshot = old[0]
    daemon = start("--mesos", master.url, "--statsd", collector.url, "--stream-timeout", "2s")
    master.push(b"".join(old[1:]))
    master.snapshot = b"".join(new)
    master.push(ending)
    expect(collector.lifecycle, {"start": 6, "complete": 2, "failed": 2})
    assert "blind" in daemon.log


def test_a_quiet_master_without_heartbeats_is_not_blind_until_it_dies(master, start, collector,
                                                                      expect):
    def state(*tasks):
        return subscribed({"get_tasks": {"tasks": tasks}})

    master.snapshot = state()
    daemon = start("--mesos", master.url, "--statsd", collector.url, "--stream-timeout", "1s",
                   "--max-catch-up", "900ms")
    wait_for(lambda: len(master.streams) >= 3)
    # No event tells of this task, as if the connection had broken unnoticed.
    master.snapshot = state({"id": "a", "name": "app", "state": "TASK_RUNNING"})
    expect(collector.lifecycle, {"start": 1}, timeout=10)
    assert "blind" not in daemon.log and collector.total("self.reconnects") == 0
    assert {line.value for line in collector.named("self.connected")[1:]} == {1}

    master.intercept = lambda exchange: exchange.body and exchange.stream(b"")
    daemon.wait_for_log("blind: cannot read Mesos", timeout=10)
    wait_for(lambda: collector.last("self.connected"), 0)


def test_counts_wait_for_the_agents_name(master, start, collector, expect):
    events = records("limits/subscribe.recordio")
    agent = next(each for each in events if b"AGENT_ADDED" in each)
    master.snapshot = events[0]
    start("--mesos", master.url, "--statsd", collector.url)
    master.push(b"".join(each for each in events[1:-1] if each != agent))
    rounds = len(collector.named("self.up"))
    wait_for(lambda: len(collector.named("self.up")) > rounds)
    master.push(agent)
    expect(lambda: collector.by("task.start", "node"), {"node-a": 6})


@pytest.mark.parametrize("way, name", [("GET_STATE", "master-v1-get-state.json"),
                                       ("/state", "master-state.json"),
                                       ("/state.json", "master-state.json")])
def test_polling_beside_nomad(master, fake, start, collector, way, name, expect):
    steps = sorted(MESOS.glob(f"limits/steps/*/{name}"))
    pages = [(MESOS / "lifecycle/steps/00-empty" / name), *steps]
    master.pages[way] = lambda: (pages.pop(0) if len(pages) > 1 else pages[0]).read_bytes()
    daemon = start("--mesos", master.url, "--nomad", fake.url, "--statsd", collector.url,
                   "--resync-interval", "100ms")
    fake.put(allocation())
    expect(lambda: [collector.lifecycle(scheduler=each) for each in ("mesos", "nomad")],
           [{"start": 3, "complete": 1, "failed": 1, "lost": 1, "restart": 1},
            {"start": 1, "complete": 1}])
    assert f"{way} is polled" in daemon.log


def test_the_password_goes_to_configured_masters_only(master, own, start):
    stranger = own(FakeMesos())
    stranger.snapshot = snapshot("limits/steps/01")
    master.intercept = lambda exchange: recorded_reply(
        exchange, "failover/http/standby-subscribe.response", stranger)
    daemon = start("--mesos", master.url, "--statsd", "none", env={"TASKTALLY_MESOS_AUTH": "a:pw"})
    assert all("Authorization" in headers for _, _, headers, _ in master.requests)
    assert [("Authorization" in headers) for _, _, headers, _ in stranger.requests] == [False]
    assert "does not get the password" in daemon.log


def test_an_echoed_password_reaches_no_log(master, start):
    master.intercept = lambda exchange: exchange.reply(401, b"passw0rd is wrong")
    daemon = start("--mesos-agent", master.url, "--mesos-agent-auth", "me:passw0rd",
                   "--statsd", "none", ready=False)
    daemon.wait_for_log("******** is wrong", times=2)
    assert "passw0rd" not in daemon.log


def test_check_over_tls(own, tmp_path):
    authority, *pair = make_certificates(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pair)
    master = own(FakeMesos(context=context))
    master.snapshot = snapshot("limits/steps/02")
    options = ["check", "--mesos", master.url, "--statsd", "none"]
    assert "certificate" in run(*options).stdout and run(*options).returncode == 1
    trusted = run(*options, "--mesos-ca-cert", authority)
    assert trusted.returncode == 0 and "streams 3 tasks on 1 agents" in trusted.stdout


def test_daemon_metrics(master, start, collector, expect):
    def poll(step):
        return json.loads(next(MESOS.glob(f"{step}*/master-metrics.json")).read_text())
    first, later, restarted = map(poll, ["lifecycle/steps/05", "lifecycle/steps/22",
                                         "limits/steps/01"])
    master.pages["/metrics/snapshot"] = first
    master.snapshot = snapshot("limits/steps/01")
    start("--mesos", master.url, "--statsd", collector.url)
    wait_for(lambda: collector.last("mesos.master.cpus_total", daemon="master"), 16)
    assert collector.total("mesos.master.tasks_failed") == 0 < first["master/tasks_failed"]
    master.pages["/metrics/snapshot"] = later
    rise = later["master/tasks_failed"] - first["master/tasks_failed"]
    expect(lambda: collector.total("mesos.master.tasks_failed"), rise)
    wait_for(lambda: collector.total("mesos.master.task_lost.source_master.reason_slave_removed"),
             2)
    master.pages["/metrics/snapshot"] = restarted
    expect(lambda: collector.total("mesos.master.tasks_failed"),
           rise + restarted["master/tasks_failed"])
    assert collector.named("mesos.master.slave_removals.all")
    assert not any("96ece014" in line.name or "services" in line.name for line in collector)

    master.pages["/metrics/snapshot"] = later | {"master/elected": 0}
    wait_for(lambda: [collector.last(f"mesos.master.{name}") for name in ("elected", "cpus_total")],
             [0, 0])
    assert collector.last("mesos.system.cpus_total") > 0


def test_every_known_key_has_its_kind(master, start, collector):
    table = lzma.decompress((ROOT / "tests/data/mesos-metric-kinds.tsv.xz").read_bytes()).decode()
    kinds = {row.split("\t")[1]: row.split("\t")[2][0] for row in table.splitlines()[1:]}
    master.pages["/metrics/snapshot"] = dict.fromkeys(kinds, 1.0)
    start("--mesos", master.url, "--statsd", collector.url, ready=False)
    wait_for(lambda: len(collector.named("mesos.master.elected")) > 1)
    sent = {line.name.removesuffix(".all"): line.kind for line in collector}
    for key, kind in kinds.items():
        folded = key.replace("<name>/<id>/", "").replace("roles/*/", "roles/").replace("//", "/")
        root, rest = folded.replace("/", ".").split(".", 1)
        root = {"slave": "agent"}.get(root, root)
        own_root = root in ("master", "agent", "registrar", "system")
        assert sent[f"mesos.{'' if own_root else 'master.'}{root}.{rest}"] == kind, key
