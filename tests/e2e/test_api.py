"""The routes under /api: what they show, and what they keep to themselves."""
import json
import time
import urllib.request

import pytest

from harness.allocations import GIVEN_UP, RESTARTING, STARTED, allocation, exited
from harness.support import wait_for

SECRET = {"Type": "Driver Failure", "DisplayMessage": "the password hunter2 is wrong"}
HOUR = 3600 * 10**9


@pytest.fixture
def watch(fake, start):
    def started(*args):
        daemon = start("--nomad", fake.url, "--statsd", "none", *args)
        wait_for(lambda: status(daemon)["health"]["state"], "ok")
        return daemon
    return started


def get(daemon, path):
    code, body = daemon.get(path)
    assert code == 200, body
    return json.loads(body)


def status(daemon, query=""):
    return get(daemon, f"/api/v1/status{query}")


def failures(daemon, query="", member="job"):
    return [each.get(member) for each in get(daemon, f"/api/v1/failures?{query}")["failures"]]


def test_failures_are_the_lines_of_the_transition_log_that_went_wrong(fake, watch, tmp_path):
    daemon = watch("--transitions", tmp_path / "lines", "--serve-messages")
    asked = [STARTED, {"Type": "Restart Signaled", "Message": "User"}, exited(130, 2), RESTARTING]
    fake.put(allocation("asked", "pending", asked), allocation("fine"))
    for job, events in (("again", [STARTED, exited(1), RESTARTING]), ("over", [SECRET, GIVEN_UP])):
        time.sleep(0.02)
        fake.put(allocation(job, "failed" if job == "over" else "pending", events))
    time.sleep(0.02)
    fake.put(allocation("gone", "running") | {"ClientStatus": "lost"})
    wait_for(lambda: failures(daemon), ["gone", "over", "again"])
    daemon_said = get(daemon, "/api/v1/failures")["failures"]
    daemon.stop()
    lines = [json.loads(line) for line in (tmp_path / "lines").read_text().splitlines()]
    assert all(each in lines for each in daemon_said)


def test_filters(fake, watch):
    now = time.time_ns()
    fake.nodes.append({"ID": "id-n2", "Name": "n2", "Datacenter": "west", "Status": "ready"})
    fake.put(allocation("Old Job", "failed", CreateTime=now - 2 * HOUR),
             allocation("web", "failed", node="n2", CreateTime=now - 10**9),
             allocation("web", "failed", [SECRET, GIVEN_UP], Namespace="shop"))
    daemon = watch()
    hour_ago = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
    for query, reasons in {
            "": ["driver", "exit", "exit"], "job=&node=&limit=": ["driver", "exit", "exit"],
            "limit=1": ["driver"], "limit=0": [], "namespace=shop": ["driver"],
            "job=web&namespace=default": ["exit"], "job=Old+Job": ["exit"], "job=old_job": ["exit"],
            "node=n2": ["exit"], "node=id-n1": ["driver", "exit"], "reason=driver": ["driver"],
            "domain_value=west": ["exit"], f"since={hour_ago}": ["driver", "exit"],
            f"until={hour_ago}": ["exit"], "job=none": []}.items():
        assert failures(daemon, query, "reason") == reasons, query
    whole = status(daemon)
    assert {reason: sum(counts) for reason, counts in whole["history"]["reasons"].items()} == {
        "driver": 1, "exit": 1}
    assert {(whole["jobs"][cell["job"]]["namespace"], whole["columns"][cell["column"]]["node"])
            for cell in whole["cells"]} == {("default", "n2"), ("shop", "n1")}


@pytest.mark.parametrize("path, cause", [
    ("failures?limit=-1", "whole number"), ("failures?limit=ten", "whole number"),
    ("failures?jbo=web", '"jbo" is unknown'), ("failures?job=a&job=b", "twice"),
    ("failures?since=today", "RFC 3339"), ("failures?reason=bad", "should be a reason"),
    ("failures?job", "KEY=VALUE"), ("failures?job=a%00", "NUL"), ("status?limit=1", "unknown"),
    ("failures?cursor=1", "earlier answer"), ("search?job=web", "takes q"),
    ("status?%1b=1", '"%1b" is unknown')])
def test_a_bad_query_is_told_why(watch, path, cause):
    code, body = watch().get(f"/api/v1/{path}")
    assert code == 400 and cause in body


@pytest.mark.parametrize("flags, shown", [([], False), (["--events"], False),
                                          (["--serve-messages"], True)])
