"""A quiet watch of Events moves on to a later version only if it has surely missed nothing."""
import time

from harness.fake_kubernetes import FakeKubernetes, encode
from harness.support import wait_for

FIRST, LAGGING, LATER = "1000", "1001", "2000"
FRAME = encode({"type": "ADDED", "object": {"kind": "Event", "metadata": {
    "name": "e", "namespace": "lagging", "uid": "e", "resourceVersion": LAGGING}}}) + b"\n"
END = b"0\r\n\r\n"

# For each namespace: what its first watch sends after so many seconds, and where the next begins.
WATCHES = {
    "sound": ([(24, END)], LATER),
    "early": ([(15, END)], FIRST),
    "late": ([(28, END)], FIRST),
    "cut": ([(24, b"")], FIRST),
    "lagging": ([(20, b"%x\r\n%s\r\n" % (len(FRAME), FRAME)), (4, END)], LAGGING),
}


def test_only_a_watch_that_ends_quietly_and_on_time_moves_on(own, start):
    api, versions = own(FakeKubernetes()), {name: [] for name in WATCHES}

    def serve_first_watch(exchange):
        if not exchange.route.endswith("/events") or "watch" not in exchange.query:
            return False
        name = exchange.route.split("/")[-2]
        versions[name].append(exchange.query["resourceVersion"])
        if len(versions[name]) > 1:
            return False
        exchange.close_connection = True
        exchange.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for seconds, piece in WATCHES[name][0]:
            time.sleep(seconds)
            exchange.wfile.write(piece)
        return True

    api.intercept = serve_first_watch
    start("--kubernetes", api.url, "--statsd", "none", "--namespace", ",".join(WATCHES))
    wait_for(lambda: all(versions.values()))
    api.version = int(LATER)
    wait_for(lambda: {name: seen[1:2] for name, seen in versions.items()},
             {name: [version] for name, (_, version) in WATCHES.items()}, 60)
