"""An image registry on loopback, whose pulls a test can hold up and then grant or refuse."""
import gzip
import hashlib
import io
import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .support import free_port

MEDIA = "application/vnd.docker."
MANIFEST = MEDIA + "distribution.manifest.v2+json"
TLS_HANDSHAKE = b"\x16"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class HeldPull:
    def __init__(self):
        self.begun, self.decided, self.granted = threading.Event(), threading.Event(), False

    def decide(self, granted):
        self.granted = granted
        self.decided.set()


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        # Docker tries TLS first, and plain HTTP once that has failed.
        if self.connection.recv(1, socket.MSG_PEEK) != TLS_HANDSHAKE:
            super().handle()

    def do_GET(self):
        status, kind, body = self.server.answer(self.path)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Registry(ThreadingHTTPServer):
    """Serves the files of one folder as an image, under any name."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", free_port()), Handler)
        self.blobs, self.held = {}, {}
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.add(folder, ".")
        config = {"os": "linux", "config": {"Env": ["PATH=/bin"]},
                  "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]}}
        self.manifest = json.dumps({
            "schemaVersion": 2, "mediaType": MANIFEST,
            "config": self._add("container.image.v1+json", json.dumps(config).encode()),
            "layers": [self._add("image.rootfs.diff.tar.gzip", gzip.compress(layer.getvalue(), 1))],
        }).encode()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _add(self, kind, blob):
        self.blobs[digest(blob)] = blob
        return {"mediaType": MEDIA + kind, "size": len(blob), "digest": digest(blob)}

    def image(self, name):
        return f"127.0.0.1:{self.server_port}/{name}:1"

    def hold(self, name):
        self.held[name] = HeldPull()
        return self.held[name]

    def answer(self, path):
        """Gives the status, the content type and the body."""
        if path == "/v2/":
            return 200, "application/json", b"{}"
        name, kind, reference = path.split("/")[2:]
        if kind == "blobs":
            return 200, "application/octet-stream", self.blobs[reference]
        if pull := self.held.get(name):
            pull.begun.set()
            pull.decided.wait()
            if not pull.granted:
                error = {"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}
                return 404, "application/json", json.dumps({"errors": [error]}).encode()
        return 200, MANIFEST, self.manifest

    def close(self):
        for pull in self.held.values():
            pull.decided.set()
        self.shutdown()
        self.server_close()
