"""The `history` command, and `status` on one node, as someone at a terminal meets them."""
import json
import re
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness.allocations import RESTARTING, STARTED, allocation, exited
from harness.bad_deploy import entries, of_type, open_problems, told
from harness.clusters import NomadCluster
from harness.daemon import run
from harness.support import free_port, wait_for
from harness.wall_clock import WallClock

LOOP = [STARTED, exited(3), RESTARTING] * 3
HOSTILE = "it's \x1b[2J\u202e$(touch x)"


def flat(text):
    return " ".join(text.split())


def address(daemon):
    return ["--from", f"127.0.0.1:{daemon.port}"]


@pytest.fixture
def watch(fake, start, state):
    return lambda: start("--nomad", fake.url, "--statsd", "none", "--state", state)


@pytest.fixture
def looping(fake, watch):
    """A daemon whose history has one open problem."""
    daemon = watch()
    fake.put(allocation("web", "pending", LOOP, node="n1"),
             allocation("calm", "running", node="n2"))
    wait_for(lambda: of_type(entries(*address(daemon)), "problem"))
    return daemon


def test_the_file_tells_what_the_daemon_tells(looping, state):
    for question in [], ["web"], ["default/web"], ["--node", "n1"], ["-n", "default"]:
        asked, read = (told("history", *source, *question).split("\n", 1)[1]
                       for source in (address(looping), ["--state", state]))
        assert asked == read
        assert re.search(r"crash_loop with no end yet .* on n1 \(exit code 3\)", flat(read)), read
    assert "1 problem, 0 changes and 3 failures." in flat(told("history", "--state", state))
    for question in ["calm"], ["--node", "n2"], ["-n", "shop"], ["--until", "3h"]:
        for source in address(looping), ["--state", state]:
            assert entries(*source, *question) == []


def test_an_empty_answer_says_why(looping, state):
    for source in address(looping), ["--state", state]:
        assert 'nothing under the name "wbe"' in told("history", *source, "wbe")
        assert 'nothing under the name "n9"' in told("history", *source, "--node", "n9")
        assert "reaches back only to" in told("history", *source, "--since", "9h", "--until", "8h")
        assert "reaches back" not in told("history", *source)


def test_it_finds_the_file_of_the_daemon_with_the_same_options(fake, start, collector, tmp_path):
    home = {"XDG_STATE_HOME": str(tmp_path / "home")}
    options = ["--nomad", fake.url, "--statsd", collector.url]
    fake.put(allocation("web", "pending", LOOP), allocation("api", "pending", LOOP))
    daemons = {job: start(*options, "--allow-job", job, env=home) for job in ("web", "api")}
    for job, daemon in daemons.items():
        wait_for(lambda: of_type(entries(*address(daemon)), "problem"))
    daemons["web"].stop()
    for job, daemon in daemons.items():
        found = entries(*options, "--allow-job", job, "--listen", daemon.port, **home)
        assert [each["job"] for each in of_type(found, "problem")] == [job]
    other = run("history", "--nomad", f"http://127.0.0.1:{free_port()}", "--statsd", "none",
                env=home)
    assert (other.returncode, other.stdout) == (1, "") and "no daemon with these" in other.stderr


def test_a_time_of_day_is_local_and_the_latest_such(looping):
    now = datetime.now(timezone(timedelta(hours=5, minutes=30))).replace(second=0)

    def span(*hours):
        clocks = [f"{now + timedelta(hours=each):%H:%M}" for each in hours]
        text = told("history", *address(looping), "--since", clocks[0], "--until", clocks[1],
                    TZ="IST-5:30")
        return re.match("From (.*) to (.*) IST:", text).groups()

    for given, meant in [((-2, -1), (-2, -1)), ((1, 2), (-23, -22)), ((-1, 1), (-1, 1))]:
        assert span(*given) == tuple(f"{now + timedelta(hours=each):%F %T}" for each in meant)
    for since in "1h", "1h ago", "2001-01-01T00:00:00+02:00":
        assert entries(*address(looping), "--since", since)


