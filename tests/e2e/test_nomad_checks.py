"""Whether Nomad's allocations serve: its own checks, those in Consul, and deployments' verdicts."""
import json
import time
from collections import Counter

import pytest

from harness.allocations import allocation
from harness.consul import NOMAD_VERSION, Checked, Consul
from harness.daemon import run
from harness.fake_http import FakeServer
from harness.support import wait_for

HOUR = 3600 * 10**9
# It stands for a check that only a leader passes.
IGNORED = {"Name": "leads", "Path": "/leads", "OnUpdate": "ignore"}


def services(provider):
    return [{"Provider": provider, "Checks": [{"Name": "up"}]}]


def add_old_copies(fake, job, count, provider="nomad", kind="service", **members):
    fake.add_job(job, count, kind, Services=services(provider) if provider else None)
    copies = [allocation(job, "running", CreateTime=time.time_ns() - HOUR, **members)
              for _ in range(count)]
    fake.put(*copies)
    fake.checks |= {copy["ID"]: "success" for copy in copies}
    return [copy["ID"] for copy in copies]


def healthy(daemon, job):
    lines = daemon.get("/metrics")[1].splitlines()
    return [float(line.split()[-1]) for line in lines
            if line.startswith("tasktally_group_healthy") and f'="{job}"' in line]


def unseen(daemon):
    health = json.loads(daemon.get("/api/v1/status")[1])["health"]
    return health["state"], health["unseen"]


def look(*args, **options):
    status = json.loads(run("status", "--format", "json", *args, **options).stdout)
    return [problem["kind"] for problem in status["problems"]], status["health"]["unseen"]


def asked(fake):
    return Counter(route.split("/")[-2] for route, *_ in fake.requests if route.endswith("/checks"))


@pytest.fixture
def start(start, collector):
    return lambda *args, **options: start("--statsd", collector.url, *args, **options)


@pytest.fixture
def checked(own):
    server = own(Checked())
    server.failing.add("leads")
    return server


def test_real_nomads_own_checks_are_followed(start_nomad, version, checked, start):
    nomad = start_nomad(version, acl=True)
    nomad.run("web", "exec sleep 600", "service", count=2,
              group=checked.group("web", "nomad", IGNORED))
    nomad.run("edge", "exec sleep 600", "system", group=checked.group("edge", "nomad"))
    token = nomad.new_token('namespace "*" { capabilities = ["read-job", "list-jobs"] }')
    access = ("--nomad", nomad.url, "--token", token["SecretID"])
    daemon = start(*access)
    wait_for(lambda: healthy(daemon, "web") + healthy(daemon, "edge"), [2, 1])
    checked.failing.add("web")
    wait_for(lambda: healthy(daemon, "web") + healthy(daemon, "edge"), [0, 1])
    assert "allocations: 3" in run("check", *access).stdout.split("Nomad's own are read")[1]
    checked.failing.remove("web")
    wait_for(lambda: healthy(daemon, "web"), [2])


def test_checks_in_real_consul_are_followed(start_nomad, own, checked, start, tmp_path):
    consul = own(Consul(acl=True))
    nomad = start_nomad(NOMAD_VERSION, client_config=consul.nomad_config)
    nomad.run("web", "exec sleep 600", "service", count=2,
              group=checked.group("web", "consul", IGNORED))
    token = tmp_path / "token"
    token.write_text(consul.new_token(
        'service_prefix "" { policy = "read" }\nnode_prefix "" { policy = "read" }'))
    daemon = start("--nomad", nomad.url, "--consul-token-file", token, env={
        "CONSUL_HTTP_ADDR": f"127.0.0.1:{consul.ports['https']}", "CONSUL_HTTP_SSL": "true",
        **dict(zip(("CONSUL_CACERT", "CONSUL_CLIENT_CERT", "CONSUL_CLIENT_KEY"), consul.tls))})
    wait_for(lambda: healthy(daemon, "web"), [2])
    checked.failing.add("web")
    wait_for(lambda: healthy(daemon, "web"), [0])
    assert unseen(daemon) == ("ok", [])
    assert json.loads(run("status", "--format", "json", "--nomad", nomad.url).stdout)[
        "health"]["unseen"] == ["consul"]
    consul.process.kill()
    wait_for(lambda: unseen(daemon), ("partial", ["consul"]))
    assert healthy(daemon, "web") == [0]


def test_only_running_copies_with_checks_are_polled_and_the_troubled_first(fake, start):
    sick, *sound = add_old_copies(fake, "web", 200)
    fake.checks[sick] = "failure"
    fake.allocations[sick]["DeploymentStatus"] = {"Healthy": False}
    spared = add_old_copies(fake, "plain", 1, None) + add_old_copies(fake, "there", 1, "consul") \
        + add_old_copies(fake, "leaving", 1, DesiredStatus="stop")
    began = time.monotonic()
    start("--nomad", fake.url, "--check-rate", 20)
    wait_for(lambda: asked(fake)[sick] >= 3)
    counts = asked(fake)
    assert counts.total() <= 20 * (time.monotonic() - began) + 1
    assert max(counts[each] for each in sound) == 1 and not counts.keys() & spared


