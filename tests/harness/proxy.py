import socket
import threading

from .support import free_port


class Proxy:
    """Passes TCP to a real server, and on demand spoils the event streams that are open."""

    def __init__(self, target_port, path=None):
        self.target_port, self.streams = target_port, []
        port = free_port()
        self.listener = socket.create_server(str(path) if path else ("127.0.0.1", port),
                                             family=socket.AF_UNIX if path else socket.AF_INET)
        self.url = f"unix://{path}" if path else f"http://127.0.0.1:{port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def spoil_streams(self, how):
        """`how` is "cut", in the middle of the next frame, or "silent"."""
        for stream in self.streams:
            stream["fault"] = how

    def _accept(self):
        while True:
            try:
                client = self.listener.accept()[0]
            except OSError:
                return
            try:
                server = socket.create_connection(("127.0.0.1", self.target_port))
            except OSError:
                client.close()
                continue
            state = {"fault": None}
            for ends in ((client, server, state, True), (server, client, state, False)):
                threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink, state, is_request):
        try:
            while data := source.recv(65536):
                if is_request and b"/v1/event/stream" in data:
                    self.streams.append(state)
                if not is_request and state["fault"] == "cut" and len(data) > 100:
                    sink.sendall(data[:len(data) // 2])
                    break
                if is_request or state["fault"] != "silent":
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass
        source.close()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