def test_what_it_cannot_read_is_an_error_and_no_empty_history(fake, tmp_path, state):
    for args, code, cause in [(["--state", state], 1, str(tmp_path)),
                              (["--state", "none"], 1, "no state file"),
                              (["--from", fake.url], 1, "HTTP 404"),
                              (["--since", "25:00"], 2, "--since"),
                              (["--until", "yesterday"], 2, "--until"),
                              (["--since", "1h", "--until", "2h"], 2, "not before --until"),
                              (["--since", "2100-01-01T00:00:00Z"], 2, "not before now"),
                              (["-n", "a,b"], 2, "one --namespace"),
                              (["--format", "man"], 2, "text and json")]:
        done = run("history", "--nomad", fake.url, "--statsd", "none", *args)
        assert (done.returncode, done.stdout) == (code, "") and cause in done.stderr, args
    assert not list(tmp_path.iterdir())


def test_hostile_names_stay_text(fake, watch):
    daemon = watch()
    fake.put(allocation(HOSTILE, "pending", LOOP, HOSTILE, HOSTILE))
    wait_for(lambda: entries(*address(daemon), HOSTILE))
    for form in "text", "json":
        text = told("history", *address(daemon), "--format", form)
        assert "touch x" in text and not re.search("[\x1b\u202e]", text)


def test_status_tells_of_one_node(looping, fake):
    for source in address(looping), ["--nomad", fake.url]:
        text = told("status", *source, "--node", "n1")
        assert "crash_loop" in text and "3 failures in the last hour" in text
        assert "of web restarted on n1" in text and "-namespace default" in text
        assert told("status", *source, "--node", "n2").startswith("No problems.")
        assert 'No node "n9"' in told("status", *source, "--node", "n9")


def test_exit_code_is_0_only_for_what_is_seen_to_be_well(looping, fake, start):
    for question, code in [([], 3), (["web"], 3), (["calm"], 0), (["--node", "n2"], 0),
                           (["wbe"], 1), (["--node", "n9"], 1)]:
        assert run("status", *address(looping), "--exit-code", *question).returncode == code
    blind = start("--nomad", f"http://127.0.0.1:{free_port()}", "--statsd", "none", ready=False)
    wait_for(lambda: blind.get("/healthz")[0], 200)
    done = run("status", *address(blind), "--exit-code")
    assert done.returncode == 1 and "not in view" in done.stderr


def test_a_node_that_is_well_again_keeps_its_record(own, start, state, tmp_path):
    cluster, clock = own(NomadCluster()), WallClock(tmp_path)
    cluster.add_node("n2", "r2")
    daemon = start(*cluster.options, "--statsd", "none", "--state", state, env=clock.env)

    def set_down(down):
        cluster.nodes = cluster.nodes[:1]
        cluster.add_node("n1", "r1", down=down)
        wait_for(lambda: len(open_problems(daemon)), int(down))

    for day in 0, 4, 9:
        clock.shift((day * 24 + day) * 3600)
        set_down(True)
        said = flat(told("status", *address(daemon)))
        assert ("time in" in said) == (day > 0)
        set_down(False)
    assert "Node n1 is down. It is the third time in 9 days." in said
    assert "have had problems n1: 3 in the last 9 days" in flat(told("status", *address(daemon)))
    assert "It has had 3 problems" in told("status", *address(daemon), "--node", "n1")


@pytest.mark.parametrize("status, minutes, is_offered", [
    ("failed", 0, True), ("failed", 6, False), ("pending", 12, True)])
def test_a_drain_is_marked_and_offered_only_while_the_node_fails(fake, status, minutes, is_offered):
    nodes = [f"n{n}" for n in range(12)]
    fake.nodes = [{"ID": f"id-{name}", "Name": name, "Status": "ready"} for name in nodes]
    fake.put(*(allocation(f"job-{n}", status if name == "n1" else "running", node=name,
                          CreateTime=time.time_ns() - minutes * 60 * 10**9)
               for n in range(6) for name in nodes))
    [problem] = json.loads(told("status", "--nomad", fake.url, "-o", "json"))["problems"]
    assert (problem["kind"], problem["next"]) == ("bad_node", "nomad node status id-n1")
    assert ("remedy" in problem) == is_offered
    text = flat(told("status", "--nomad", fake.url))
    assert ("changes the cluster: nomad node drain -enable id-n1" in text) == is_offered
