"""The rules are right under the labels that Kubernetes users' Prometheus adds to a target."""

import json
import re

import pytest
import yaml

from harness.alerting import FILES
from harness.receivers import Prometheus
from harness.support import wait_for
from promql import promtool, series
from shipped import RULES


def chart(pod):
    """The Prometheus chart's job for annotated pods. It honours the labels that are scraped."""
    return lambda own: {"job": "kubernetes-pods", "instance": f"10.0.0.{pod}:9102",
                        "namespace": "monitoring", "pod": f"tasktally-{pod}", "node": f"host-{pod}",
                        "controller_revision_hash": f"tasktally-{pod}f"} | own


def renaming(target):
    return lambda own: target | {("exported_" + key if key in target else key): value
                                 for key, value in own.items()}


def operator(pod):
    """A ServiceMonitor without honorLabels."""
    return renaming({"job": "tasktally", "instance": f"10.0.0.{pod}:9102",
                     "namespace": "monitoring", "pod": f"tasktally-{pod}"})


def chart_without_honor(pod):
    return renaming(chart(pod)({}))


def copy(target, values, connected=None, **own):
    own |= {"copy_role": "main"}
    return [series("self_leader", values, **target(own)),
            series("self_connected", connected or values, **target(own | KUBERNETES))]


KUBERNETES = {"scheduler": "kubernetes"}
PROBLEMS = {
    "TasktallyCrashLoop": ("job", {"kind": "crash_loop", "namespace": "shop", "job_name": "api"}),
    "TasktallyNodeDown": ("node", {"kind": "node_down", "node": "n7"}),
    "TasktallyDomainDown": ("domain", {"kind": "node_down", "domain": "rack", "rack": "r3",
                                       "domain_value": "r3"}),
}
TARGETS = pytest.mark.parametrize("target", [chart, operator, chart_without_honor])


def problems(target, values, **own):
    return [series(f"{subject}_problem_age", values, **target(labels | KUBERNETES | own))
            for subject, labels in PROBLEMS.values()]


def pages(**own):
    return [{"alertname": alert, **labels, **KUBERNETES, **own}
            for alert, (_, labels) in PROBLEMS.items()]


def assert_firing(folder, inputs, by_minute):
    """Exactly these alerts fire. Only labels that are the same for every copy are left aside."""
    query = 'count without (alertstate, severity, job) (ALERTS{alertstate="firing"})'
    checks = [{"expr": query, "eval_time": f"{minute}m", "exp_samples": [
        {"labels": series("", "", **labels)["series"].removeprefix("tasktally_"), "value": 1}
        for labels in alerts]} for minute, alerts in by_minute.items()]
    (folder / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [
        {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}]}))
    result = promtool("test", "rules", folder / "test.yml")
    assert result.returncode == 0, result.stdout


@TARGETS
def test_a_healthy_copy_pages_nobody(target, tmp_path):
    assert_firing(tmp_path, copy(target(1), "1x10"), {10: []})


@TARGETS
def test_a_page_names_its_subject_and_stays_one_page_when_tasktally_moves(target, tmp_path):
    assert_firing(tmp_path, [
        *copy(target(1), "1x4 stale"), *problems(target(1), "700x4 stale"),
        *copy(target(2), "_x6 1x9"), *problems(target(2), "_x6 900x3 0 stale"),
    ], {4: pages(), 5: pages(), 6: pages(), 9: pages(), 14: []})


@TARGETS
def test_nothing_resolves_until_a_copy_is_back_to_see_it_mended(target, tmp_path):
    assert_firing(tmp_path, [
        *copy(target(1), "1x4 stale"), *problems(target(1), "700x4 stale"),
        *copy(target(2), "_x60 1x9"),
    ], {50: [*pages(), {"alertname": "TasktallySilent"}], 60: pages(), 64: []})


def test_nothing_resolves_while_a_new_copy_is_blind(tmp_path):
    assert_firing(tmp_path, [
        *copy(chart(1), "1x4 stale"), *problems(chart(1), "700x4 stale"),
        *copy(chart(2), "_x6 1x20", connected="_x6 0x20"),
    ], {20: [*pages(), {"alertname": "TasktallyBlind", "namespace": "monitoring", **KUBERNETES}]})


@pytest.mark.parametrize("label", ["cluster", "region"])
def test_one_cluster_neither_hides_nor_shares_the_silence_of_another(label, tmp_path):
    east, west = {label: "east"}, {label: "west"}
    assert_firing(tmp_path, [
        *copy(chart(1), "1x4 stale", **east), *problems(chart(1), "700x4 stale", **east),
        *copy(chart(2), "1x20", **west), *problems(chart(2), "700x9 0 stale", **west),
    ], {20: [*pages(**east), {"alertname": "TasktallySilent", **east}]})


def test_a_tasktally_that_was_never_scraped_is_silent(tmp_path):
    assert_firing(tmp_path, [], {3: [{"alertname": "TasktallySilent"}]})


@pytest.mark.parametrize("honor_labels", [True, False])
def test_a_real_prometheus_holds_a_page_through_the_death_of_tasktally(honor_labels, fake, start,
                                                                       own, tmp_path):
    node = fake.nodes[0]
    node["Status"] = "down"
    daemon = start("--nomad", fake.url, "--statsd", "none")
    rules = re.sub(r"\[\dm\]", "[2s]", RULES.read_text()).replace("for: 2m", "for: 4s")
    (tmp_path / "rules.yml").write_text(rules.replace("> 120", "> 1"))
    target = {"targets": [f"127.0.0.1:{daemon.port}"],
              "labels": {"namespace": "monitoring", "node": "host-1", "pod": "tasktally-0"}}
    prometheus = own(Prometheus(tmp_path, config={
        "global": {"evaluation_interval": "500ms", "scrape_interval": "500ms"},
        "rule_files": ["rules.yml"], "scrape_configs": [
            {"job_name": "pods", "honor_labels": honor_labels, "static_configs": [target]}]}))

    def firing():
        return {(each["metric"]["alertname"], each["metric"].get("node"))
                for each in prometheus.series('ALERTS{alertstate="firing"}')}

    page = ("TasktallyNodeDown", node["Name"])
    wait_for(firing, {page})
    daemon.kill()
    # The silence is older than the 2 s for which a sample is kept, so only the hold is left.
    wait_for(firing, {page, ("TasktallySilent", None)})
    node["Status"] = "ready"
    start("--nomad", fake.url, "--statsd", "none", port=daemon.port)
    wait_for(firing, set())


def test_the_example_alertmanager_mutes_nothing():
    assert "inhibit_rules" not in yaml.safe_load((FILES / "alertmanager.yml").read_text())


def test_copies_of_one_name_in_two_clusters_are_told_apart(tmp_path):
    """The Helm chart's `instance` is the pod's name, which is the same in every cluster."""
    east, west = {"cluster": "east"}, {"cluster": "west"}
    assert_firing(tmp_path, [
        *copy(chart(1), "1x4 0x20", connected="1x24", **east),
        *problems(chart(1), "700x4 stale", **east), *copy(chart(1), "1x24", **west),
    ], {20: [*pages(**east), {"alertname": "TasktallySilent", **east}]})