@pytest.mark.parametrize("shared", ["JobID", "NodeID"])
def test_each_group_and_node_is_sampled_and_then_the_peers_of_a_failure(fake, start, shared):
    """Thirty groups on one node, or one group on thirty nodes, with six copies each."""
    jobs = [f"web{i}" for i in range(30)] if shared == "JobID" else ["web"]
    for job in jobs:
        fake.add_job(job, 180 // len(jobs), "service", Services=services("nomad"))
    copies = [allocation(jobs[i // 6 % len(jobs)], "running", CreateTime=time.time_ns() - HOUR,
                         node=f"n{i // 6 if shared == 'NodeID' else 0}") for i in range(180)]
    fake.put(*copies)
    sick = {copy["ID"] for copy in copies[90:96]}
    fake.checks |= {copy["ID"]: "failure" if copy["ID"] in sick else "success" for copy in copies}
    # The rest after a refusal lets all jobs be read, so that every copy competes from the start.
    fake.intercept = lambda ask: (ask.route.endswith("/checks") and asked(fake).total() <= 1
                                  and ask.reply(429, b""))
    start("--nomad", fake.url, "--check-rate", 40)
    wait_for(lambda: len(asked(fake)) >= 60)
    order = list(asked(fake))[:60]
    assert len({fake.allocations[each][shared] for each in order}) == 30
    assert sick <= set(order)


@pytest.mark.parametrize("status, body", [(500, b""), (403, b""), (200, b'{"a":{}}')])
def test_what_is_known_stands_without_an_answer(fake, start, status, body):
    first, _ = add_old_copies(fake, "web", 2)
    fake.checks[first] = "failure"
    daemon = start("--nomad", fake.url)
    wait_for(lambda: (healthy(daemon, "web"), len(asked(fake))), ([1], 2))
    fake.intercept = lambda ask: ask.route.endswith("/checks") and ask.reply(status, body)
    fake.checks[first] = "success"
    wait_for(lambda: unseen(daemon), ("partial", ["checks"]))
    assert healthy(daemon, "web") == [1]
    assert "cannot be read for 2 of 2" in run("check", "--nomad", fake.url).stdout
    fake.intercept = None
    wait_for(lambda: (healthy(daemon, "web"), unseen(daemon)), ([2], ("ok", [])))


@pytest.mark.parametrize("kind", ["service", "system"])
def test_one_look_sees_failing_checks(fake, kind):
    fake.checks |= dict.fromkeys(add_old_copies(fake, "web", 2, kind=kind), "failure")
    assert look("--nomad", fake.url) == (["unhealthy"], [])


def test_checks_that_were_already_failing_did_not_begin_together(fake):
    for job in "abc":
        fake.checks |= dict.fromkeys(add_old_copies(fake, job, 1, node=job), "failure")
    assert look("--nomad", fake.url) == (["unhealthy"] * 3, [])


def test_one_look_keeps_to_a_budget_and_says_so(fake):
    add_old_copies(fake, "web", 70)
    assert look("--nomad", fake.url, "--check-rate", 1) == ([], ["checks"])
    assert asked(fake).total() == 60


def test_checks_that_pass_outrank_an_old_verdict(fake):
    add_old_copies(fake, "web", 1, DeploymentStatus={"Healthy": False})
    assert look("--nomad", fake.url) == ([], [])


@pytest.fixture
def listing(own):
    """A stand-in for Consul, which always gives its `checks`."""
    server = own(FakeServer())
    server.checks = []
    server.intercept = lambda ask: ask.reply(200, json.dumps(server.checks).encode())
    return server


@pytest.mark.parametrize("check, expected", [
    ({"Status": "critical"}, (["unhealthy"], [])),
    ({"Status": "warning"}, ([], [])),
    ({"Status": "critical", "CheckID": "_service_maintenance:x"}, ([], [])),
    ({"Status": "critical", "ServiceID": "another"}, ([], ["consul"])),
    ({}, ([], ["consul"]))])
def test_what_consuls_answer_means(fake, listing, check, expected):
    [copy] = add_old_copies(fake, "web", 1, "consul")
    listing.checks = [{"ServiceID": f"_nomad-task-{copy}-group-g-web-http"} | check]
    assert look("--nomad", fake.url, env={
        "NOMAD_TOKEN": "for-nomad", "CONSUL_HTTP_TOKEN": "for-consul",
        "CONSUL_HTTP_ADDR": listing.url}) == expected
    assert "for-consul" in str(listing.requests) and "for-nomad" not in str(listing.requests)
    assert "for-nomad" in str(fake.requests) and "for-consul" not in str(fake.requests)


def test_checks_in_a_consul_that_was_not_named_are_owned_up_to(fake):
    add_old_copies(fake, "web", 1, "consul")
    for command in ("status", "check"):
        assert "in Consul cannot be seen without --consul" in " ".join(
            run(command, "--nomad", fake.url).stdout.split())


def test_a_job_that_cannot_be_read_holds_up_no_other(fake, start):
    add_old_copies(fake, "a", 1)
    add_old_copies(fake, "b", 1)
    fake.intercept = lambda ask: ask.route == "/v1/job/a" and ask.reply(500)
    daemon = start("--nomad", fake.url, "--resync-interval", "1h")
    wait_for(lambda: healthy(daemon, "b"), [1], timeout=10)
    assert "cannot read the job a" in daemon.log
    fake.intercept = None
    wait_for(lambda: healthy(daemon, "a"), [1])


def test_a_deployment_that_was_stuck_before_the_start_shows_its_copies(fake, start):
    """The allocations are listed before the deployments, and nothing changes afterwards."""
    add_old_copies(fake, "web", 2, "consul")
    fake.deployments = [{"ID": "d", "Namespace": "default", "JobID": "web", "Status": "running",
                         "CreateIndex": fake.index, "ModifyIndex": fake.index}]
    daemon = start("--nomad", fake.url, "--resync-interval", "1s")
    wait_for(lambda: [problem["kind"] for problem in json.loads(
        daemon.get("/api/v1/status")[1])["problems"]], ["unhealthy"], 15)