def test_messages_are_served_only_when_asked_for(fake, watch, flags, shown):
    fake.put(allocation("web", "pending", [SECRET, RESTARTING] * 3))
    daemon = watch(*flags)
    for path in ("status", "status?job=web", "failures"):
        body = daemon.get(f"/api/v1/{path}")[1]
        assert "driver" in body and ("hunter2" in body) == shown


@pytest.mark.parametrize("flags", ["--deny-job hid*", "--allow-job web", "--deny-namespace vault",
                                   "--allow-namespace default"])
def test_what_is_not_sent_is_not_shown(fake, watch, flags):
    hidden = fake.put(
        allocation("hidden", "pending", [SECRET, RESTARTING] * 3, "n2", Namespace="vault"),
        allocation("hidden", "running", Namespace="vault", node="n1"), allocation("web", "running"))
    lost = fake.put(list(fake.allocations.values())[1] | {"ClientStatus": "lost"})
    fake.nodes[0]["Status"] = "down"
    daemon = watch(*flags.split())
    assert [each["kind"] for each in status(daemon)["problems"]] == ["node_down"]
    for path in ("status", "status?job=hidden", "status?namespace=vault", "failures"):
        body = daemon.get(f"/api/v1/{path}")[1]
        assert not any(text in body for text in ("hidden", "vault", hidden["ID"], lost["ID"]))


def test_a_job_that_fails_everywhere_is_no_example_of_a_bad_node(fake, watch):
    nodes = [f"n{n}" for n in range(12)]
    fake.nodes = [{"ID": f"id-{name}", "Name": name, "Status": "ready"} for name in nodes]
    fake.put(*(allocation(f"fine-{n}", "failed" if name == "n1" else "running", node=name)
               for n in range(6) for name in nodes))
    time.sleep(0.02)
    fake.put(*(allocation("broken", "failed", node=name) for name in nodes))
    daemon = watch()
    [problem] = status(daemon)["problems"]
    assert (problem["kind"], problem["node"]) == ("bad_node", "n1")
    assert fake.allocations[problem["alloc_id"]]["JobID"] in problem["summary"]
    assert problem["since"] <= failures(daemon, "node=n1", "time")[-1]
    assert "such as fine-" in problem["summary"]


def test_the_newest_failures_are_kept_whatever_their_order(fake, watch):
    now = time.time_ns()
    fake.put(*(allocation(f"job-{age}", "failed", CreateTime=now - age * 10**9)
               for age in (n * 37 % 101 for n in range(101))))
    daemon = watch("--keep-failures", "20", "--history", "0")
    assert failures(daemon, "limit=99999999999999999999")[:20] == [f"job-{n}" for n in range(20)]
    answer = get(daemon, "/api/v1/failures")
    assert len(answer["failures"]) < 100 and (answer["total"], answer["thinned"]) == (101, True)
    assert status(daemon)["totals"]["failures"] == 101


def test_of_a_large_cluster_those_that_matter_are_listed(fake, watch):
    fake.nodes = [{"ID": f"id-n{n}", "Name": f"n{n}", "Status": "down" if n == 4321 else "ready"}
                  for n in range(5000)]
    fake.put(*(allocation(f"job-{n}", "running", node=f"n{n}") for n in range(300)),
             allocation("zebra", "failed", node="n4999"))
    whole = status(watch())
    assert [len(whole["jobs"]), len(whole["nodes"]), whole["totals"]["nodes"]] == [100, 100, 5000]
    assert [each["node"] for each in whole["nodes"][:3]] == ["n4321", "n4999", "n0"]
    assert whole["jobs"][0]["job"] == "zebra"


def test_it_says_when_it_is_blind_and_when_its_past_is_missing(fake, watch, state):
    fake.put(allocation("web", "failed"))
    daemon = watch("--state", state)
    assert "failures_since" not in status(daemon)["health"]
    daemon.stop()
    daemon = watch("--state", state)
    assert "failures_since" not in status(daemon)["health"]
    daemon.stop()
    daemon = watch("--state", state, "--history", "0")
    assert "failures_since" in status(daemon)["health"]
    fake.intercept = lambda exchange: exchange.reply(500)
    wait_for(lambda: status(daemon)["health"]["state"], "blind")


@pytest.mark.parametrize("flags, url", [
    ([], "{}/ui/allocations/"),
    (["--nomad-ui", "https://me:secret@ui.example/x/"], "https://ui.example/x/ui/allocations/")])
def test_links_carry_no_password(fake, watch, flags, url):
    [nomad] = status(watch(*flags))["health"]["schedulers"]
    assert nomad["alloc_url"] == url.format(fake.url)


def test_a_browser_may_run_nothing_from_a_reply(watch):
    with urllib.request.urlopen(f"http://127.0.0.1:{watch().port}/api/v1/status") as reply:
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; ")
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
