"""Stands in for what Datadog's chart and its Operator install by default.

That is a node-local Service and an admission controller, and no host port. The cluster has no
kube-proxy and no DNS, so this takes the Service's address, and answers for its name.
"""
import base64
import json
import socket
import socketserver
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from .kubernetes import API_ADDRESS, BRIDGE, GATEWAY, ip
from .receivers import Collector

HOST = "datadog-agent.datadog.svc.cluster.local"
QUESTION = b"".join(bytes([len(part)]) + part.encode() for part in HOST.split(".")) + b"\0"


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, reply_socket = self.request
        name = query[12:query.index(0, 12) + 1].lower()
        question = query[12:12 + len(name) + 4]
        record = b""
        if name == QUESTION and question.endswith(struct.pack("!HH", 1, 1)):
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 30, 4) + self.server.answer
        flags = 0x8180 if name == QUESTION else 0x8183
        header = query[:2] + struct.pack("!5H", flags, 1, bool(record), 0, 0)
        reply_socket.sendto(header + question + record, self.client_address)


class Admission(BaseHTTPRequestHandler):
    """In any other mode, the real one names a host port that is off, or mounts a hostPath."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request, patch = review.pop("request"), []
        if request["object"]["metadata"]["labels"].get(
                "admission.datadoghq.com/config.mode") == "service":
            patch.append({"op": "add", "path": "/spec/containers/0/env/0",
                          "value": {"name": "DD_AGENT_HOST", "value": HOST}})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": {
            "uid": request["uid"], "allowed": True, "patchType": "JSONPatch",
            "patch": base64.b64encode(json.dumps(patch).encode()).decode()}}).encode())

    def log_message(self, *_):
        pass


class DatadogAgent:
    def __init__(self, cluster):
        self.cluster = cluster
        admission = HTTPServer((API_ADDRESS, 0), Admission)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.shared / "server.crt", cluster.shared / "server.key")
        admission.socket = tls.wrap_socket(admission.socket, server_side=True)
        cluster.write("POST", "namespaces", {"metadata": {"name": "datadog"}})
        self.address = cluster.write("POST", "namespaces/datadog/services", {
            "metadata": {"name": "datadog-agent"}, "spec": {
                "selector": {"app": "datadog-agent"}, "internalTrafficPolicy": "Local", "ports": [
                    {"name": "dogstatsdport", "protocol": "UDP", "port": 8125},
                    {"name": "traceport", "port": 8126}]}})["spec"]["clusterIP"]
        cluster.create({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "datadog-webhook"}, "webhooks": [{
                "name": "datadog.webhook.agent.config", "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "objectSelector": {"matchLabels": {"admission.datadoghq.com/enabled": "true"}},
                "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"],
                           "operations": ["CREATE"]}],
                "clientConfig": {"url": f"https://{API_ADDRESS}:{admission.server_port}",
                                 "caBundle": base64.b64encode(cluster.ca.read_bytes()).decode()}}]})
        ip(f"address add {self.address} dev {BRIDGE}")
        self.lines = Collector(host=self.address, port=8125)
        names = socketserver.UDPServer((GATEWAY, 53), Names)
        names.answer = socket.inet_aton(self.address)
        self.servers = [admission, names]
        for server in self.servers:
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def close(self):
        self.cluster.kubectl("delete", "namespace/datadog", "--wait=false",
                             "mutatingwebhookconfiguration/datadog-webhook")
        for server in self.servers:
            server.shutdown()
            server.server_close()
        ip(f"address delete {self.address}/32 dev {BRIDGE}")
        self.lines.close()
