"""State files that release 4ad221a wrote open whole. harness/old_states.py tells what they saw."""
import gzip
import json
from datetime import datetime

import pytest

from harness import old_states
from harness.clusters import CLUSTERS, second
from harness.old_states import COLLECTOR, SCRIPT, SERVICES, nodes_of
from harness.support import wait_for
from harness.wall_clock import WallClock


@pytest.fixture
def cluster(own, scheduler):
    return own(CLUSTERS[scheduler]())


@pytest.fixture
def retell(cluster, scheduler, state):
    def retell(story):
        state.write_bytes(gzip.decompress(old_states.path_of(scheduler, story).read_bytes()))
        return old_states.retell(cluster, story)
    return retell


@pytest.fixture
def watch(cluster, start, collector, state, tmp_path):
    """Starts a daemon at that minute. A test starts a second to read what the first has saved."""
    def watch(minute, *options):
        clock = WallClock(tmp_path)
        clock.run_from(second(minute))
        return start(*cluster.options, "--statsd", collector.url, "--state", state, "--timings",
                     *options, env=clock.env)
    return watch


def on(*schedulers):
    return pytest.mark.parametrize("scheduler", schedulers)


def await_rounds(collector, count=2):
    so_far = len(collector.named("self.up"))
    wait_for(lambda: len(collector.named("self.up")) >= so_far + count)


def scraped(daemon, name, client="curl/8.0"):
    page = daemon.get("/metrics", **{"User-Agent": client})[1]
    return sum(float(line.rsplit(" ", 1)[1]) for line in page.splitlines()
               if line.startswith(f"tasktally_{name}{{"))


def problems(daemon):
    """Gives the minute at which each began, and its reason."""
    def minute(text):
        return int(datetime.fromisoformat(text).timestamp() - second(0)) // 60
    return {(each["kind"], each.get("job") or each.get("domain_value") or each["node"]):
            (minute(each["since"]), each.get("reason"))
            for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]}


def ever_flagged(collector, metric, tag):
    """Those that were flagged in any round. Each must then have been so in all."""
    names = set(collector.by(metric, tag))
    assert all(line.value for name in names for line in collector.named(metric, **{tag: name}))
    return names


@on("nomad", "kubernetes", "mesos")
def test_only_what_changed_meanwhile_is_counted_and_totals_go_on(scheduler, cluster, retell, watch,
                                                                 collector, expect):
    copies = retell(old_states.fleet)
    cluster.crash(copies["web", "r3-n0"], 12)
    for minute in (13, 14):
        daemon = watch(minute)
        wait_for(lambda: scraped(daemon, "task_restart_total"), 24 + 1)
        await_rounds(collector)
        daemon.stop()
    meanwhile = {"start": 1, "restart": 1} | ({"failed": 1} if scheduler == "mesos" else {})
    tags = {"job": "web", "node": "r3-n0"} | ({} if scheduler == "nomad" else {"team": "till"})
    expect(lambda: [collector.lifecycle(), collector.lifecycle(**tags)], [meanwhile] * 2)


@on("nomad", "kubernetes", "mesos")
def test_flags_and_ages_go_on(cluster, retell, watch, collector):
    copies = retell(old_states.fleet)
    # With the failures that were forgiven, this one would raise the node's flag again.
    cluster.crash(copies["web", "r2-n0"], 12)
    for minute in (13, 14):
        daemon = watch(minute)
        # The copies of r1-n0 have each failed only once, so it has a flag but need be no problem.
        wait_for(lambda: {key: each for key, each in problems(daemon).items() if key[1] != "r1-n0"},
                 {("bad_domain", "r0"): (11, None)})
        await_rounds(collector)
        daemon.stop()
    assert ever_flagged(collector, "node.outlier", "node") == {*nodes_of("r0"), "r1-n0"}
    assert ever_flagged(collector, "domain.outlier", "rack") == {"r0"}
    # Scores this low raise no flag, so these two came from the file.
    assert collector.last("node.outlier_score", node="r1-n0") < 3
    assert collector.last("domain.outlier_score", rack="r0") < 3


@on("nomad")
def test_scrapers_get_a_first_zero_only_for_what_they_have_not_seen(retell, watch):
    retell(old_states.fleet)
    daemon = watch(13)
    for client in (COLLECTOR, SCRIPT):
        shown = [scraped(daemon, "task_restart_total", client) for _ in range(2)]
        assert shown == [len(SERVICES), 24]


@on("nomad", "kubernetes")
@pytest.mark.parametrize("last_run_stays", [True, False])
def test_runs_that_have_gone_still_count(cluster, retell, watch, collector, expect, last_run_stays):
    runs = retell(old_states.jobs)
    if not last_run_stays:
        cluster.remove(runs[-1])
    cluster.add_cron("yearly", "@yearly", 33)  # submitted again, which makes it no younger

    def gauges():
        return [collector.last(f"job.{name}_runs", job="report") for name in ("missed", "failed")]

    for minute in (34, 35):
        daemon = watch(minute)
        await_rounds(collector)
        wait_for(gauges, [3, 3])
        assert problems(daemon).items() >= {
            ("missed_runs", "report"): (10, None), ("failed", "yearly"): (31, "exit"),
            ("node_down", "n2"): (31, None)}.items()
        for job, since in ("report", 0.25), ("yearly", -5):
            assert collector.last("job.last_success_age", job=job) == pytest.approx(
                60 * (minute - since), abs=60)
        daemon.stop()
    cluster.end(cluster.launch("report", "n1", 40), 40.25, 1)
    watch(41)
    wait_for(gauges, [4, 4])
    removal = {} if last_run_stays else {"destroy": 1}
    expect(collector.lifecycle, {"start": 1, "failed": 1} | removal)


