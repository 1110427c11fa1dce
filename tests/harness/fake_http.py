import http.server
import queue
import threading
import urllib.parse

from .support import free_port


class Exchange(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each reply's body waits 40 ms behind its headers

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:
            pass

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        self.route, self.query = url.path, dict(urllib.parse.parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.fake.requests.append((self.route, self.query, dict(self.headers), self.body))
        if not (self.server.fake.intercept and self.server.fake.intercept(self)):
            self.server.fake.serve(self)

    do_POST = do_PUT = do_GET

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        return True

    def stream(self, first):
        """Sends `first`, then whatever the test pushes, until it pushes None."""
        pieces = queue.Queue()
        self.server.fake.streams.append(pieces)
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        piece = first
        while piece is not None:
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            piece = pieces.get()
        return True


class FakeServer:
    """For faults that no real server can be made to have. `intercept` may answer first."""

    def __init__(self, port=None, context=None):
        self.requests, self.streams, self.intercept = [], [], None
        self.port = port or free_port()
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.port}"
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Exchange)
        if context:
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.server.fake = self
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def serve(self, exchange):
        exchange.reply(404)

    def push(self, piece):
        for stream in self.streams:
            stream.put(piece)

    def cut(self):
        streams, self.streams = self.streams, []
        for stream in streams:
            stream.put(None)

    def asked(self, route):
        return [request for request in self.requests if request[0] == route]

    def close(self):
        self.cut()
        self.server.shutdown()
        self.server.server_close()
