"""The fault matrix on real Nomad. Each case ends with the totals of the tasks' ledgers."""
import signal

from harness.daemon import run
from harness.nomad import READ_JOBS
from harness.proxy import Proxy
from harness.support import wait_for


def work(nomad, name, **job):
    """Three starts, one restart, one completion and one failure."""
    nomad.run(f"{name}-fine", **job)
    nomad.run(f"{name}-crash", "exit 1", restarts=1, **job)
    nomad.wait_for_status(f"{name}-", "complete", "failed")


def expect_ledger(nomad, collector, daemon, rounds, but=()):
    expected = {"start": 3 * rounds, "restart": rounds, "complete": rounds, "failed": rounds}
    wait_for(collector.lifecycle, expected, 90)
    daemon.wait_until_ready()
    assert daemon.stop() == 0
    collector.close()
    assert collector.lifecycle() == expected
    assert collector.by("task.start", "job") == nomad.ledger(*but)


def test_a_stream_cut_mid_frame_and_then_silent(version, start_nomad, start, collector, own):
    nomad = start_nomad(version)
    proxy = own(Proxy(nomad.api_agent.ports["http"]))
    daemon = start("--nomad", proxy.url, "--statsd", collector.url, "--stream-timeout", "3s")
    proxy.spoil_streams("cut")
    work(nomad, "cut")
    daemon.wait_for_log("is back")
    daemon.wait_until_ready()
    proxy.spoil_streams("silent")
    work(nomad, "silent")
    daemon.wait_for_log("silent for 3s")
    expect_ledger(nomad, collector, daemon, 2)


def test_a_restarted_server(version, start_nomad, start, collector):
    nomad = start_nomad(version)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url)
    work(nomad, "before")
    nomad.servers[0].kill()
    daemon.wait_for_log("blind")
    wait_for(lambda: collector.last("self.connected"), 0)
    assert daemon.get("/readyz")[0] == 503 and daemon.get("/healthz")[0] == 200
    nomad.servers[0].start()
    nomad.wait_for_leader()
    work(nomad, "after")
    expect_ledger(nomad, collector, daemon, 2)


def test_a_leader_killed_among_three(version, start_nomad, start, collector):
    nomad = start_nomad(version, servers=3)
    port = nomad.call("GET", "/v1/status/leader").split(":")[1]
    leader, *others = sorted(nomad.servers, key=lambda agent: agent.ports["rpc"] != int(port))
    daemon = start("--nomad", ",".join(agent.url for agent in (leader, *others)),
                   "--statsd", collector.url)
    work(nomad, "before")
    leader.kill()
    nomad.api_agent = others[0]
    wait_for(lambda: port not in nomad.call("GET", "/v1/status/leader"))
    work(nomad, "after")
    expect_ledger(nomad, collector, daemon, 2)


def test_stopped_and_killed_while_the_buffer_rolls_over(version, start_nomad, start, collector,
                                                        tmp_path):
    nomad = start_nomad(version, server_config="event_buffer_size = 3")
    options = ["--nomad", nomad.url, "--statsd", collector.url, "--state", tmp_path / "state"]
    daemon = start(*options)
    work(nomad, "seen")
    for number in (signal.SIGTERM, signal.SIGKILL):
        wait_for(lambda: collector.total("task.start"), nomad.ledger().total())
        wait_for(lambda: collector.total("task.failed") + collector.total("task.complete"),
                 len(nomad.allocations()))
        daemon.stop(number)
        work(nomad, number.name.lower())
        daemon = start(*options)
    expect_ledger(nomad, collector, daemon, 3)


def test_a_late_namespace(version, start_nomad, start, collector):
    nomad = start_nomad(version)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url)
    nomad.add_namespace("late")
    work(nomad, "first", Namespace="late")
    wait_for(lambda: collector.total("task.failed", namespace="late"), 1)
    work(nomad, "second", Namespace="late")
    expect_ledger(nomad, collector, daemon, 2)
    assert collector.total("self.drift") > 0 if version == "1.11.3" else "missed" not in daemon.log


def test_a_token_revoked_and_replaced(version, start_nomad, start, collector, tmp_path):
    nomad = start_nomad(version, acl=True)
    first, second = (nomad.new_token(READ_JOBS % "*") for _ in range(2))
    token_file = tmp_path / "token"
    token_file.write_text(first["SecretID"] + "\n")
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--token-file", token_file,
                   "--state", tmp_path / "state")
    work(nomad, "before")
    nomad.call("DELETE", f"/v1/acl/token/{first['AccessorID']}")
    daemon.wait_for_log("blind")
    work(nomad, "meanwhile")
    token_file.write_text(second["SecretID"])
    expect_ledger(nomad, collector, daemon, 2)
    assert "datacenter" not in collector.named("task.failed", job="before-crash")[0].tags
    written = daemon.log + (tmp_path / "state").read_text("latin-1")
    assert first["SecretID"] not in written and second["SecretID"] not in written


