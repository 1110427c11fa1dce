"""What the Helm chart renders, and that the plain manifests say the same."""
import re

import pytest
import yaml

from harness.daemon import run
from harness.helm import CHART, IMAGE, by_name, helm, template
from harness.support import ROOT
from shipped import RULES

pytestmark = pytest.mark.server

PROMETHEUS = {"enabled": True, "namespace": "monitoring"}
DATADOG = {"enabled": True}


def render(**values):
    return by_name(template(**values))


def container(objects):
    (only,) = objects["StatefulSet/tasktally"]["spec"]["template"]["spec"]["containers"]
    return only


def test_helm_finds_no_fault():
    helm("lint", "--strict", CHART,
         values=IMAGE | {"prometheus": PROMETHEUS, "datadog": DATADOG, "namespaces": ["shop"]})


def test_the_chart_has_the_programs_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == run("--version").stdout.split()[1]


@pytest.mark.parametrize("values, words", [
    ({"image": {}}, "Set image.repository"),
    ({"image": {"repository": "example.com:5000/tasktally:1"}}, "repository"),
    ({"replicaCount": 3}, "replicaCount"),
    ({"datadog": {"enable": True}}, "enable"),
    ({"clusterName": "east,west"}, "clusterName"),
    ({"prometheus": {"enabled": True}}, "Set prometheus.namespace"),
    ({"extraEnv": [{"name": "TASKTALLY_STATSD", "value": "-"}]}, "Put --statsd in extraArgs"),
])
def test_bad_values_are_refused_by_name(values, words):
    with pytest.raises(OSError, match=words):
        template(**values)


def test_by_default_nothing_is_sent_and_nobody_is_let_in():
    objects = render()
    assert "--statsd=none" in container(objects)["args"]
    assert "ingress" not in objects["NetworkPolicy/tasktally"]["spec"]


def test_a_named_agent_is_not_left_to_the_admission_controller():
    text = template(datadog=DATADOG | {"url": "udp://agent.example.com:8125"})
    assert "--statsd=udp://agent.example.com:8125" in container(by_name(text))["args"]
    assert "admission.datadoghq.com" not in text


def test_one_copy_holds_up_no_drain():
    assert "PodDisruptionBudget/tasktally" not in render(replicas=1)


def test_a_packaged_chart_has_the_rules_and_the_dashboard_of_contrib(tmp_path):
    helm("package", CHART, "--destination", tmp_path)
    (package,) = tmp_path.iterdir()
    objects = render(chart=package, prometheus=PROMETHEUS | {"pageURL": "https://example.com/t/"})
    rules = RULES.read_text().replace("http://{{ .Labels.instance }}", "https://example.com/t")
    assert objects["PrometheusRule/tasktally"]["spec"] == yaml.safe_load(rules)
    assert objects["ConfigMap/tasktally"]["data"] == {
        "tasktally.json": (ROOT / "contrib/grafana/dashboard.json").read_text()}


def test_without_the_operator_every_copy_is_annotated_and_waits_for_slower_scrapes():
    objects = render(prometheus=PROMETHEUS | {"operator": False})
    assert not [each for each in objects.values() if "coreos" in each["apiVersion"]]
    assert objects["Service/tasktally-metrics"]["metadata"]["annotations"] == {
        "prometheus.io/scrape": "true"}
    probe = container(objects)["readinessProbe"]
    assert probe["periodSeconds"] * probe["successThreshold"] > 60
    assert "--scrape-wait=130s" in container(objects)["args"]


def test_the_plain_manifests_are_the_charts():
    def bare(thing):
        """Without what kustomize or Helm adds, and what was fixed by the first release."""
        added = r"namespace|selector|serviceName|image|relabelings|app.kubernetes.io/.*"
        if isinstance(thing, dict):
            return {key: kept for key, value in thing.items()
                    if not re.fullmatch(added, key) and (kept := bare(value)) != {}}
        return list(map(bare, thing)) if isinstance(thing, list) else thing

    folder = ROOT / "contrib/kubernetes"
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    files = kustomization["resources"]
    plain = by_name("---\n".join((folder / name).read_text()
                                 for name in [*files, "../prometheus/service-monitor.yml"]))
    chart = render(datadog=DATADOG, networkPolicy={"enabled": False},
                   prometheus=PROMETHEUS | {"rules": False, "dashboard": False})
    del plain["Namespace/tasktally"], chart["Pod/tasktally-check"]
    assert bare(plain) == bare(chart)
    assert plain["ServiceMonitor/tasktally"]["spec"]["selector"] == {
        "matchLabels": kustomization["labels"][0]["pairs"]}