@on("nomad", "kubernetes")
def test_rollouts_and_placements_count_once(cluster, retell, watch, collector, expect):
    retell(old_states.jobs)
    cluster.roll_out("rolling", 33, "failed")
    cluster.fail_to_place("rolling", 33)
    for minute in (34, 35):
        daemon = watch(minute)
        wait_for(lambda: [scraped(daemon, "deployment_finished_total"),
                          scraped(daemon, "placement_failed_total")], [2, 2])
        await_rounds(collector)
        daemon.stop()
    expect(lambda: [collector.by("deployment.finished", "job", status="failed"),
                    collector.total("deployment.finished"),
                    collector.by("placement.failed", "job")], [{"rolling": 1}, 1, {"rolling": 1}])


@on("nomad", "kubernetes", "mesos")
def test_the_time_of_the_last_contact_limits_the_catch_up(cluster, retell, watch, collector,
                                                          expect):
    copies = retell(old_states.fleet)
    cluster.crash(copies["web", "r3-n0"], 12)
    watch(75).wait_for_log("longer than --max-catch-up")
    cluster.start("fresh", "r3-n0", 75)
    expect(collector.lifecycle, {"start": 1})


@on("nomad")
def test_a_hidden_namespace_catches_up_by_a_clock_that_has_stepped(cluster, retell, watch,
                                                                   collector, expect):
    retell(old_states.restored)
    cluster.hidden = set()
    watch(121)
    expect(lambda: [collector.lifecycle(), collector.lifecycle(job="unseen")],
           [{"start": 1, "failed": 1}] * 2)


@on("nomad")
def test_a_namespace_that_was_hidden_too_long_does_not(cluster, retell, watch, collector, expect):
    retell(old_states.restored)
    for minute in (150, 179):
        daemon = watch(minute)
        wait_for(lambda: collector.last("self.hidden_namespaces"), 1)
        daemon.stop()
    cluster.hidden = set()
    watch(190)
    cluster.start("fresh", "n1", 190)
    expect(collector.lifecycle, {"start": 1})


@on("nomad")
def test_a_history_that_comes_back_counts_nothing_again(cluster, retell, watch, collector, expect):
    former = retell(old_states.restored)
    cluster.index += 2000
    cluster.allocations |= {each["ID"]: each for each in former.values()}
    watch(121)
    cluster.end(former["undone"]["ID"], 121, 0)
    expect(collector.lifecycle, {"complete": 1})


@on("nomad")
def test_what_is_older_than_the_last_list_is_the_past(cluster, retell, watch, collector, expect):
    retell(old_states.fleet)
    past = cluster.start("past", "r3-n0", -700)
    cluster.allocations[past] |= {"CreateIndex": 5, "ModifyIndex": 5}
    cluster.start("fresh", "r3-n0", 12)
    watch(13)
    expect(lambda: collector.by("task.start", "job"), {"fresh": 1})


@on("nomad")
def test_an_idle_node_shows_that_it_is_the_same_nomad(cluster, retell, watch, collector, expect):
    retell(old_states.restored)
    cluster.nodes, cluster.allocations = cluster.nodes[1:], {}
    cluster.start("fresh", "idle", 120.5)
    daemon = watch(121)
    expect(lambda: collector.by("task.start", "job"), {"fresh": 1})
    assert "another Nomad" not in daemon.log


@on("kubernetes")
def test_a_watch_resumes_and_a_job_without_pods_stays_failed(cluster, retell, watch, collector,
                                                             expect):
    removed = retell(old_states.deletions)
    cluster.come_and_go("brief")
    cluster.apply(cluster.latest["Pod", removed], deleted=True)  # a frame that comes again
    daemon = watch(3)
    wait_for(lambda: problems(daemon).get(("failed", "migrate")), (0, "exit"))
    cluster.remove("migrate", "Job")
    wait_for(lambda: ("failed", "migrate") not in problems(daemon))
    expect(collector.lifecycle, {"start": 1, "failed": 1, "destroy": 1})


@on("kubernetes")
@pytest.mark.parametrize("identity, version", [("another", 9000), ("the-cluster", 5)])
def test_another_kubernetes_is_recognised(cluster, retell, watch, collector, expect, identity,
                                          version):
    retell(old_states.deletions)
    cluster.become_another(version, identity)
    cluster.start("theirs", "n1", 2)
    daemon = watch(3)
    daemon.wait_for_log("taking a new silent baseline")
    cluster.start("fresh", "n1", 3)
    expect(collector.lifecycle, {"start": 1})


@on("mesos")
def test_restarts_are_found_across_wrong_clocks(cluster, retell, watch, collector, expect):
    retell(old_states.clocks)
    for agent in cluster.skews:
        cluster.start(f"from-{agent}", "good", 1)
    watch(2)
    expect(collector.lifecycle, {"start": 2, "restart": 2})


@on("mesos")
def test_each_agent_keeps_its_own_past(cluster, retell, watch, collector, expect):
    retell(old_states.clocks)
    cluster.skews["joined"] = -120
    for agent in ("joined", "unheard-of"):
        cluster.add_node(agent, "r1")
    for agent in ("fast", "unheard-of"):
        cluster.register_again(agent, 1)
        cluster.end(cluster.start(f"past-{agent}", agent, -30), -29, 1)
    # This agent's return is in the file. Were it taken for news, the launch would be the past.
    cluster.start("late", "other", -2)
    for agent in cluster.agents:
        cluster.start(f"new-{agent}", agent, 1)
    watch(2)
    expect(lambda: collector.by("task.start", "job"),
           {"late": 1} | {f"new-{agent}": 1 for agent in cluster.agents})
