"""Real Prometheus servers that scrape a release as the Operator and the Prometheus chart would.

Debian's Prometheus cannot discover Kubernetes's endpoints. So a thread writes them to a file, with
the labels that discovery gives, and Prometheus's own relabeling does the rest.
"""
import json
import re
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from .alerting import Alertmanager, Pager, scaled_rules
from .receivers import Prometheus
from .support import fetch

META = "__meta_kubernetes_"


def _kind(group, kind, plural):
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"}, "spec": {
                "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                    "openAPIV3Schema": {"type": "object",
                                        "x-kubernetes-preserve-unknown-fields": True}}}]}}


def install_operator_kinds(cluster):
    """With a Prometheus that selects as that of kube-prometheus-stack does."""
    group, selector = "monitoring.coreos.com", {"matchLabels": {"release": "stack"}}
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "monitoring"}},
                   _kind(group, "Prometheus", "prometheuses"),
                   _kind(group, "ServiceMonitor", "servicemonitors"),
                   _kind(group, "PrometheusRule", "prometheusrules"))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    cluster.create({"apiVersion": f"{group}/v1", "kind": "Prometheus",
                    "metadata": {"name": "stack", "namespace": "monitoring"},
                    "spec": {"serviceMonitorSelector": selector, "ruleSelector": selector}})


def _copy(**labels):
    return [{"source_labels": [META + source], "target_label": target}
            for target, source in labels.items()]


def _keep(source, value):
    return {"action": "keep", "source_labels": [META + re.sub(r"\W", "_", source)], "regex": value}


def operator_job(monitor):
    (endpoint,) = monitor["spec"]["endpoints"]
    return {"job_name": "operator", "honor_labels": endpoint["honorLabels"],
            "scrape_interval": endpoint["interval"], "relabel_configs": [
                *(_keep(f"service_label_{key}", value)
                  for key, value in monitor["spec"]["selector"]["matchLabels"].items()),
                _keep("endpoint_port_name", endpoint["port"]),
                *_copy(namespace="namespace", service="service_name", job="service_name",
                       pod="pod_name", container="pod_container_name",
                       endpoint="endpoint_port_name"),
                *({re.sub("[A-Z]", r"_\g<0>", key).lower(): value for key, value in each.items()}
                  for each in endpoint["relabelings"])]}


def chart_job(interval):
    """Its `instance` is the pod's address, which each restart changes."""
    return {"job_name": "kubernetes-service-endpoints", "honor_labels": True,
            "scrape_interval": interval, "relabel_configs": [
                _keep("endpoint_port_name", "metrics"),
                {"action": "labelmap", "regex": META + "service_label_(.+)"},
                *_copy(namespace="namespace", service="service_name", node="pod_node_name")]}


class Endpoints:
    def __init__(self, cluster, namespace, path):
        self.cluster, self.namespace, self.path = cluster, namespace, path
        self.closing = threading.Event()
        self.thread = threading.Thread(target=self._follow, daemon=True)
        self.thread.start()

    def _targets(self):
        for service in self.cluster.read(f"namespaces/{self.namespace}/endpoints")["items"]:
            shared = {re.sub(r"\W", "_", f"service_label_{key}"): value
                      for key, value in service["metadata"]["labels"].items() if value}
            for subset in service.get("subsets", []):
                (port,) = subset["ports"]
                for pod in subset.get("addresses", []) + subset.get("notReadyAddresses", []):
                    labels = shared | {
                        "namespace": self.namespace, "service_name": service["metadata"]["name"],
                        "endpoint_port_name": port["name"], "pod_name": pod["targetRef"]["name"],
                        "pod_node_name": pod["nodeName"], "pod_container_name": "tasktally"}
                    yield {"targets": [f"{pod['ip']}:{port['port']}"],
                           "labels": {META + key: value for key, value in labels.items()}}

    def _follow(self):
        known = None
        while not self.closing.wait(0.5):
            if (targets := list(self._targets())) != known:
                known = targets
                self.path.with_suffix(".new").write_text(json.dumps(targets))
                self.path.with_suffix(".new").replace(self.path)

    def close(self):
        self.closing.set()
        self.thread.join()


class Renamer(BaseHTTPRequestHandler):
    """Two servers here share an address, so a proxy gives each a user agent of its own."""

    def do_GET(self):
        try:
            status, body = fetch(
                self.path, headers={"User-Agent": f"Prometheus/{self.server.server_port}"})
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)
        except OSError:
            self.close_connection = True

    def log_message(self, *_):
        pass


class Monitoring:
    """One Prometheus with that scrape job and the rules of a PrometheusRule, and its pager."""

    def __init__(self, folder, cluster, job, rule):
        folder.mkdir()
        (folder / "rules.yml").write_text(scaled_rules(yaml.safe_dump(rule["spec"], width=9999)))
        with ExitStack() as parts:
            proxy = parts.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Renamer))
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            parts.callback(proxy.shutdown)
            parts.enter_context(closing(
                Endpoints(cluster, rule["metadata"]["namespace"], folder / "targets.json")))
            self.pager = parts.enter_context(closing(Pager()))
            alertmanager = parts.enter_context(closing(Alertmanager(folder, self.pager)))
            self.prometheus = parts.enter_context(closing(Prometheus(folder, config={
                "global": {"evaluation_interval": "1s"}, "rule_files": ["rules.yml"],
                "alerting": {"alertmanagers": [
                    {"static_configs": [{"targets": [alertmanager.address]}]}]},
                "scrape_configs": [job | {
                    "proxy_url": f"http://127.0.0.1:{proxy.server_port}",
                    "file_sd_configs": [{"files": [str(folder / "targets.json")]}]}]})))
            self.close = parts.pop_all().close