def test_a_token_for_one_namespace(version, start_nomad, start, collector, tmp_path):
    nomad = start_nomad(version, acl=True)
    nomad.add_namespace("other")
    token_file = tmp_path / "token"
    token_file.write_text(nomad.new_token(READ_JOBS % "*")["SecretID"])
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--token-file", token_file,
                   "--resync-interval", "1s")
    work(nomad, "wide", Namespace="other")
    wait_for(lambda: collector.total("task.failed") + collector.total("task.complete"), 2)
    token_file.write_text(nomad.new_token(READ_JOBS % "default")["SecretID"])
    daemon.wait_for_log("blind in namespace other")
    wait_for(lambda: collector.last("self.hidden_namespaces"), 1)
    work(nomad, "narrow")
    work(nomad, "hidden", Namespace="other")
    wait_for(lambda: collector.total("task.failed", namespace="default"), 1)
    token_file.write_text(nomad.token)
    expect_ledger(nomad, collector, daemon, 3)


def test_mutual_tls(version, start_nomad, start, collector):
    nomad = start_nomad(version, tls=True)
    env = dict(zip(["NOMAD_CACERT", "NOMAD_CLIENT_CERT", "NOMAD_CLIENT_KEY"], nomad.tls),
               NOMAD_ADDR=nomad.url, NOMAD_TLS_SERVER_NAME="server.global.nomad")
    daemon = start("--statsd", collector.url, env=env)
    work(nomad, "secure")
    expect_ledger(nomad, collector, daemon, 1)
    assert run("check", "--statsd", "none", env=env).returncode == 0
    for wrong in ({"NOMAD_CACERT": ""}, {"NOMAD_TLS_SERVER_NAME": "x"}, {"NOMAD_CLIENT_CERT": ""}):
        checked = run("check", "--statsd", "none", env=env | wrong)
        assert checked.returncode == 1 and "FAIL  TLS" in checked.stdout, checked.stdout


def test_a_restored_snapshot(version, start_nomad, start, collector):
    nomad = start_nomad(version)
    daemon = start("--nomad", nomad.url, "--statsd", collector.url)
    work(nomad, "kept")
    snapshot = nomad.call("GET", "/v1/operator/snapshot", raw=True)
    work(nomad, "undone")
    nomad.call("PUT", "/v1/operator/snapshot", snapshot, raw=True)
    daemon.wait_for_log("new silent baseline")
    daemon.wait_for_log("in sync", times=2)
    work(nomad, "after")
    expect_ledger(nomad, collector, daemon, 3)


def test_another_cluster(start_nomad, start, collector, tmp_path):
    first, second = start_nomad("1.11.3"), start_nomad("1.6.3")
    options = ["--statsd", collector.url, "--state", tmp_path / "state"]
    first.run("only", "exec sleep 600")
    first.wait_for_status("only", "running")
    start("--nomad", first.url, *options).stop()
    work(second, "old")
    work(second, "older")
    daemon = start("--nomad", second.url, *options)
    assert "another Nomad cluster" in daemon.log
    work(second, "new")
    expect_ledger(second, collector, daemon, 1,
                  but=["old-fine", "old-crash", "older-fine", "older-crash"])


def test_a_broker_that_is_off(version, start_nomad, start, collector):
    nomad = start_nomad(version, server_config="enable_event_broker = false")
    # Nomad 1.11 may leave the stream that it refuses open, and silent, for a minute.
    daemon = start("--nomad", nomad.url, "--statsd", collector.url, "--stream-timeout", "3s")
    work(nomad, "polled")
    daemon.wait_for_log("the list is polled instead")
    wait_for(lambda: (collector.last("self.connected"), collector.last("self.streaming")), (1, 0))
    expect_ledger(nomad, collector, daemon, 1)
    assert daemon.log.count("the list is polled instead") == 1


def test_check_prints_a_policy_that_works(start_nomad, collector):
    nomad = start_nomad("1.11.3", acl=True)
    options = ["check", "--nomad", nomad.url, "--statsd", collector.url, "--ha"]
    weak = nomad.new_token('agent { policy = "read" }')["SecretID"]
    refused = run(*options, env={"NOMAD_TOKEN": weak})
    assert refused.returncode == 1 and weak not in refused.stdout
    assert all(f"FAIL  {part}" in refused.stdout for part in ("stream", "list", "lock"))
    policy = refused.stdout[refused.stdout.index("# Save as"):]
    mended = run(*options, env={"NOMAD_TOKEN": nomad.new_token(policy)["SecretID"]})
    assert {line[:4] for line in mended.stdout.splitlines()} == {"ok  "}, mended.stdout
    assert mended.returncode == 0 and not collector and not nomad.call("GET", "/v1/vars")
